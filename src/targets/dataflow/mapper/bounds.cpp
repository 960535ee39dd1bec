#include "targets/dataflow/mapper/bounds.hpp"

#include <algorithm>
#include <limits>

#include "targets/dataflow/mapper/splits.hpp"

namespace edgewise::dataflow {
namespace {

/// The least of each resource over all splits. More than the fabric has where there is none.
Resources least_needs_of(const Fabric& fabric, const Layer& layer, int64_t buffer_bytes, int64_t period) {
  const std::vector<Split> splits =
      splits_within(fabric, layer, buffer_bytes, period, std::numeric_limits<size_t>::max());
  Resources least = fabric.whole() + Resources{1, 1, 1};
  for (const Split& split : splits) {
    const Resources whole = split.whole();
    least = {std::min(least.controllers, whole.controllers), std::min(least.units, whole.units),
             std::min(least.bytes, whole.bytes)};
  }
  return least;
}

}  // namespace

Bounds::Bounds(const Fabric& fabric, const Network& network, const BufferPlan& buffers) {
  constexpr int64_t kStepsPerPeriod = 100;
  int64_t shortest = std::numeric_limits<int64_t>::max();
  int64_t longest = 1;
  for (const Layer& layer : network) {
    const int64_t pieces = std::min(layer.channels, fabric.whole().controllers);
    shortest = std::min(shortest, layer.rows * cycles_per_row(fabric, layer, pieces, fabric.units_per_piece));
    longest = std::max(longest, layer.rows * cycles_per_row(fabric, layer, 1, 1));
  }
  // The first is too short for any layer, so that every level in use has one below it.
  for (int64_t period = shortest - 1; period < longest; period += std::max<int64_t>(period / kStepsPerPeriod, 1)) {
    periods_.push_back(period);
  }
  periods_.push_back(longest);

  sums_.assign(levels(), std::vector<Resources>(network.size() + 1));
  for (int64_t index = 0; index < std::ssize(network); ++index) {
    const Layer& layer = network[index];
    const int64_t buffer_bytes = buffers.least_bytes_of(index);
    const int64_t at_leisure = layer.rows * cycles_per_row(fabric, layer, 1, 1);
    Resources least;
    for (size_t level = 0; level < levels(); ++level) {
      if (level == 0 || periods_[level - 1] < at_leisure) {
        least = least_needs_of(fabric, layer, buffer_bytes, periods_[level]);
      }
      sums_[level][index + 1] = sums_[level][index] + least;
    }
  }
}

std::optional<size_t> Bounds::first_level(Stretch layers, const Resources& supply) const {
  const auto is_too_fast = [&](const std::vector<Resources>& sums) {
    return !(sums[layers.end] - sums[layers.begin]).fits(supply);
  };
  const auto found = std::ranges::partition_point(sums_, is_too_fast);
  return found != sums_.end() ? std::optional<size_t>(found - sums_.begin()) : std::nullopt;
}

}  // namespace edgewise::dataflow
