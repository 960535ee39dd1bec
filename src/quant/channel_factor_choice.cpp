#include "quant/channel_factor_choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/nn/conv.hpp"
#include "quant/qdq.hpp"

namespace edgewise {
namespace {

/// Below half a decibel, the factors are not worth their nodes.
constexpr double kLeastGain = 1.12;

/// Rounding noise is counted twelvefold here. A peak that is clipped covers several positions, matters more than noise
/// of its power, and is higher in the next thousand samples than in these.
constexpr double kClippingWeight = 12 * 4;

constexpr double kLeastFactor = 1e-4;

void for_each_channel(const ChannelMap::Group& group, FunctionRef<void(int64_t)> visit) {
  for (const ChannelMap::Source& source : group.sources) {
    for (int64_t i = 0; i < source.channels; ++i) {
      visit(source.first_channel + i);
    }
  }
}

/// The width of the range that a channel needs if `negative_share` of the codes lie below zero.
double width_of(Range range, double negative_share) {
  return std::max(range.low < 0 ? -range.low / negative_share : 0, range.high / (1 - negative_share));
}

/// All channels share a zero point. This is where it lets them be rounded with the least noise.
double best_negative_share(const ChannelMap::Group& group, const ChannelStatistics& statistics,
                           const PerChannel& importance, const Scheme& scheme) {
  bool is_signed = false;
  for_each_channel(group, [&](int64_t channel) { is_signed = is_signed || statistics[channel].range.low < 0; });
  if (scheme.symmetric_activations) return 0.5;
  if (!is_signed) return 0;
  double best = 0.5;
  double least = std::numeric_limits<double>::infinity();
  for (const double share : {0.5, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.37, 0.63, 0.75, 0.9}) {
    double total = 0;
    for_each_channel(group, [&](int64_t channel) {
      const double width = width_of(statistics[channel].range, share);
      total += importance.at(channel) * width * width;
    });
    if (total >= least) continue;
    least = total;
    best = share;
  }
  return best;
}

/// The noise in a layer's result over its signal, if its input channels are divided by `factors` and rounded to `step`.
double relative_noise(const ChannelMap::Reader& reader, const ChannelStatistics& statistics, const PerChannel& factors,
                      double step, const Scheme& scheme) {
  const WeightRuns runs(*reader.layer);
  const std::span<const float> weights = reader.layer->constant_input(1)->values<float>();
  const bool has_rows_of_outputs = output_channel_axis(*reader.layer) == 0;
  const int64_t run_count = std::ssize(weights) / runs.length;
  const int64_t outputs = has_rows_of_outputs ? run_count / runs.per_row : runs.length;

  std::vector<double> factor_of;
  std::vector<double> power_of_channel;
  for (const int64_t channel : reader.channels) {
    factor_of.push_back(factors.at(channel));
    power_of_channel.push_back(statistics[channel].squares / std::max(statistics[channel].count, 1.0));
  }
  double signal = 0;
  double noise = 0;
  std::vector<float> largest(outputs, 0);
  std::vector<double> input_power(has_rows_of_outputs ? outputs : 1, 0);
  for (int64_t run = 0; run < run_count; ++run) {
    const double factor = factor_of[runs.channel_of(run)];
    const double power = power_of_channel[runs.channel_of(run)];
    const int64_t row = has_rows_of_outputs ? run / runs.per_row : 0;
    float squares = 0;
    for (int64_t i = 0; i < runs.length; ++i) {
      const float weight = weights[run * runs.length + i];
      float& most = largest[has_rows_of_outputs ? row : i];
      most = std::max(most, std::fabs(weight) * static_cast<float>(factor));
      squares += weight * weight;
    }
    signal += squares * power;
    noise += squares * factor * factor * step * step;
    input_power[row] += power / (factor * factor) * static_cast<double>(has_rows_of_outputs ? runs.length : 1);
  }
  if (!scheme.per_channel_weights) largest.assign(outputs, *std::max_element(largest.begin(), largest.end()));
  for (int64_t output = 0; output < outputs; ++output) {
    const double weight_step = double{largest[output]} / scheme.largest_weight_code();
    noise += kWeightNoiseShare * weight_step * weight_step * input_power[has_rows_of_outputs ? output : 0];
  }
  return signal > 0 ? noise / signal : 0;
}

double relative_noise(const ChannelMap::Group& group, const ChannelStatistics& statistics, const PerChannel& factors,
                      const Scheme& scheme) {
  Range whole;
  for (const auto& [channel, factor] : factors) {
    whole.low = std::min(whole.low, static_cast<float>(statistics[channel].range.low / factor));
    whole.high = std::max(whole.high, static_cast<float>(statistics[channel].range.high / factor));
  }
  double total = 0;
  for (const ChannelMap::Reader& reader : group.readers) {
    total += relative_noise(reader, statistics, factors, grid_for(whole, scheme).scale, scheme);
  }
  return total;
}

/// A channel that was heard at few positions, as those of late layers are, may go much further on other data.
double doubt_about(const ChannelStatistics::Channel& channel) {
  constexpr double kEnoughPositions = 2e4;
  return std::sqrt(std::sqrt(std::max(kEnoughPositions / std::max(channel.active, 1.0), 1.0)));
}

/// Empty where the group is better left alone.
///
/// A factor as small as the channel's width rounds it best, but leaves it no room to grow, and makes the weights
/// uneven. So each channel is narrowed only until its noise is a small part of the average: `slack` says how small.
PerChannel choose_for_group(const ChannelMap::Group& group, const ChannelStatistics& statistics, const Scheme& scheme) {
  const PerChannel importance = importance_of_channels(group, statistics);
  const double negative_share = best_negative_share(group, statistics, importance, scheme);
  double widest = 0;
  double mean_noise = 0;
  for (const auto& [channel, weight] : importance) {
    const double width = width_of(statistics[channel].range, negative_share);
    widest = std::max(widest, width);
    mean_noise += weight * width * width / static_cast<double>(importance.size());
  }
  if (!(mean_noise > 0) || !std::isfinite(mean_noise)) return {};

  PerChannel factors;
  for_each_channel(group, [&](int64_t channel) { factors[channel] = 1; });
  PerChannel best;
  double least = relative_noise(group, statistics, factors, scheme) / kLeastGain;
  for (const double slack : {32.0, 8.0, 2.0, 0.5}) {
    double clipping = 0;
    for (const auto& [index, weight] : importance) {
      const ChannelStatistics::Channel& channel = statistics[index];
      const auto room_for = [&, spare = slack * mean_noise / weight](Range range) {
        const double width = width_of(range, negative_share) * doubt_about(channel);
        return std::min(std::sqrt(width * width + spare), widest);
      };
      factors[index] = std::max(room_for(channel.range) / widest, kLeastFactor);
      // Had the channel's furthest sample come only after calibration, it would have been clipped by this much.
      const double room_without =
          room_for(channel.expected.united(channel.extremes.without_furthest().with_headroom()));
      const double excess = std::max(width_of(channel.extremes.seen(), negative_share) - room_without, 0.0);
      clipping += weight * excess * excess / std::max(channel.count, 1.0);
    }
    const double noise = relative_noise(group, statistics, factors, scheme) + kClippingWeight * clipping;
    if (!(noise < least)) continue;
    least = noise;
    best = factors;
  }
  return best;
}

}  // namespace

void ChannelStatistics::add(const ChannelMap::Source& source, const Tensor& value) {
  const std::span<const float> numbers = value.values<float>();
  const int64_t length = count_elements(std::span(value.extents()).subspan(source.axis + 1));
  if (numbers.empty()) return;
  range_of_numbers(numbers);  // for its check, which runs of one number skip
  std::vector<Range> ranges(source.channels);
  std::vector<double> squares(source.channels, 0);
  std::vector<int64_t> zeros(source.channels, 0);
  for (size_t first = 0; first < numbers.size(); first += length * source.channels) {
    for (int64_t i = 0; i < source.channels; ++i) {
      const std::span<const float> run = numbers.subspan(first + i * length, length);
      ranges[i] = ranges[i].united(length == 1 ? Range{run[0], run[0]} : range_of_numbers(run));
      zeros[i] += std::count(run.begin(), run.end(), 0.0F);
      squares[i] += std::inner_product(run.begin(), run.end(), run.begin(), 0.0);
    }
  }
  for (int64_t i = 0; i < source.channels; ++i) {
    Channel& channel = channels_[source.first_channel + i];
    channel.extremes.add(ranges[i]);
    channel.range = channel.expected.united(channel.extremes.with_headroom());
    channel.squares += squares[i];
    const int64_t count = value.count() / source.channels;
    channel.count += static_cast<double>(count);
    channel.active += static_cast<double>(count - zeros[i]);
  }
}

void ChannelStatistics::expect(const ChannelMap::Source& source, std::span<const Range> ranges) {
  if (ranges.size() != 1 && std::ssize(ranges) != source.channels) return;
  for (int64_t i = 0; i < source.channels; ++i) {
    channels_[source.first_channel + i].expected = ranges[i % ranges.size()];
  }
}

PerChannel importance_of_channels(const ChannelMap::Group& group, const ChannelStatistics& statistics) {
  PerChannel importance;
  for_each_channel(group, [&](int64_t channel) { importance[channel] = 0; });
  for (const ChannelMap::Reader& reader : group.readers) {
    const WeightRuns runs(*reader.layer);
    const std::span<const float> weights = reader.layer->constant_input(1)->values<float>();
    std::vector<double> squares(reader.channels.size(), 0);
    for (int64_t run = 0; run < std::ssize(weights) / runs.length; ++run) {
      const std::span<const float> part = weights.subspan(run * runs.length, runs.length);
      squares[runs.channel_of(run)] += std::inner_product(part.begin(), part.end(), part.begin(), 0.0);
    }
    double signal = 0;
    for (size_t i = 0; i < squares.size(); ++i) {
      signal +=
          squares[i] * statistics[reader.channels[i]].squares / std::max(statistics[reader.channels[i]].count, 1.0);
    }
    for (size_t i = 0; i < squares.size() && signal > 0; ++i) {
      importance[reader.channels[i]] += squares[i] / signal;
    }
  }
  return importance;
}

void choose_channel_factors(const ChannelMap& map, const ChannelStatistics& statistics, const Scheme& scheme,
                            ChannelFactors& factors) {
  for (const ChannelMap::Group& group : map.groups()) {
    const PerChannel chosen = choose_for_group(group, statistics, scheme);
    if (chosen.empty()) continue;
    for (const ChannelMap::Source& source : group.sources) {
      std::vector<float>& list = factors[source.value->name()];
      for (int64_t i = 0; i < source.channels; ++i) {
        list.push_back(static_cast<float>(chosen.at(source.first_channel + i)));
      }
    }
  }
}

}  // namespace edgewise
