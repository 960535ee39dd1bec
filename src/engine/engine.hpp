#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/program.hpp"
#include "tensor/preprocessing.hpp"

namespace edgewise {

/// The shapes that an input may have. `opt` is the one that reports and benchmarks use.
struct ShapeRange {
  Extents min;
  Extents opt;
  Extents max;  // the largest int64 where there is no limit

  bool operator==(const ShapeRange&) const = default;
};

/// The model's own multiply-accumulates, without padding, at the `opt` shapes.
struct MacCounts {
  int64_t total = 0;
  int64_t int8 = 0;
  int64_t device = 0;  // on an accelerator

  bool operator==(const MacCounts&) const = default;
};

/// A compiled model: all that an engine file holds. To run it, see runtime/context.hpp.
struct Engine {
  std::string target;
  Program program;
  std::map<std::string, ShapeRange> shape_ranges;  // by name, for the inputs that have open sizes
  std::optional<Preprocessing> preprocessing;
  MacCounts macs;
  SharedBytes file = {};  // in which the constants lie, if it was loaded
};

}  // namespace edgewise
