#pragma once

#include "quant/plan.hpp"
#include "tensor/dtype.hpp"

namespace edgewise {

/// The quantization that a target allows. Weights are always symmetric int8.
struct Scheme {
  DType activation_dtype = DType::kUint8;
  bool symmetric_activations = false;
  bool per_channel_weights = true;
};

/// The numbers that a tensor's codes stand for: `(code - zero_point) * scale`.
struct Grid {
  DType dtype = DType::kUint8;
  float scale = 1;
  int64_t zero_point = 0;

  bool operator==(const Grid&) const = default;
};

/// The finest grid that covers `range` and holds zero exactly, as padding needs.
Grid grid_for(Range range, const Scheme& scheme);

}  // namespace edgewise
