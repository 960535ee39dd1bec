#pragma once

#include "devices/dataflow/host_link.hpp"
#include "devices/dataflow/image.hpp"
#include "devices/dataflow/row_unit.hpp"

namespace edgewise::dataflow {

/// Runs an image as the fabric would: context after context, and row by row through buffers of the mapped sizes. Any
/// number of threads may share it.
class Simulator {
 public:
  /// The image must outlive it. Its mapping must fit its layers, but may deadlock.
  explicit Simulator(const Image& image);

  /// Adds a frame for each instruction to those of the inputs; it is empty unless the result leaves its context.
  /// Returns the cycles that each context took, and fails on a deadlock.
  std::vector<int64_t> run(std::vector<Frame>& frames) const;

 private:
  class ContextRun;

  const Image& image_;
  Network network_;
  std::vector<RowUnit> units_;
};

}  // namespace edgewise::dataflow
