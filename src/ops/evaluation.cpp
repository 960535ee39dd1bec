#include "ops/evaluation.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/inference.hpp"

namespace edgewise {
namespace {

std::vector<Fact> infer_from_data(const Op& op, std::span<const Datum> inputs, size_t output_count) {
  std::vector<Fact> facts(inputs.size());
  std::vector<const Fact*> present(inputs.size(), nullptr);
  const size_t required = op.traits().inputs.least;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_nothing() && i >= required) continue;  // a required input that is nothing is an empty optional
    facts[i] = inputs[i].is_tensor() ? Fact::of(inputs[i].tensor()) : Fact{inputs[i].type()};
    present[i] = &facts[i];
  }
  return infer_types(op, present, output_count);
}

}  // namespace

Extents Evaluation::output_extents(size_t index) const {
  const Type& type = expected_[index].type;
  if (!type.is_static()) fail_internal("the shape of output {} is still open: {}", index, type.to_string());
  return extents_of(*type.shape);
}

bool Evaluation::expects_only_empty_tensors() const {
  return std::ranges::all_of(expected_,
                             [](const Fact& fact) { return fact.type.is_static() && product(*fact.type.shape) == 0; });
}

void Evaluation::set_doubles(std::span<const double> values, size_t index) const {
  set_output(Tensor::from_doubles(output_dtype(index), output_extents(index), values), index);
}

void Evaluation::set_integers(std::span<const int64_t> values, size_t index) const {
  set_output(Tensor::from_integers(output_dtype(index), output_extents(index), values), index);
}

std::vector<Datum> evaluate(const Op& op, std::span<const Datum> inputs, size_t output_count,
                            std::span<Body* const> bodies) {
  // The nodes of a body are validated as they run, and those of a branch that is not taken must not be.
  const std::vector<Fact> expected =
      bodies.empty() ? infer_from_data(op, inputs, output_count) : std::vector<Fact>(output_count);
  std::vector<Datum> outputs(output_count);
  Evaluation evaluation(inputs, expected, outputs, bodies);
  op.eval(evaluation);
  for (size_t i = 0; i < output_count; ++i) {
    const Type& type = expected[i].type;
    if (type.dtype == DType::kUnknown || !type.is_tensor()) continue;
    if (!outputs[i].is_tensor() || !type.is_compatible_with(outputs[i].type())) {
      fail_internal("{} gave {} where it promised {}", op.name(), outputs[i].type().to_string(), type.to_string());
    }
  }
  return outputs;
}

Tensor evaluate(const Op& op, const std::vector<Tensor>& inputs) {
  return evaluate(op, std::vector<Datum>(inputs.begin(), inputs.end()), 1).front().tensor();
}

}  // namespace edgewise
