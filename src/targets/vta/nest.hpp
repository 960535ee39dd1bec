#pragma once

#include <vector>

#include "devices/vta/instruction.hpp"

namespace edgewise::vta {

/// The steps of a GEMM or an ALU instruction.
struct Nest {
  std::vector<Indices> uops;
  Loop outer = {};
  Loop inner = {};

  /// Whether an accumulator is written twice within `distance` steps.
  bool has_hazard(int64_t distance) const;

  /// Two or more that together make the same steps, in another order.
  std::vector<Nest> split() const;
};

}  // namespace edgewise::vta
