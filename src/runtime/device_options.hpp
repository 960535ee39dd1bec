#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace edgewise {

namespace dataflow {
struct Code;
}

/// Where an engine's steps for an accelerator run.
struct DeviceOptions {
  std::string vta_driver = {};      // a library with VTA's C interface; empty for the simulator
  double vta_timeout_seconds = 10;  // for each run through that library

  /// `dataflow::interpret`, to take the simulator's place. As a pointer, it stays out of a board's runtime.
  using DataflowInterpreter = void (*)(const dataflow::Code& code, std::vector<std::vector<int16_t>>& frames);
  DataflowInterpreter dataflow_interpreter = nullptr;
};

}  // namespace edgewise
