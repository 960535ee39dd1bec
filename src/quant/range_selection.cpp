#include "quant/range_selection.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/function_ref.hpp"

namespace edgewise {
namespace {

/// A bin that is not empty.
struct Bin {
  double centre;
  double count;
  int64_t index;
};

std::vector<Bin> filled_bins(const Histogram& histogram) {
  std::vector<Bin> bins;
  const Range extremes = histogram.extremes().seen();
  for (int64_t index = 0; index < Histogram::kBins; ++index) {
    if (histogram.counts()[index] == 0) continue;
    const double centre = histogram.lower_edge(index) + histogram.bin_width() / 2;
    bins.push_back({std::clamp<double>(centre, extremes.low, extremes.high),
                    static_cast<double>(histogram.counts()[index]), index});
  }
  return bins;
}

Range by_percentile(const Histogram& histogram, std::span<const Bin> bins, double percentile) {
  const auto add_count = [](double sum, const Bin& bin) { return sum + bin.count; };
  const double clipped = std::accumulate(bins.begin(), bins.end(), 0.0, add_count) * (100 - percentile) / 100;
  for (double below = bins.front().count; below <= clipped && bins.size() > 1; below += bins.front().count) {
    bins = bins.subspan(1);
  }
  for (double above = bins.back().count; above <= clipped && bins.size() > 1; above += bins.back().count) {
    bins = bins.first(bins.size() - 1);
  }
  const Range extremes = histogram.extremes().seen();
  return {std::clamp(static_cast<float>(histogram.lower_edge(bins.front().index)), extremes.low, 0.0F),
          std::clamp(static_cast<float>(histogram.lower_edge(bins.back().index + 1)), 0.0F, extremes.high)};
}

/// What the codes of a range stand for.
struct Levels {
  double low;
  double high;
  double step;

  Levels(Range range, const Scheme& scheme) {
    const Grid grid = grid_for(range, scheme);
    const IntegerRange codes = range_of(grid.dtype);
    step = grid.scale;
    low = static_cast<double>(codes.lowest - grid.zero_point) * step;
    high = static_cast<double>(codes.highest - grid.zero_point) * step;
  }

  int64_t count() const { return index_of(high) + 1; }
  int64_t index_of(double number) const { return std::lrint((std::clamp(number, low, high) - low) / step); }
};

double squared_error(std::span<const Bin> bins, const Levels& levels) {
  const double of_rounding = levels.step * levels.step / 12;
  double total = 0;
  for (const Bin& bin : bins) {
    const double beyond = bin.centre - std::clamp(bin.centre, levels.low, levels.high);
    total += bin.count * (beyond * beyond + of_rounding);
  }
  return total;
}

/// By exact operations, as the C library's logarithm differs between systems and would change engines.
double logarithm(double x) {
  constexpr double kLn2 = 0.6931471805599453;
  constexpr int kLastPower = 19;
  int exponent = 0;
  const double mantissa = std::frexp(x, &exponent);
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int power = kLastPower; power > 0; power -= 2) {
    series = series * ratio * ratio + 1.0 / power;
  }
  return 2 * ratio * series + exponent * kLn2;
}

/// The Kullback-Leibler divergence of the clipped numbers from their codes, each spread over its filled bins. The codes
/// do not see what is clipped, which is what makes clipping cost.
double divergence(std::span<const Bin> bins, const Levels& levels) {
  std::vector<Bin> kept;
  std::copy_if(bins.begin(), bins.end(), std::back_inserter(kept), [&](const Bin& bin) {
    return bin.centre >= levels.low - levels.step / 2 && bin.centre <= levels.high + levels.step / 2;
  });
  if (kept.empty()) return std::numeric_limits<double>::infinity();
  std::vector<double> mass(levels.count(), 0);
  std::vector<double> members(mass.size(), 0);
  double kept_total = 0;
  for (const Bin& bin : kept) {
    mass[levels.index_of(bin.centre)] += bin.count;
    ++members[levels.index_of(bin.centre)];
    kept_total += bin.count;
  }
  double total = 0;
  for (const Bin& bin : bins) {
    total += bin.count;
    if (bin.index < kept.front().index) kept.front().count += bin.count;
    if (bin.index > kept.back().index) kept.back().count += bin.count;
  }
  double sum = 0;
  for (const Bin& bin : kept) {
    const int64_t code = levels.index_of(bin.centre);
    const double share = bin.count / total;
    sum += share * logarithm(share * kept_total * members[code] / mass[code]);
  }
  return sum;
}

/// Moves each end in turn to where the cost is least. Of equal costs, the wider range wins.
Range minimize(Range extremes, FunctionRef<double(Range)> cost_of) {
  constexpr int kCandidates = 48;
  constexpr float kShrinkage = 0.95F;
  Range best = extremes;
  double least = cost_of(best);
  for (const auto end : {&Range::high, &Range::low, &Range::high}) {
    Range candidate = best;
    candidate.*end = extremes.*end;
    for (int i = 0; i < kCandidates && extremes.*end != 0; ++i, candidate.*end *= kShrinkage) {
      const double cost = cost_of(candidate);
      if (cost >= least) continue;
      least = cost;
      best = candidate;
    }
  }
  return best;
}

}  // namespace

Range select_range(const Histogram& histogram, const RangeOptions& options, const Scheme& scheme) {
  if (options.method == RangeMethod::kHeadroom) return histogram.extremes().with_headroom();
  const std::vector<Bin> bins = filled_bins(histogram);
  if (bins.empty() || options.method == RangeMethod::kMinMax) return histogram.extremes().seen();
  if (options.method == RangeMethod::kPercentile) return by_percentile(histogram, bins, options.percentile);
  const auto cost = options.method == RangeMethod::kEntropy ? divergence : squared_error;
  return minimize(histogram.extremes().seen(), [&](Range range) { return cost(bins, Levels(range, scheme)); });
}

}  // namespace edgewise
