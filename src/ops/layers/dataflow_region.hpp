#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Layers that run on a dataflow fabric with no help from the host. It takes and gives float32 or 8-bit codes.
struct DataflowRegion {
  /// The first is a constant: the bytes of devices/dataflow/image.hpp.
  enum Input : size_t { kImage, kFirstTensor };

  // Of all outputs, laid flat. The runtime checks them, and the inputs, against the image.
  std::vector<int64_t> output_dtypes = {};
  std::vector<int64_t> output_ranks = {};
  std::vector<int64_t> output_extents = {};

  int64_t model_macs = 0;

  static std::string_view name() { return "DataflowRegion"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  static void eval(Evaluation& node);
  Dim macs(const Inference& /*node*/) const { return model_macs; }
};

}  // namespace edgewise::ops
