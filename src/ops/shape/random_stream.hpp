#pragma once

#include <optional>
#include <random>

#include "ops/shape/seed.hpp"

namespace edgewise::ops {

/// For a whole seed these are the numbers of NumPy's RandomState, and so those of ONNX's reference implementation.
class RandomStream {
 public:
  explicit RandomStream(const Seed<float>& seed);
  explicit RandomStream(const Seed<int64_t>& seed);

  /// At least 0 and below 1.
  double uniform();

  /// With a mean of 0 and a deviation of 1.
  double normal();

 private:
  std::mt19937 bits_;
  std::optional<double> spare_normal_;
};

}  // namespace edgewise::ops
