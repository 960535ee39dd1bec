#include "quant/observed_range.hpp"

#include <algorithm>

namespace edgewise {

std::vector<int64_t> coarse_counts(const Histogram& histogram) {
  constexpr int64_t kCoarseBins = 64;
  const Range seen = histogram.extremes().seen();
  const double width = (static_cast<double>(seen.high) - seen.low) / kCoarseBins;
  std::vector<int64_t> counts(kCoarseBins, 0);
  for (int64_t bin = 0; width > 0 && bin < Histogram::kBins; ++bin) {
    const double middle = histogram.lower_edge(bin) + histogram.bin_width() / 2;
    const double place = std::clamp<double>((middle - seen.low) / width, 0, kCoarseBins - 1);
    counts[static_cast<size_t>(place)] += histogram.counts()[bin];
  }
  return counts;
}

}  // namespace edgewise
