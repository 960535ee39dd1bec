#include "quant/shift_factors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/naming.hpp"
#include "quant/channel_factors.hpp"
#include "quant/qdq.hpp"
#include "quant/weighted_sum.hpp"
#include "quant/weights.hpp"

namespace edgewise {
namespace {

/// The mean square of codes, where calibration has not seen them by channel.
constexpr double kUsualPower = 25 * 25;

/// Leaves room for the rounding of floats, lest the largest weight cost a whole bit.
constexpr double kMargin = 1.001;

std::optional<WeightedSum> sum_of(const ChannelMap::Source& source, const Placement& placement) {
  const auto is_coded = [&](const Value& value) { return &value != source.value && placement.contains(value.name()); };
  std::optional<WeightedSum> sum = sum_behind(*source.value, is_coded);
  return sum && sum->axis == source.axis ? sum : std::nullopt;
}

/// What one term asks of each channel of its sum.
struct Demand {
  std::vector<double> largest;  // of its weights, as what one code of the input adds to the result
  std::vector<double> noise;    // that the rounding of weights adds, in squared steps of a weight
};

class ShiftFitter {
 public:
  ShiftFitter(const ChannelMap& map, const ChannelStatistics& statistics, const Scheme& scheme, Plan& plan)
      : statistics_(statistics), scheme_(scheme), plan_(plan), factors_(map.channel_count(), 1) {
    for (const ChannelMap::Group& group : map.groups()) {
      importance_.merge(importance_of_channels(group, statistics));
      for (const ChannelMap::Reader& reader : group.readers) {
        readers_[reader.layer] = &reader;
      }
      for (const ChannelMap::Source& source : group.sources) {
        const auto found = plan.channel_factors.find(source.value->name());
        if (found == plan.channel_factors.end()) continue;
        std::ranges::copy(found->second, factors_.begin() + source.first_channel);
        sources_[source.value] = &source;
      }
    }
  }

  void fit(const Value& value, const Placement& placement) {
    if (!sources_.contains(&value)) return;
    const ChannelMap::Source& source = *sources_.at(&value);
    const std::optional<WeightedSum> sum = sum_of(source, placement);
    const double scale = scale_of(value);
    if (!sum || scale == 0) return;
    const std::span<float> factors = std::span(factors_).subspan(source.first_channel, source.channels);
    for (const SumTerm& term : sum->terms) {
      if (term.layer == nullptr || !has_float_weights(*term.layer) || scale_of(*term.input) == 0) continue;
      const Demand demand = demand_of(term);
      const double ratio = best_ratio(demand, source, scale);
      for (size_t channel = 0; channel < factors.size(); ++channel) {
        const double needed = kMargin * least_step(demand, channel, ratio) / scale;
        factors[channel] = std::max(factors[channel], static_cast<float>(needed));
      }
    }
    plan_.channel_factors[value.name()].assign(factors.begin(), factors.end());
  }

 private:
  /// Zero for a value without a range.
  double scale_of(const Value& value) const {
    auto found = plan_.activations.find(value.name() + std::string(kEvenSuffix));
    if (found == plan_.activations.end()) found = plan_.activations.find(value.name());
    return found != plan_.activations.end() ? grid_for(found->second, scheme_).scale : 0;
  }

  Demand demand_of(const SumTerm& term) const {
    const WeightRuns runs(*term.layer);
    const std::span<const float> weights = term.layer->constant_input(1)->values<float>();
    const bool has_rows_of_outputs = output_channel_axis(*term.layer) == 0;
    const auto reader = readers_.find(term.layer);
    const double scale = scale_of(*term.input);
    // One weight serves all the taps of a pool, so its errors add up.
    const double taps = term.pool ? static_cast<double>(count_elements(term.pool->kernel_shape)) : 1;
    const double share = is_channel_scale(*term.layer) ? taps * taps : kWeightNoiseShare;

    Demand demand{std::vector<double>(term.factors.size(), 0), std::vector<double>(term.factors.size(), 0)};
    for (int64_t run = 0; run < std::ssize(weights) / runs.length; ++run) {
      double step = scale;
      double power = kUsualPower;
      if (reader != readers_.end()) {
        const int64_t input = reader->second->channels[runs.channel_of(run)];
        step *= factors_[input];
        power = statistics_[input].squares / std::max(statistics_[input].count, 1.0) / (step * step);
      }
      for (int64_t i = 0; i < runs.length; ++i) {
        const int64_t output = has_rows_of_outputs ? run / runs.per_row : i;
        const double weight = weights[run * runs.length + i] * term.factors[output] * step;
        demand.largest[output] = std::max(demand.largest[output], std::fabs(weight));
        demand.noise[output] += share * power;
      }
    }
    return demand;
  }

  /// Of a channel's codes, if `ratio` steps of a weight make one of them.
  double least_step(const Demand& demand, size_t channel, double ratio) const {
    return demand.largest[channel] * ratio / scheme_.largest_weight_code();
  }

  double best_ratio(const Demand& demand, const ChannelMap::Source& source, double scale) const {
    double best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (int shift = 0; shift <= kMostLayerShift; ++shift) {
      const double ratio = std::ldexp(1.0, shift);
      double noise = 0;
      for (size_t channel = 0; channel < demand.largest.size(); ++channel) {
        const int64_t index = source.first_channel + static_cast<int64_t>(channel);
        const double step = std::max(scale * factors_[index], least_step(demand, channel, ratio));
        noise += importance_.at(index) * step * step * (1 + demand.noise[channel] / (ratio * ratio));
      }
      if (!(noise < least)) continue;
      least = noise;
      best = ratio;
    }
    return best;
  }

  const ChannelStatistics& statistics_;
  const Scheme& scheme_;
  Plan& plan_;
  std::vector<float> factors_;  // by channel
  PerChannel importance_;
  std::map<const Node*, const ChannelMap::Reader*> readers_;
  std::map<const Value*, const ChannelMap::Source*> sources_;  // those that have factors
};

}  // namespace

void add_unit_factors(const ChannelMap& map, const Placement& placement, ChannelFactors& factors) {
  for (const ChannelMap::Group& group : map.groups()) {
    const auto is_sum = [&](const ChannelMap::Source& source) { return sum_of(source, placement).has_value(); };
    if (std::ranges::none_of(group.sources, is_sum)) continue;
    for (const ChannelMap::Source& source : group.sources) {
      factors.try_emplace(source.value->name(), source.channels, 1.0F);
    }
  }
}

void fit_factors_to_shifts(const Graph& graph, const ChannelMap& map, const ChannelStatistics& statistics,
                           const Placement& placement, const Scheme& scheme, Plan& plan) {
  // In order, since a layer's weights hold the factors of its input.
  ShiftFitter fitter(map, statistics, scheme, plan);
  for (const Value* value : computed_values(graph)) {
    fitter.fit(*value, placement);
  }
}

}  // namespace edgewise
