#include "quant/mixed_precision.hpp"

#include <algorithm>
#include <numeric>

namespace edgewise {
namespace {

/// A way to choose, and what the model says of it.
struct Option {
  int64_t macs = 0;
  double noise = 0;  // of the layers that it quantizes
  FloatChoice choice;
};

/// Even a layer whose work is unknown costs something.
int64_t cost_of(const LayerCost& layer) { return std::max<int64_t>(layer.macs, 1); }

std::vector<size_t> sorted_by(std::span<const LayerCost> layers, FunctionRef<double(const LayerCost&)> descending) {
  std::vector<size_t> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return descending(layers[a]) > descending(layers[b]); });
  return order;
}

/// The options that no cheaper one beats, from none in float to all. Those within 0.02 dB of a cheaper one are dropped,
/// which bounds their number.
std::vector<Option> efficient_options(std::span<const LayerCost> layers) {
  constexpr double kLeastGain = 1.005;
  std::vector<Option> options = {{0, 0, FloatChoice(layers.size(), false)}};
  const auto add_noise = [](double sum, const LayerCost& layer) { return sum + layer.noise; };
  double undecided = std::accumulate(layers.begin(), layers.end(), 0.0, add_noise);
  for (const size_t index : sorted_by(layers, [](const LayerCost& layer) { return layer.noise; })) {
    undecided = std::max(undecided - layers[index].noise, 0.0);
    std::vector<Option> candidates;
    for (Option& option : options) {
      candidates.push_back({option.macs, option.noise + layers[index].noise, option.choice});
      option.macs += cost_of(layers[index]);
      option.choice[index] = true;
      candidates.push_back(std::move(option));
    }
    std::stable_sort(candidates.begin(), candidates.end(), [](const Option& a, const Option& b) {
      return a.macs != b.macs ? a.macs < b.macs : a.noise < b.noise;
    });
    options.clear();
    for (Option& option : candidates) {
      const bool gains = options.empty() || (option.noise + undecided) * kLeastGain < options.back().noise + undecided;
      if (gains || &option == &candidates.back()) options.push_back(std::move(option));
    }
  }
  return options;
}

}  // namespace

std::optional<FloatChoice> fewest_macs_in_float(std::span<const LayerCost> layers,
                                                FunctionRef<bool(const FloatChoice&)> meets_goal) {
  const std::vector<Option> options = efficient_options(layers);
  const auto falls_short = [&](const Option& option) { return !meets_goal(option.choice); };
  // Bisection ends on an option that it has tried, or on the end.
  const auto found = std::partition_point(options.begin(), options.end(), falls_short);
  if (found == options.end()) return std::nullopt;
  FloatChoice choice = found->choice;
  for (const size_t index : sorted_by(layers, [](const LayerCost& layer) { return static_cast<double>(layer.macs); })) {
    if (!choice[index]) continue;
    choice[index] = false;
    if (!meets_goal(choice)) choice[index] = true;
  }
  return choice;
}

FloatChoice worst_offenders(std::span<const LayerCost> layers, double total_noise, double enough, int64_t most_macs) {
  // A layer must make this share of the noise that is left, and a larger one if it takes much of the allowance.
  constexpr double kLeastShare = 0.1;
  constexpr double kShareForAllMacs = 0.5;
  FloatChoice choice(layers.size(), false);
  int64_t macs = 0;
  const auto yield = [](const LayerCost& layer) { return layer.noise / static_cast<double>(cost_of(layer)); };
  const std::vector<size_t> order = sorted_by(layers, yield);
  const auto offends = [&](size_t index) {
    const LayerCost& layer = layers[index];
    if (choice[index] || macs + cost_of(layer) > most_macs) return false;
    const double allowance = static_cast<double>(cost_of(layer)) / static_cast<double>(most_macs);
    return layer.noise >= std::max(kLeastShare, kShareForAllMacs * allowance) * total_noise;
  };
  while (total_noise > enough) {
    const auto worst = std::find_if(order.begin(), order.end(), offends);
    if (worst == order.end()) break;
    choice[*worst] = true;
    macs += cost_of(layers[*worst]);
    // Two layers may each ruin an output alone.
    double left = 0;
    for (size_t i = 0; i < layers.size(); ++i) {
      left += choice[i] ? 0 : layers[i].noise;
    }
    total_noise = std::max(total_noise - layers[*worst].noise, left);
  }
  return choice;
}

}  // namespace edgewise
