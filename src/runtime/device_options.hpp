#pragma once

#include <string>

namespace edgewise {

/// Where an engine's steps for an accelerator run.
struct DeviceOptions {
  std::string vta_driver = {};      // a library with VTA's C interface; empty for the simulator
  double vta_timeout_seconds = 10;  // for each run through that library
};

}  // namespace edgewise
