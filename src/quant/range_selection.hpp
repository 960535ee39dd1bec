#pragma once

#include <array>
#include <string_view>

#include "quant/histogram.hpp"
#include "quant/scheme.hpp"

namespace edgewise {

enum class RangeMethod {
  kHeadroom,      // goes beyond what calibration saw, by as much as its samples differ
  kMinMax,        // clips nothing that calibration saw
  kPercentile,    // clips a fixed share at either end
  kEntropy,       // keeps the distribution of the codes nearest to that of the numbers
  kSquaredError,  // weighs clipping against rounding
};

inline constexpr std::array<std::string_view, 5> kRangeMethodNames = {"headroom", "minmax", "percentile", "entropy",
                                                                      "mse"};

struct RangeOptions {
  RangeMethod method = RangeMethod::kHeadroom;
  double percentile = 99.999;
};

Range select_range(const Histogram& histogram, const RangeOptions& options, const Scheme& scheme);

}  // namespace edgewise
