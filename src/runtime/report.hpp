#pragma once

#include <string>

#include "engine/program.hpp"

namespace edgewise {

/// How one step runs at the current shapes.
struct StepReport {
  enum class Method {
    kKernel,        // on a fast kernel
    kView,          // at no cost: its result is its input
    kOncePerShape,  // it depends on sizes only, so it ran when those were set
    kReference,     // on the operator's plain `eval`, which is slow
    kControl,       // it runs its bodies, whose steps follow it in the report
    kUndecided,     // it depends on data, and has not run yet
  };

  const Step* step = nullptr;
  int depth = 0;  // in bodies
  Method method = Method::kUndecided;
  std::string kernel;       // such as "conv", "depthwise" or "copy", for kKernel
  std::string products;     // how it multiplies codes: "int16", "bytes", or "bytes/4" in lanes of four steps
  bool is_integer = false;  // whether it reads 8-bit codes
  bool reads_floats = false;
  Type output;
  int64_t macs = 0;
  double seconds = 0;        // summed over the runs that were profiled
  double least_seconds = 0;  // of one of those, or of one trip through a body
};

/// In bytes.
struct MemoryUse {
  int64_t packed_weights = 0;  // shared by all contexts
  int64_t arena = 0;
  int64_t scratch = 0;
};

}  // namespace edgewise
