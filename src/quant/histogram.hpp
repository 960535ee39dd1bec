#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quant/extremes.hpp"

namespace edgewise {

/// Counts a stream of finite numbers in fixed memory. The bins lie evenly about zero, and merge in pairs whenever a
/// number falls outside, so the counts do not depend on the order of the stream.
class Histogram {
 public:
  static constexpr int64_t kBins = 8192;

  /// One sample. Fails on NaN and infinity.
  void add(std::span<const float> numbers);

  const Extremes& extremes() const { return extremes_; }

  /// Zeros are in no bin: every grid holds them exactly, and after a Relu they would drown all else.
  std::span<const int64_t> counts() const { return counts_; }
  double bin_width() const;
  double lower_edge(int64_t bin) const { return (static_cast<double>(bin) - kBins / 2.0) * bin_width(); }

 private:
  void reach_beyond(float size);
  void merge_pairs();

  static constexpr int kLeastExponent = -100;

  Extremes extremes_;
  int exponent_ = kLeastExponent;  // the bins reach to 2^exponent on either side
  std::vector<int64_t> counts_ = std::vector<int64_t>(kBins, 0);
};

}  // namespace edgewise
