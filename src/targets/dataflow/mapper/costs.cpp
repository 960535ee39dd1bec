#include "targets/dataflow/mapper/costs.hpp"

namespace edgewise::dataflow {

Costs::Costs(const Fabric& fabric, const Network& network, const BufferPlan& buffers, int64_t batch)
    : fabric_(fabric), network_(network), buffers_(buffers), batch_(batch), readers_(network.size()) {
  for (int64_t index = 0; index < std::ssize(network); ++index) {
    for (const Edge& edge : network[index].inputs) {
      if (edge.source != kHost) readers_[edge.source].push_back(index);
    }
  }
}

std::vector<Costs::Overheads> Costs::overheads_ending_at(int64_t end, int64_t first) const {
  std::vector<Overheads> overheads;
  int64_t host_bytes = 0;
  int64_t weight_bytes = 0;
  double earliest = buffers_.start_of(end - 1);
  double latest = earliest;
  for (int64_t begin = end - 1; begin >= first; --begin) {
    const Layer& layer = network_[begin];
    const std::vector<int64_t>& readers = readers_[begin];
    // Each buffer that the host fills is a stream of its own.
    const int64_t inner_readers = std::ranges::lower_bound(readers, end) - readers.begin();
    const bool leaves = layer.is_output || inner_readers < std::ssize(readers);
    host_bytes += ((leaves ? 1 : 0) - inner_readers) * layer.rows * layer.row_bytes;
    for (const Edge& edge : layer.inputs) {
      host_bytes += edge.frame_bytes();
    }
    weight_bytes += layer.channels * layer.channel_weight_bytes;
    earliest = std::min(earliest, buffers_.start_of(begin));
    latest = std::max(latest, buffers_.start_of(begin));

    Overheads& own = overheads.emplace_back(
        Overheads{static_cast<double>(host_bytes) / fabric_.host_bytes_per_cycle, 0, static_cast<double>(batch_)});
    if (begin == 0 && end == std::ssize(network_)) continue;
    own.load_cycles = fabric_.switch_cycles + static_cast<double>(weight_bytes) / fabric_.host_bytes_per_cycle;
    own.periods += latest - earliest;
  }
  return overheads;
}

double Costs::period_of(std::span<const LayerMapping> layers, int64_t first) const {
  int64_t slowest = 0;
  for (const LayerMapping& mapped : layers) {
    const Layer& layer = network_[first++];
    slowest = std::max(slowest, layer.rows * cycles_per_row(fabric_, layer, mapped.pieces(), mapped.units));
  }
  return static_cast<double>(slowest);
}

}  // namespace edgewise::dataflow
