#pragma once

#include "devices/dataflow/mapping.hpp"

namespace edgewise::dataflow {

/// Sizes the buffers by a schedule in which every layer spreads its rows evenly over the same period. Each buffer holds
/// what that schedule puts in it. So nothing deadlocks, and a context runs at the rate of its slowest layer, however
/// the network is cut and its compute shared out.
class BufferPlan {
 public:
  explicit BufferPlan(const Network& network);

  /// For each input of a layer. One that comes from another context needs no more than a line buffer.
  std::vector<int64_t> rows_of(int64_t layer, Stretch context) const;
  int64_t bytes_of(int64_t layer, Stretch context) const;

  /// What they take at least, wherever the network is cut.
  int64_t least_bytes_of(int64_t layer) const;

  /// When the layer begins its first row, in periods.
  double start_of(int64_t layer) const;

 private:
  struct Sizes {
    int64_t within;
    int64_t from_host;
  };

  const Network& network_;
  std::vector<int64_t> starts_;
  std::vector<std::vector<Sizes>> sizes_;
};

/// Makes each buffer of a context as small as it can be without a deadlock, at a cost in rate. Any one row fewer then
/// deadlocks.
void shrink_buffers(const Fabric& fabric, const Network& network, Stretch context, Mapping& mapping);

}  // namespace edgewise::dataflow
