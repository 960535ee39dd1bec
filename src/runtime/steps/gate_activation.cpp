#include "runtime/steps/gate_activation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/math.hpp"

namespace edgewise::runtime {
namespace {

using Kind = ops::GateFunction::Kind;

/// kNone for the rare functions that the kernels lack.
Activation vector_form(const ops::GateFunction& function) {
  switch (function.kind) {
    case Kind::kRelu:
      return {Activation::Kind::kClamp, 0, std::numeric_limits<float>::infinity()};
    case Kind::kTanh:
      return {Activation::Kind::kTanh};
    case Kind::kSigmoid:
      return {Activation::Kind::kSigmoid};
    case Kind::kLeakyRelu:
      return {Activation::Kind::kLeakyRelu, function.alpha};
    case Kind::kHardSigmoid:
      return {Activation::Kind::kHardSigmoid, function.alpha, function.beta};
    default:
      return {};
  }
}

/// log(1 + x) for x from 0 to 1, as the series of 2 atanh(x / (2 + x)): the same on every system, unlike the library's.
float log_of_one_plus(float x) {
  constexpr int kHighestPower = 15;
  const float z = x / (2 + x);
  float sum = 0;
  for (int power = kHighestPower; power > 0; power -= 2) {
    sum = sum * z * z + 1 / static_cast<float>(power);
  }
  return 2 * z * sum;
}

float scalar_form(const ops::GateFunction& function, float x) {
  switch (function.kind) {
    case Kind::kAffine:
      return function.alpha * x + function.beta;
    case Kind::kThresholdedRelu:
      return x < function.alpha ? 0 : x;
    case Kind::kScaledTanh:
      return function.alpha * math::tanh(function.beta * x);
    case Kind::kElu:
      return x < 0 ? function.alpha * (math::exp(x) - 1) : x;
    case Kind::kSoftsign:
      return x / (1 + std::fabs(x));
    case Kind::kSoftplus:
      return std::max(x, 0.0F) + log_of_one_plus(math::exp(-std::fabs(x)));
    default:
      return activate(vector_form(function), x);
  }
}

}  // namespace

void finish_with(const kernels::KernelSet& kernels, kernels::FinishJob job, const ops::GateFunction& function) {
  job.activation = vector_form(function);
  kernels.finish(job);
  if (job.activation.kind != Activation::Kind::kNone) return;
  auto* values = reinterpret_cast<float*>(job.output);
  for (int64_t i = 0; i < job.rows * job.columns; ++i) {
    values[i] = scalar_form(function, values[i]);
  }
}

}  // namespace edgewise::runtime
