#pragma once

#include "devices/dataflow/code.hpp"
#include "devices/dataflow/mapping.hpp"

namespace edgewise::dataflow {

/// What the mapper aimed at, for all images of an engine together.
struct SearchRecord {
  int64_t batch = 1;
  double cycles = 0;
  double least_cycles = 0;
};

/// All that an engine stores of one region.
struct Image {
  Fabric fabric;
  Code code;
  Mapping mapping;
  SearchRecord search = {};
};

/// As uint8. docs/engine-format.md tells the form.
Tensor encode(Image image);

/// The code and the fabric are checked, but not the mapping.
Image decode(std::span<const std::byte> bytes);

}  // namespace edgewise::dataflow
