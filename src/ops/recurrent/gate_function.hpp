#pragma once

#include <span>
#include <string>
#include <vector>

namespace edgewise::ops {

/// One of the `activations` of an LSTM, a GRU or an RNN, with its parameters.
struct GateFunction {
  enum class Kind {
    kRelu,
    kTanh,
    kSigmoid,
    kAffine,
    kLeakyRelu,
    kThresholdedRelu,
    kScaledTanh,
    kHardSigmoid,
    kElu,
    kSoftsign,
    kSoftplus,
  };

  Kind kind = Kind::kTanh;
  float alpha = 0;
  float beta = 0;

  double operator()(double x) const;
};

/// Each function that has an alpha or a beta takes the next of that list, and its default once the list runs out.
/// Fails on a name that ONNX does not define.
std::vector<GateFunction> gate_functions_named(std::span<const std::string> names, std::span<const float> alphas,
                                               std::span<const float> betas);

}  // namespace edgewise::ops
