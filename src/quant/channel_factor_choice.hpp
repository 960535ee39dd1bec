#pragma once

#include <map>
#include <span>
#include <vector>

#include "quant/channel_map.hpp"
#include "quant/extremes.hpp"
#include "quant/plan.hpp"

// Chooses channel factors by a model of the noise: each rounding adds a twelfth of its step squared.

namespace edgewise {

/// Compensation takes away about half of the noise of rounding weights.
inline constexpr double kWeightNoiseShare = 0.5;

/// For the channels of one group.
using PerChannel = std::map<int64_t, double>;

/// What calibration sees of each channel of a ChannelMap.
class ChannelStatistics {
 public:
  explicit ChannelStatistics(const ChannelMap& map) : channels_(map.channel_count()) {}

  struct Channel {
    Extremes extremes;
    Range expected;
    Range range;  // with headroom, and with what is expected
    double squares = 0;
    double count = 0;
    double active = 0;  // how many of them are not zero
  };

  void add(const ChannelMap::Source& source, const Tensor& value);

  /// Widens the channels by what is known without data: one range for all, or one for each.
  void expect(const ChannelMap::Source& source, std::span<const Range> ranges);

  const Channel& operator[](int64_t channel) const { return channels_[channel]; }

 private:
  std::vector<Channel> channels_;
};

/// The sum of the squares of the weights that meet each channel, over the power of their layer's result.
PerChannel importance_of_channels(const ChannelMap::Group& group, const ChannelStatistics& statistics);

/// Adds the factors of each group in which they promise less noise in the results of its layers.
void choose_channel_factors(const ChannelMap& map, const ChannelStatistics& statistics, const Scheme& scheme,
                            ChannelFactors& factors);

}  // namespace edgewise
