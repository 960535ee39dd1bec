#include "quant/expectations.hpp"

#include <cmath>

#include "ops/nn/normalization.hpp"
#include "quant/activations.hpp"

namespace edgewise {
namespace {

/// How far from its mean a channel is taken to reach, in deviations.
constexpr float kReach = 5;

/// A Clip to thousands guards against overflow, and says nothing of usual values.
constexpr float kWidestBounds = 32;

bool is_finite(Range range) { return std::isfinite(range.low) && std::isfinite(range.high); }

/// By samples, as Swish and Gelu have their least value within the range.
Range through(const Activation& activation, Range range) {
  constexpr int kSteps = 64;
  Range result;
  for (int step = 0; step <= kSteps; ++step) {
    const float y = activate(activation, range.low + (range.high - range.low) * static_cast<float>(step) / kSteps);
    result = result.united({y, y});
  }
  return result;
}

void note(const Value& value, std::vector<Range> ranges, Expectations& expectations) {
  if (value.meaning() == nullptr || !std::all_of(ranges.begin(), ranges.end(), is_finite)) return;
  expectations[value.meaning()->value] = std::move(ranges);
}

}  // namespace

Expectations expect_from_batch_norms(const Graph& graph) {
  Expectations expectations;
  for_each_node(graph, [&](const Node& node) {
    if (!node.op().is<ops::BatchNorm>() || node.constant_input(1) == nullptr || node.constant_input(2) == nullptr) {
      return;
    }
    const std::vector<float> deviations = node.constant_input(1)->to_floats();
    const std::vector<float> means = node.constant_input(2)->to_floats();
    std::vector<Range> ranges;
    for (size_t channel = 0; channel < std::min(means.size(), deviations.size()); ++channel) {
      const float reach = kReach * std::fabs(deviations[channel]);
      ranges.push_back({means[channel] - reach, means[channel] + reach});
    }
    note(*node.output(), std::move(ranges), expectations);
  });
  return expectations;
}

void expect_from_activations(const Graph& graph, Expectations& expectations) {
  for_each_node(graph, [&](const Node& node) {
    const std::optional<Activation> activation = activation_of(node);
    if (!activation) return;
    std::vector<Range> ranges;
    for (const Range range : expected_of(*node.input(0), expectations)) {
      ranges.push_back(through(*activation, range));
    }
    const Range bounds = bounds_of(*activation);
    if (ranges.empty() && bounds.high - bounds.low <= kWidestBounds) ranges.push_back(bounds);
    if (!ranges.empty()) note(*node.output(), std::move(ranges), expectations);
  });
}

std::span<const Range> expected_of(const Value& value, const Expectations& expectations) {
  const auto found = value.meaning() != nullptr ? expectations.find(value.meaning()->value) : expectations.end();
  return found != expectations.end() ? found->second : std::span<const Range>();
}

Range expected_range(const Value& value, const Expectations& expectations) {
  const std::span<const Range> ranges = expected_of(value, expectations);
  if (ranges.empty()) return {};
  const std::vector<float> factors = value.meaning()->factors.value_or(Tensor::scalar(1.0F)).to_floats();
  Range whole;
  if (ranges.size() != 1 && factors.size() != 1 && ranges.size() != factors.size()) return whole;
  for (size_t i = 0; i < std::max(ranges.size(), factors.size()); ++i) {
    const Range range = ranges[i % ranges.size()];
    const float factor = factors[i % factors.size()];
    whole = whole.united({range.low / factor, range.high / factor});
  }
  return whole;
}

}  // namespace edgewise
