#include "quant/scheme.hpp"

#include <algorithm>

#include "tensor/rounding.hpp"

namespace edgewise {

Grid grid_for(Range range, const Scheme& scheme) {
  // Products of scales must stay normal numbers, also for a value that was always zero.
  constexpr double kSmallestScale = 1e-12;
  const IntegerRange codes = range_of(scheme.activation_dtype);
  const double low = std::min(range.low, 0.0F);
  const double high = std::max(range.high, 0.0F);
  if (scheme.symmetric_activations) {
    const int64_t middle = (codes.lowest + codes.highest + 1) / 2;
    const double scale = std::max(-low, high) / static_cast<double>(codes.highest - middle);
    return {scheme.activation_dtype, static_cast<float>(std::max(scale, kSmallestScale)), middle};
  }
  const double scale = std::max((high - low) / static_cast<double>(codes.highest - codes.lowest), kSmallestScale);
  return {scheme.activation_dtype, static_cast<float>(scale), round_and_saturate(-low / scale, codes.lowest, codes)};
}

}  // namespace edgewise
