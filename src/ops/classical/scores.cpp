#include "ops/classical/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/math.hpp"
#include "ops/movement/gather.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/reduction/arg_extreme.hpp"

namespace edgewise::ops {
namespace {

/// Up to this size, a score counts as zero.
constexpr double kZeroScore = 1e-7;

// ONNX's reference and ONNX Runtime both take PROBIT from Winitzki's approximation of the inverse of erf, which is off
// by up to 0.2%. With l = log(1 - x^2) and v = 2 / (pi * a) + l / 2, it is sign(x) * sqrt(sqrt(v^2 - l / a) - v).
constexpr double kWinitzkiA = 0.147;
constexpr double kWinitzkiOffset = 2 / (std::numbers::pi * kWinitzkiA);

double probit(double probability) {
  const double x = 2 * probability - 1;
  const double log = std::log(1 - x * x);
  const double v = kWinitzkiOffset + log / 2;
  return std::copysign(std::sqrt(2 * (std::sqrt(v * v - log / kWinitzkiA) - v)), x);
}

// In double, since the last difference cancels near one half.
Term probit(const Term& probabilities) {
  const Term x = probabilities.cast(DType::kFloat64) * 2 - 1;
  const Term one = x.number(1);
  const Term log = (one - x * x).apply(Unary::Kind::kLog);
  const Term v = log / 2 + kWinitzkiOffset;
  const Term square = v * v;
  const Term root = (square - log / kWinitzkiA).apply(Unary::Kind::kSqrt);
  const Term size = ((root - v) * 2).apply(Unary::Kind::kSqrt);
  return (size * x.apply(Unary::Kind::kSign)).cast(probabilities->dtype());
}

Term softmax_without_zeros(const Term& scores) {
  const Term zero = scores.number(0);
  const Term counts = scores.apply(Unary::Kind::kAbs).apply(Binary::Kind::kGreater, scores.number(kZeroScore));
  const Term shares = counts.select(scores, scores.number(std::numeric_limits<float>::lowest())).apply(Softmax{});
  return counts.select(shares, zero);
}

void softmax_row(std::span<double> scores, bool skips_zeros) {
  const auto counts = [&](double score) { return !skips_zeros || std::fabs(score) > kZeroScore; };
  double highest = -std::numeric_limits<double>::infinity();
  for (const double score : scores) {
    if (counts(score)) highest = std::max(highest, score);
  }
  double sum = 0;
  for (double& score : scores) {
    score = counts(score) ? math::exp(static_cast<float>(score - highest)) : 0;
    sum += score;
  }
  if (sum == 0) return;
  for (double& score : scores) {
    score /= sum;
  }
}

}  // namespace

Term transformed(const Term& scores, PostTransform transform) {
  if (transform == PostTransform::kSoftmax) return scores.apply(Softmax{});
  if (transform == PostTransform::kLogistic) return scores.apply(Unary::Kind::kSigmoid);
  if (transform == PostTransform::kSoftmaxZero) return softmax_without_zeros(scores);
  return transform == PostTransform::kProbit ? probit(scores) : scores;
}

void transform_row(std::span<double> scores, PostTransform transform) {
  if (transform == PostTransform::kNone) return;
  if (transform == PostTransform::kSoftmax || transform == PostTransform::kSoftmaxZero) {
    return softmax_row(scores, transform == PostTransform::kSoftmaxZero);
  }
  for (double& score : scores) {
    score = transform == PostTransform::kProbit ? probit(score) : math::sigmoid(static_cast<float>(score));
  }
}

std::vector<Operand*> classify(const Term& scores, const std::vector<int64_t>& labels, PostTransform transform) {
  const Term best = scores.apply(ArgExtreme{.axis = 1, .keepdims = false});
  return {scores.list(labels).apply(Gather{}, {best}), transformed(scores, transform)};
}

}  // namespace edgewise::ops
