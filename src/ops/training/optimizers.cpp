#include "ops/training/optimizers.hpp"

#include <array>

#include "base/error.hpp"
#include "ops/exchange.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {
namespace {

constexpr size_t kFirstTensor = 2;
constexpr std::array<std::string_view, 2> kModeNames = {"standard", "nesterov"};

/// In double, since 1 - beta^steps cancels.
struct Schedule {
  Term rate;
  Term steps;

  Term has_begun() const { return steps.apply(Binary::Kind::kGreater, steps.number(0)); }
};

Schedule read_schedule(const Operands& given) {
  const auto scalar = [&](size_t index) { return given[index].reshape(Extents()).cast(DType::kFloat64); };
  return {scalar(0), scalar(1)};
}

/// From a tensor, its regularized gradient and its states to the new tensor and states.
using Update = FunctionRef<std::vector<Term>(const Term& x, const Term& gradient, const std::vector<Term>& states)>;

std::vector<Operand*> update_all(const Operands& given, size_t input_count, size_t state_count, float norm_coefficient,
                                 Update update) {
  const size_t groups = 2 + state_count;
  if ((input_count - kFirstTensor) % groups != 0) {
    fail("it takes {} inputs for each tensor after the first two, but has {} in all", groups, input_count);
  }
  const size_t tensors = (input_count - kFirstTensor) / groups;
  std::vector<Operand*> results(tensors * (1 + state_count));
  for (size_t i = 0; i < tensors; ++i) {
    const auto of_group = [&](size_t group) { return given[kFirstTensor + group * tensors + i]; };
    std::vector<Term> states;
    for (size_t group = 2; group < groups; ++group) {
      states.push_back(of_group(group));
    }
    const Term x = of_group(0);
    const std::vector<Term> updated = update(x, x * norm_coefficient + of_group(1), states);
    for (size_t group = 0; group < updated.size(); ++group) {
      results[group * tensors + i] = updated[group];
    }
  }
  return results;
}

Term scaled(const Term& x, const Term& factor) { return x * factor.cast(x->dtype()); }

Term running_mean(const Term& mean, const Term& sample, double decay) {
  const Term kept = mean * decay;
  return kept + sample * (1 - decay);
}

}  // namespace

void Adagrad::fields(Fields& field) {
  field("decay_factor", decay_factor);
  field("epsilon", epsilon);
  field("norm_coefficient", norm_coefficient);
}

std::vector<Operand*> Adagrad::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands given(builder, inputs);
  const Schedule schedule = read_schedule(given);
  const Term rate = schedule.rate / (schedule.steps * decay_factor + 1);
  const auto update = [&](const Term& x, const Term& gradient, const std::vector<Term>& states) {
    const Term squares = states[0] + gradient * gradient;
    const Term direction = gradient / (squares.apply(Unary::Kind::kSqrt) + epsilon);
    return std::vector{x - scaled(direction, rate), squares};
  };
  return update_all(given, inputs.size(), 1, norm_coefficient, update);
}

void Adam::fields(Fields& field) {
  field("alpha", alpha);
  field("beta", beta);
  field("epsilon", epsilon);
  field("norm_coefficient", norm_coefficient);
  field("norm_coefficient_post", norm_coefficient_post);
}

std::vector<Operand*> Adam::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands given(builder, inputs);
  const Schedule schedule = read_schedule(given);
  const Term one = schedule.rate.number(1);
  const auto bias_of = [&](float decay) { return one - one.number(decay).apply(Binary::Kind::kPow, schedule.steps); };
  const Term mean_bias = bias_of(alpha);
  const Term corrected = schedule.rate * bias_of(beta).apply(Unary::Kind::kSqrt) / mean_bias;
  const Term rate = schedule.has_begun().select(corrected, schedule.rate);
  const auto update = [&](const Term& x, const Term& gradient, const std::vector<Term>& states) {
    const Term mean = running_mean(states[0], gradient, alpha);
    const Term mean_square = running_mean(states[1], gradient * gradient, beta);
    const Term direction = mean / (mean_square.apply(Unary::Kind::kSqrt) + epsilon);
    return std::vector{(x - scaled(direction, rate)) * (1.0 - norm_coefficient_post), mean, mean_square};
  };
  return update_all(given, inputs.size(), 2, norm_coefficient, update);
}

void Momentum::fields(Fields& field) {
  field("alpha", alpha);
  field("beta", beta);
  field("mode", mode, kModeNames);
  field("norm_coefficient", norm_coefficient);
}

// None of its attributes has a default.
void Momentum::write(NodeWriter& node) const { node.attributes = Op(*this).fields(); }

std::vector<Operand*> Momentum::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Operands given(builder, inputs);
  const Schedule schedule = read_schedule(given);
  const Term one = schedule.rate.number(1);
  const Term share = schedule.has_begun().select(one.number(beta), one);
  const auto update = [&](const Term& x, const Term& gradient, const std::vector<Term>& states) {
    const Term kept = states[0] * alpha;
    const Term velocity = kept + scaled(gradient, share);
    const Term direction = mode == Mode::kNesterov ? gradient + velocity * alpha : velocity;
    return std::vector{x - scaled(direction, schedule.rate), velocity};
  };
  return update_all(given, inputs.size(), 1, norm_coefficient, update);
}

}  // namespace edgewise::ops
