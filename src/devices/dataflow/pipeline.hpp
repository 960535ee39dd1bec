#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "devices/dataflow/mapping.hpp"

namespace edgewise::dataflow {

struct PipelineRun {
  std::vector<int64_t> frame_ends;      // in cycles, when every layer has finished each frame
  std::optional<std::string> deadlock;  // which buffer is full, and who waits
};

/// Moves the rows of some frames through one context. A layer starts a row once its window has come, and each of its
/// readers has room for the row. The host is taken to keep up.
PipelineRun run_pipeline(const Fabric& fabric, const Network& network, const Mapping& mapping, Stretch context,
                         int64_t frames);

/// Computes a row. It is called in an order in which the rows could run.
using RowAction = FunctionRef<void(int64_t layer, int64_t row)>;

PipelineRun run_pipeline(const Fabric& fabric, const Network& network, const Mapping& mapping, Stretch context,
                         int64_t frames, RowAction action);

}  // namespace edgewise::dataflow
