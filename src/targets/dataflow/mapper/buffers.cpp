#include "targets/dataflow/mapper/buffers.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "devices/dataflow/pipeline.hpp"

namespace edgewise::dataflow {
namespace {

/// In ticks. Most counts of rows divide it, so that their times are exact.
constexpr int64_t kPeriod = int64_t{720'720} << 10;

int64_t time_of(int64_t row, int64_t rows) { return checked_multiply(row, kPeriod) / rows; }

/// How long after its source a layer can start at the earliest.
int64_t lag_of(const Edge& edge, const Layer& layer) {
  int64_t lag = 0;
  for (int64_t row = 0; row < layer.rows; ++row) {
    lag = std::max(lag, time_of(edge.end_row(row), edge.rows) - time_of(row, layer.rows));
  }
  return lag;
}

/// From the first row that the reader still needs to the last that the source has begun, in later frames too.
int64_t rows_held(const Edge& edge, const Layer& layer, int64_t lag) {
  int64_t most = 1;
  for (int64_t row = 0; row < layer.rows; ++row) {
    const int64_t begun = ceil_divide(checked_multiply(lag + time_of(row + 1, layer.rows), edge.rows), kPeriod);
    most = std::max(most, begun - edge.first_row(row));
  }
  return most;
}

std::vector<int64_t> schedule_of(const Network& network) {
  std::vector<int64_t> starts(network.size(), 0);
  for (size_t index = 0; index < network.size(); ++index) {
    for (const Edge& edge : network[index].inputs) {
      if (edge.source == kHost) continue;
      starts[index] = std::max(starts[index], starts[edge.source] + lag_of(edge, network[index]));
    }
  }
  // Where rows must wait anyway, they do so on the narrower side of a layer.
  std::vector<int64_t> latest(network.size(), std::numeric_limits<int64_t>::max());
  std::vector<int64_t> read_bytes(network.size(), 0);
  for (size_t index = network.size(); index-- > 0;) {
    int64_t input_bytes = 0;
    for (const Edge& edge : network[index].inputs) {
      if (edge.source != kHost) input_bytes += edge.frame_bytes();
    }
    if (read_bytes[index] > input_bytes) starts[index] = latest[index];
    for (const Edge& edge : network[index].inputs) {
      if (edge.source == kHost) continue;
      latest[edge.source] = std::min(latest[edge.source], starts[index] - lag_of(edge, network[index]));
      read_bytes[edge.source] += edge.frame_bytes();
    }
  }
  return starts;
}

}  // namespace

BufferPlan::BufferPlan(const Network& network) : network_(network), starts_(schedule_of(network)) {
  for (size_t index = 0; index < network.size(); ++index) {
    const Layer& layer = network[index];
    std::vector<Sizes>& sizes = sizes_.emplace_back();
    for (const Edge& edge : layer.inputs) {
      const int64_t line = rows_held(edge, layer, lag_of(edge, layer));
      sizes.push_back(
          {edge.source == kHost ? line : rows_held(edge, layer, starts_[index] - starts_[edge.source]), line});
    }
  }
}

std::vector<int64_t> BufferPlan::rows_of(int64_t layer, Stretch context) const {
  std::vector<int64_t> rows;
  for (size_t input = 0; input < sizes_[layer].size(); ++input) {
    const Sizes& sizes = sizes_[layer][input];
    rows.push_back(context.contains(network_[layer].inputs[input].source) ? sizes.within : sizes.from_host);
  }
  return rows;
}

int64_t BufferPlan::bytes_of(int64_t layer, Stretch context) const {
  const std::vector<int64_t> rows = rows_of(layer, context);
  int64_t bytes = 0;
  for (size_t input = 0; input < rows.size(); ++input) {
    bytes = checked_add(bytes, checked_multiply(rows[input], network_[layer].inputs[input].row_bytes));
  }
  return bytes;
}

int64_t BufferPlan::least_bytes_of(int64_t layer) const { return bytes_of(layer, {layer, layer + 1}); }

double BufferPlan::start_of(int64_t layer) const { return static_cast<double>(starts_[layer]) / kPeriod; }

void shrink_buffers(const Fabric& fabric, const Network& network, Stretch context, Mapping& mapping) {
  for (int64_t layer = context.begin; layer < context.end; ++layer) {
    for (int64_t& rows : mapping.layers[layer].buffer_rows) {
      int64_t too_few = 0;
      int64_t enough = rows;
      while (enough - too_few > 1) {
        rows = (too_few + enough) / 2;
        (run_pipeline(fabric, network, mapping, context, 2).deadlock ? too_few : enough) = rows;
      }
      rows = enough;
    }
  }
}

}  // namespace edgewise::dataflow
