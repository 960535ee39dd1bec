#pragma once

#include <optional>

#include "targets/dataflow/mapper/buffers.hpp"

namespace edgewise::dataflow {

/// What layers need if all clusters were one, on a ladder of periods. No placement does better.
class Bounds {
 public:
  Bounds(const Fabric& fabric, const Network& network, const BufferPlan& buffers);

  size_t levels() const { return periods_.size(); }

  /// They rise by a percent or a cycle, up to one in which a single unit does for any layer.
  int64_t period(size_t level) const { return periods_[level]; }

  /// No period below this allows a context whose first level is `level`.
  int64_t least_period(size_t level) const { return level > 0 ? periods_[level - 1] + 1 : 1; }

  Resources needs(Stretch layers, size_t level) const { return sums_[level][layers.end] - sums_[level][layers.begin]; }
  Resources least_needs(Stretch layers) const { return needs(layers, levels() - 1); }

  /// Nothing if the layers never fit.
  std::optional<size_t> first_level(Stretch layers, const Resources& supply) const;

 private:
  std::vector<int64_t> periods_;
  std::vector<std::vector<Resources>> sums_;  // by level, over the layers before each
};

}  // namespace edgewise::dataflow
