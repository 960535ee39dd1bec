#include "quant/calibration.hpp"

#include <deque>
#include <functional>

#include "base/error.hpp"
#include "ir/naming.hpp"
#include "ir/patch.hpp"
#include "ops/layers/tap.hpp"
#include "quant/channel_factors.hpp"
#include "quant/moment_gatherer.hpp"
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

ChannelFactors find_channel_factors(Graph& graph, LayerFilter accepts, const Scheme& scheme, TappedRunner& runner,
                                    const Expectations& expectations) {
  const Placement placement = choose_placement(graph, accepts);
  std::deque<ChannelMap> maps;
  std::deque<ChannelStatistics> statistics;
  Watchers watchers;
  for_each_graph(graph, [&](Graph& part) {
    ChannelStatistics& seen = statistics.emplace_back(maps.emplace_back(part, placement, accepts));
    for (const ChannelMap::Group& group : maps.back().groups()) {
      for (const ChannelMap::Source& source : group.sources) {
        seen.expect(source, expected_of(*source.value, expectations));
        watchers.add(source.value->name(), [&seen, source](const Tensor& value) { seen.add(source, value); });
      }
    }
  });
  watchers.watch(graph, runner);
  ChannelFactors factors;
  for (size_t i = 0; i < maps.size(); ++i) {
    choose_channel_factors(maps[i], statistics[i], scheme, factors);
  }
  return factors;
}

/// The values that take their range from one source.
struct SharedRange {
  std::string source;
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
  Graph even = graph.clone();
  if (options.equalizes_channels)
    plan.channel_factors = find_channel_factors(even, accepts, scheme, runner, expectations);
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
  std::map<std::string, MomentGatherer> gatherers;
  for_each_node(even, [&](const Node& node) {
    if (!options.compensates_rounding || !MomentGatherer::suits(node) || !accepts(node)) return;
    if (!placement.contains(node.input(0)->name())) return;
    MomentGatherer& gatherer = gatherers.try_emplace(node.output()->name(), node).first->second;
    watchers.add(node.input(0)->name(), [&gatherer](const Tensor& value) { gatherer.add(value); });
  });
  watchers.watch(even, runner);

  for (const SharedRange& shared : ranges) {
    if (!shared.histogram) continue;
    const Range range = select_range(*shared.histogram, options.ranges, scheme).united(shared.expected);
    for (const std::string& name : shared.values) {
      plan.activations[name] = range;
    }
    if (options.ranges.method != RangeMethod::kHeadroom) continue;
    result.roomy_ranges.push_back(
        {shared.values, range.united(shared.histogram->extremes().with_headroom(kRoomySpreads))});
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
