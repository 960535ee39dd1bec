#include "targets/dataflow/mapper/mapper.hpp"

#include <functional>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "targets/common/cuts.hpp"
#include "targets/dataflow/mapper/bounds.hpp"
#include "targets/dataflow/mapper/costs.hpp"
#include "targets/dataflow/mapper/placer.hpp"
#include "targets/dataflow/mapper/refusals.hpp"

namespace edgewise::dataflow {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kPatience = 500;

// For each unit of effort. The budget is linear in the layers, and so is the time.
constexpr int64_t kBaseWork = 30'000;
constexpr int64_t kWorkPerLayer = 500;

Resources scaled(const Resources& supply, double controllers, double units, double bytes) {
  const auto share = [](int64_t amount, double cap) { return static_cast<int64_t>(static_cast<double>(amount) * cap); };
  return {share(supply.controllers, controllers), share(supply.units, units), share(supply.bytes, bytes)};
}

Fabric capped(Fabric fabric, const MapOptions& options) {
  fabric.cluster = scaled(fabric.cluster, options.controller_cap, options.compute_cap, options.memory_cap);
  if (!Resources{1, 1, 1}.fits(fabric.cluster)) {
    fail_usage("the caps leave a cluster no room for any layer; raise them");
  }
  return fabric;
}

class Mapper {
 public:
  Mapper(const Fabric& fabric, const Network& network, const MapOptions& options)
      : fabric_(capped(fabric, options)),
        network_(network),
        options_(options),
        buffers_(network),
        costs_(fabric_, network, buffers_, options.batch),
        bounds_(fabric_, network, buffers_) {}

  /// Refuses what the bounds alone rule out.
  void check_bounds() {
    fullest_ = fill_contexts();
    promises_ = promised_costs(fabric_.whole());
    const std::optional<Cutting> ideal = cut(promises_);
    if (!ideal) refuse_contexts(fabric_, network_, bounds_, *options_.most_contexts, std::ssize(fullest_));
    best_.least_cycles = ideal->cost;
    if (!meets_goal(ideal->cost)) {
      refuse_rate(fabric_, network_, *options_.frames_per_second, rate_of(ideal->cost), true);
    }
  }

  MapResult run() {
    check_bounds();
    if (std::ssize(fullest_) <= options_.most_contexts.value_or(std::ssize(fullest_))) try_cuts(fullest_);
    work_ = 0;
    // Clusters never fill to the brim, so cuts that count on less are the likeliest to hold.
    for (const double share : {0.95, 0.85, 0.7}) {
      if (is_finished()) break;
      const CostTable modest = promised_costs(scaled(fabric_.whole(), share, share, share));
      if (const std::optional<Cutting> cuts = cut(modest)) try_cuts(cuts->contexts);
    }
    test_promises();

    if (best_.cycles == kInfinity) {
      refuse_contexts(fabric_, network_, bounds_, *options_.most_contexts, std::ssize(fullest_));
    }
    if (!meets_goal(best_.cycles)) {
      refuse_rate(fabric_, network_, *options_.frames_per_second, rate_of(best_.cycles), false);
    }
    return std::move(best_);
  }

 private:
  /// For each end from 1 up, what `cheapest_cuts` asks.
  using CostTable = std::vector<std::vector<double>>;

  struct Cutting {
    std::vector<Stretch> contexts;
    double cost;
  };

  struct PlacedContext {
    std::vector<LayerMapping> layers;
    double cycles = kInfinity;
  };

  double rate_of(double cycles) const { return static_cast<double>(options_.batch) * fabric_.megahertz * 1e6 / cycles; }
  bool meets_goal(double cycles) const { return rate_of(cycles) >= options_.frames_per_second.value_or(0); }

  bool is_finished() const {
    const bool is_content = options_.frames_per_second && meets_goal(best_.cycles);
    return is_content || work_ >= options_.effort * (kBaseWork + kWorkPerLayer * std::ssize(network_));
  }

  std::optional<std::vector<LayerMapping>> place(Stretch context, size_t level) {
    return place_context(fabric_, network_, buffers_, context, bounds_.period(level), kPatience, work_);
  }

  std::optional<Cutting> cut(const CostTable& costs) const {
    const auto ending_at = [&](int64_t end) -> const std::vector<double>& { return costs[end - 1]; };
    const std::optional<Cuts> cuts = cheapest_cuts(std::ssize(costs), ending_at, options_.most_contexts);
    if (!cuts) return std::nullopt;
    Cutting cutting{.cost = cuts->cost};
    for (const int64_t end : cuts->ends) {
      cutting.contexts.push_back({cutting.contexts.empty() ? 0 : cutting.contexts.back().end, end});
    }
    return cutting;
  }

  /// Each as long as can be placed, at any speed.
  std::vector<Stretch> fill_contexts() {
    const size_t slowest = bounds_.levels() - 1;
    std::vector<Stretch> contexts;
    for (int64_t begin = 0; begin < std::ssize(network_); begin = contexts.back().end) {
      if (!place({begin, begin + 1}, slowest)) refuse_layer(fabric_, network_[begin], buffers_.least_bytes_of(begin));
      int64_t fitting = begin + 1;
      const int64_t furthest = std::min(begin + fabric_.whole().controllers, std::ssize(network_));
      const auto barrier =
          std::find_if(network_.begin() + fitting, network_.begin() + furthest, std::mem_fn(&Layer::follows_host));
      int64_t too_far = barrier - network_.begin() + 1;
      while (too_far - fitting > 1) {
        const int64_t end = (fitting + too_far) / 2;
        (place({begin, end}, slowest) ? fitting : too_far) = end;
      }
      contexts.push_back({begin, fitting});
    }
    return contexts;
  }

  /// What each context would cost if the clusters were one, with this supply.
  CostTable promised_costs(const Resources& supply) const {
    CostTable costs(network_.size());
    for (int64_t end = 1; end <= std::ssize(network_); ++end) {
      int64_t begin = end;
      for (const Costs::Overheads& overheads :
           costs_.overheads_ending_at(end, std::max<int64_t>(end - supply.controllers, 0))) {
        const std::optional<size_t> level = bounds_.first_level({--begin, end}, supply);
        if (!level) break;
        costs[end - 1].push_back(overheads.cycles(static_cast<double>(bounds_.least_period(*level))));
        if (network_[begin].follows_host) break;
      }
    }
    return costs;
  }

  /// Placed for the shortest period that is found to work. That is mostly near the bound, so the search starts there.
  PlacedContext place_fastest(Stretch context) {
    const std::optional<size_t> first = bounds_.first_level(context, fabric_.whole());
    if (!first) return {};
    size_t untried = *first;
    size_t working = untried;
    std::optional<std::vector<LayerMapping>> layers;
    for (size_t step = 1; !(layers = place(context, working)); step *= 4) {
      if (working + 1 == bounds_.levels()) return {};
      untried = working + 1;
      working = std::min(working + step, bounds_.levels() - 1);
    }
    while (untried < working) {
      const size_t level = (untried + working) / 2;
      if (std::optional<std::vector<LayerMapping>> faster = place(context, level)) {
        layers = std::move(faster);
        working = level;
      } else {
        untried = level + 1;
      }
    }
    const double period = costs_.period_of(*layers, context.begin);
    return {std::move(*layers), costs_.overheads_of(context).cycles(period)};
  }

  void try_cuts(const std::vector<Stretch>& contexts) {
    double cycles = 0;
    for (const Stretch& context : contexts) {
      if (!placed_.contains(context)) placed_[context] = place_fastest(context);
      cycles += placed_.at(context).cycles;
    }
    if (cycles >= best_.cycles) return;
    best_.cycles = cycles;
    best_.mapping = {contexts};
    for (const Stretch& context : contexts) {
      const std::vector<LayerMapping>& layers = placed_.at(context).layers;
      best_.mapping.layers.insert(best_.mapping.layers.end(), layers.begin(), layers.end());
    }
  }

  /// Places the contexts of the most promising cuts, and corrects their promises, until none beat the best.
  void test_promises() {
    while (!is_finished()) {
      allow_interrupt();
      const std::optional<Cutting> cuts = cut(promises_);
      if (!cuts || cuts->cost >= best_.cycles) return;
      try_cuts(cuts->contexts);
      for (const Stretch& context : cuts->contexts) {
        promises_[context.end - 1][context.end - context.begin - 1] = placed_.at(context).cycles;
      }
      // A step of the cutting is far cheaper than one of placing.
      constexpr int64_t kCutsPerStep = 16;
      work_ += std::ssize(network_) * std::min(std::ssize(network_), fabric_.whole().controllers) / kCutsPerStep + 1;
    }
  }

  Fabric fabric_;
  const Network& network_;
  const MapOptions& options_;
  BufferPlan buffers_;
  Costs costs_;
  Bounds bounds_;
  std::vector<Stretch> fullest_;
  CostTable promises_;
  std::map<Stretch, PlacedContext> placed_;
  MapResult best_{.cycles = kInfinity};
  int64_t work_ = 0;
};

}  // namespace

void check_bounds(const Fabric& fabric, const Network& network, const MapOptions& options) {
  Mapper(fabric, network, options).check_bounds();
}

MapResult map_network(const Fabric& fabric, const Network& network, const MapOptions& options) {
  return Mapper(fabric, network, options).run();
}

}  // namespace edgewise::dataflow
