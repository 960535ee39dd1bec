#pragma once

#include <algorithm>
#include <span>

#include "targets/dataflow/mapper/buffers.hpp"

namespace edgewise::dataflow {

/// What the mapper minimises: the modelled cycles for one batch.
///
/// One context stays loaded, and takes a frame in each period of its slowest layer, or of the host's link. Each of
/// several must first be loaded and filled.
class Costs {
 public:
  Costs(const Fabric& fabric, const Network& network, const BufferPlan& buffers, int64_t batch);

  /// What a context costs whatever its compute is.
  struct Overheads {
    double host_period = 0;
    double load_cycles = 0;
    double periods = 0;

    double cycles(double period) const { return load_cycles + periods * std::max(period, host_period); }
  };

  /// For each context that ends before `end`, from the shortest up to one that begins at `first`.
  std::vector<Overheads> overheads_ending_at(int64_t end, int64_t first) const;
  Overheads overheads_of(Stretch context) const { return overheads_ending_at(context.end, context.begin).back(); }

  /// Of the slowest of the layers from `first` on.
  double period_of(std::span<const LayerMapping> layers, int64_t first) const;

 private:
  const Fabric& fabric_;
  const Network& network_;
  const BufferPlan& buffers_;
  int64_t batch_;
  std::vector<std::vector<int64_t>> readers_;  // in order, once for each edge
};

}  // namespace edgewise::dataflow
