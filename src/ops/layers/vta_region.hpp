#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Layers that run on VTA with no help from the host, as the bytes that the device executes. It takes int8 codes, and
/// gives codes or sums, all channels last. The lists are those of devices/vta/image.hpp, laid flat.
struct VtaRegion {
  /// The first two are constants of uint8.
  enum Input : size_t { kStream, kConstants, kFirstTensor };

  /// How many numbers tell of each port. Both start with the shape and the address. An input goes on with the fold and
  /// the folded shape, and an output with its planes.
  static constexpr size_t kInputNumbers = 13;
  static constexpr size_t kOutputNumbers = 6;

  std::string config = {};
  std::vector<int64_t> scratch_sizes = {};
  std::vector<int64_t> constant_sizes = {};
  std::vector<int64_t> input_ports = {};
  std::vector<int64_t> output_ports = {};

  // For reports only.
  std::vector<std::string> layer_names = {};
  std::vector<std::string> layer_operators = {};
  std::vector<int64_t> layer_macs = {};
  std::vector<int64_t> layer_ends = {};  // among the instructions

  static std::string_view name() { return "VtaRegion"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  static void eval(Evaluation& node);
  Dim macs(const Inference& node) const;
};

}  // namespace edgewise::ops
