#include "quant/calibration.hpp"

#include <deque>
#include <functional>

#include "base/error.hpp"
#include "ir/naming.hpp"
#include "ir/patch.hpp"
#include "ops/layers/tap.hpp"
#include "quant/channel_factor_choice.hpp"
#include "quant/channel_factors.hpp"
#include "quant/moment_gatherer.hpp"
#include "quant/shift_factors.hpp"
#include "quant/weights.hpp"

namespace edgewise {
namespace {

constexpr double kRoomySpreads = 12;

/// Who wants to see which values during one pass through the data.
class Watchers {
 public:
  using Watcher = std::function<void(const Tensor&)>;

  void add(const std::string& name, Watcher watcher) { watchers_[name].push_back(std::move(watcher)); }

  void watch(const Graph& graph, TappedRunner& runner) const {
    if (watchers_.empty()) return;
    Graph tapped = graph.clone();
    add_taps(tapped, [&](const Value& value) { return watchers_.contains(value.name()); });
    runner.run(std::move(tapped), [&](const std::string& name, const Tensor& value) {
      try {
        for (const Watcher& watcher : watchers_.at(name)) {
          watcher(value);
        }
      } catch (const Error& error) {
        throw error.within(fmt::format("the value '{}'", name));
      }
    });
  }

 private:
  std::map<std::string, std::vector<Watcher>> watchers_;
};

/// What one pass through the data tells of the channels of a graph and of its bodies.
class ChannelSurvey {
 public:
  ChannelSurvey(const Graph& graph, LayerFilter accepts, TappedRunner& runner, const Expectations& expectations)
      : graph_(graph.clone()), placement_(choose_placement(graph_, accepts)) {
    Watchers watchers;
    for_each_graph(graph_, [&](Graph& part) {
      parts_.push_back(&part);
      ChannelStatistics& seen = statistics_.emplace_back(maps_.emplace_back(part, placement_, accepts));
      for (const ChannelMap::Group& group : maps_.back().groups()) {
        for (const ChannelMap::Source& source : group.sources) {
          seen.expect(source, expected_of(*source.value, expectations));
          watchers.add(source.value->name(), [&seen, source](const Tensor& value) { seen.add(source, value); });
        }
      }
    });
    watchers.watch(graph_, runner);
  }

  ChannelFactors choose_factors(const Scheme& scheme) const {
    ChannelFactors factors;
    for (size_t i = 0; i < maps_.size(); ++i) {
      choose_channel_factors(maps_[i], statistics_[i], scheme, factors);
      if (scheme.only_shifts) add_unit_factors(maps_[i], placement_, factors);
    }
    return factors;
  }

  void fit_to_shifts(const Scheme& scheme, Plan& plan) const {
    for (size_t i = 0; i < maps_.size(); ++i) {
      fit_factors_to_shifts(*parts_[i], maps_[i], statistics_[i], placement_, scheme, plan);
    }
  }

 private:
  Graph graph_;
  Placement placement_;
  std::vector<const Graph*> parts_;
  std::deque<ChannelMap> maps_;
  std::deque<ChannelStatistics> statistics_;
};

using Gatherers = std::map<std::string, MomentGatherer>;

Gatherers watch_moments(const Graph& graph, const Placement& placement, LayerFilter accepts, Watchers& watchers) {
  Gatherers gatherers;
  for_each_node(graph, [&](const Node& node) {
    if (!MomentGatherer::suits(node) || !accepts(node) || !placement.contains(node.input(0)->name())) return;
    MomentGatherer& gatherer = gatherers.try_emplace(node.output()->name(), node).first->second;
    watchers.add(node.input(0)->name(), [&gatherer](const Tensor& value) { gatherer.add(value); });
  });
  return gatherers;
}

/// The values that take their range from one source.
struct SharedRange {
  std::string source;
  std::string node = {};  // that makes the source
  std::vector<std::string> values = {};
  Range expected = {};
  std::optional<Histogram> histogram = std::nullopt;  // once a sample has reached the source
};

std::deque<SharedRange> find_shared_ranges(Graph& graph, const Placement& placement, const Expectations& expectations) {
  std::deque<SharedRange> ranges;
  std::map<std::string, SharedRange*> by_source;
  for_each_graph(graph, [&](Graph& part) {
    for (const Value* value : computed_values(part)) {
      const auto placed = placement.find(value->name());
      if (placed == placement.end()) continue;
      SharedRange*& range = by_source[placed->second];
      if (range == nullptr) range = &ranges.emplace_back(SharedRange{placed->second});
      if (value->name() == range->source && value->producer() != nullptr) {
        range->node = value->producer()->sources().name_or("");
      }
      range->values.push_back(value->name());
      range->expected = range->expected.united(expected_range(*value, expectations));
    }
  });
  return ranges;
}

}  // namespace

void add_taps(Graph& graph, FunctionRef<bool(const Value&)> is_tapped) {
  for_each_graph(graph, [&](Graph& part) {
    for (Value* value : computed_values(part)) {
      if (!is_tapped(*value)) continue;
      Patch patch(part, value->producer());
      patch.add_node({ops::Tap{value->name()}, {value}, 0});
      patch.commit();
    }
  });
}

Calibration calibrate(const Graph& graph, LayerFilter accepts, const Scheme& scheme, const CalibrationOptions& options,
                      TappedRunner& runner, const Expectations& expectations) {
  Calibration result;
  Plan& plan = result.plan;
  plan.scheme = scheme;
  std::optional<ChannelSurvey> survey;
  if (options.equalizes_channels) {
    plan.channel_factors = survey.emplace(graph, accepts, runner, expectations).choose_factors(scheme);
  }
  // Shifts are fitted to the ranges, and change the factors, on which the moments rest.
  const bool fits_shifts = survey && scheme.only_shifts;
  Graph even = graph.clone();
  apply_channel_factors(even, plan.channel_factors, accepts);
  const Placement placement = choose_placement(even, accepts);

  Watchers watchers;
  std::deque<SharedRange> ranges = find_shared_ranges(even, placement, expectations);
  for (SharedRange& range : ranges) {
    watchers.add(range.source, [&range](const Tensor& value) {
      if (!range.histogram) range.histogram.emplace();
      range.histogram->add(value.values<float>());
    });
  }
  Gatherers gatherers;
  if (options.compensates_rounding && !fits_shifts) gatherers = watch_moments(even, placement, accepts, watchers);
  watchers.watch(even, runner);

  for (const SharedRange& shared : ranges) {
    if (!shared.histogram) continue;
    const Range range = select_range(*shared.histogram, options.ranges, scheme).united(shared.expected);
    for (const std::string& name : shared.values) {
      plan.activations[name] = range;
    }
    result.observed.push_back(
        {shared.source, shared.node, shared.histogram->extremes().seen(), range, coarse_counts(*shared.histogram)});
    if (options.ranges.method != RangeMethod::kHeadroom) continue;
    result.roomy_ranges.push_back(
        {shared.values, range.united(shared.histogram->extremes().with_headroom(kRoomySpreads))});
  }
  if (fits_shifts) survey->fit_to_shifts(scheme, plan);
  if (fits_shifts && options.compensates_rounding) {
    Graph fitted = graph.clone();
    apply_channel_factors(fitted, plan.channel_factors, accepts);
    Watchers last_watchers;
    gatherers = watch_moments(fitted, placement, accepts, last_watchers);
    last_watchers.watch(fitted, runner);
  }
  for (const auto& [name, gatherer] : gatherers) {
    InputMoments moments = gatherer.finish();
    if (is_sound(moments)) plan.moments[name] = std::move(moments);
  }
  return result;
}

void apply_ranges(Graph& graph, const Plan& plan, const FloatLayers& float_layers, LayerFilter accepts,
                  const Scheme& scheme) {
  const auto is_wanted = [&](const Node& node) { return accepts(node) && !float_layers.contains(layer_name(node)); };
  Plan needed{plan.activations};
  if (!float_layers.empty()) {
    const Placement wanted = choose_placement(graph, is_wanted);
    for (const auto& [name, source] : choose_placement(graph, accepts)) {
      if (!wanted.contains(name)) needed.activations.erase(name);
    }
  }
  insert_qdq(graph, needed, scheme, is_wanted);
  quantize_weights(graph, scheme, is_wanted, plan.moments);
}

}  // namespace edgewise
