#include "quant/histogram.hpp"

#include <algorithm>
#include <cmath>

namespace edgewise {

double Histogram::bin_width() const { return std::ldexp(2.0 / kBins, exponent_); }

void Histogram::merge_pairs() {
  std::vector<int64_t> merged(kBins, 0);
  for (int64_t bin = 0; bin < kBins; ++bin) {
    merged[kBins / 4 + bin / 2] += counts_[bin];
  }
  counts_ = std::move(merged);
}

void Histogram::reach_beyond(float size) {
  // Empty bins need no merging, which the first sample would ask for a hundred times.
  const auto is_zero = [](int64_t count) { return count == 0; };
  const bool is_empty = exponent_ == kLeastExponent && std::ranges::all_of(counts_, is_zero);
  while (size >= std::ldexp(1.0, exponent_)) {
    if (!is_empty) merge_pairs();
    ++exponent_;
  }
}

void Histogram::add(std::span<const float> numbers) {
  const Range range = range_of_numbers(numbers);
  if (!numbers.empty()) extremes_.add(range);
  reach_beyond(std::max(-range.low, range.high));
  const double bins_per_unit = 1 / bin_width();
  int64_t* const counts = counts_.data();
  for (const float number : numbers) {
    // By magnitude, so that a tiny negative number is not rounded into the first positive bin.
    const auto distance = static_cast<int64_t>(std::fabs(number) * bins_per_unit);
    counts[kBins / 2 + (distance ^ -static_cast<int64_t>(number < 0))] += static_cast<int64_t>(number != 0);
  }
}

}  // namespace edgewise
