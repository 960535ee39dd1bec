#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tensor/tensor.hpp"

namespace edgewise {

/// Which value of the user's model a compiled value stands for, and how to get it back:
///
///     value = transpose_back((stored - zero_point) * scale) * factors
///
/// It lets a fused, quantized engine be compared with its model layer by layer.
struct Meaning {
  std::string value;
  Permutation permutation = {};                  // from the value's axes to the stored ones; empty for the same
  std::optional<Tensor> factors = std::nullopt;  // float32, which broadcast to the value
  float scale = 1;
  int64_t zero_point = 0;

  /// The largest size that calibration saw of the stored floats. Engines do not keep it.
  std::optional<float> reach = std::nullopt;

  /// The meaning of the stored tensor after a further transpose.
  Meaning transposed(const Permutation& further) const;

  /// These fail on a tensor that the permutation or the factors do not fit.
  Tensor decode(const Tensor& stored) const;
  Tensor encode(const Tensor& original, DType dtype) const;
};

/// Null for a value that stands for none of the model's.
using SharedMeaning = std::shared_ptr<const Meaning>;

}  // namespace edgewise
