#pragma once

#include "quant/channel_map.hpp"
#include "quant/extremes.hpp"
#include "quant/plan.hpp"

// One range must serve all the channels of a value, and a narrow channel beside a wide one gets few codes. Dividing
// each by a factor of its own evens them out, at the cost of less even weights in the layers that read them. This one
// step is cross-layer equalisation, the per-channel scale of a depthwise layer, and the smoothing of a transformer's
// outliers.

namespace edgewise {

inline constexpr std::string_view kEvenSuffix = "_even";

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

/// Divides each named value by its factors, in the weights that compute it where it can, and multiplies by them again
/// wherever it is read. The graph computes the same function. A divided value is named as the original, plus
/// kEvenSuffix.
void apply_channel_factors(Graph& graph, const ChannelFactors& factors, LayerFilter accepts);

}  // namespace edgewise
