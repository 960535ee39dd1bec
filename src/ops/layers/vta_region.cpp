#include "ops/layers/vta_region.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {
namespace {

Shape shape_at(std::span<const int64_t> numbers, size_t first) {
  const std::span<const int64_t> sizes = numbers.subspan(first, 4);
  if (std::ranges::min(sizes) < 1) fail("one of its tensors is empty");
  return {sizes.begin(), sizes.end()};
}

}  // namespace

void VtaRegion::fields(Fields& field) {
  field("config", config);
  field("scratch_sizes", scratch_sizes);
  field("constant_sizes", constant_sizes);
  field("input_ports", input_ports);
  field("output_ports", output_ports);
  field("layer_names", layer_names);
  field("layer_operators", layer_operators);
  field("layer_macs", layer_macs);
  field("layer_ends", layer_ends);
}

Traits VtaRegion::traits() {
  return {.inputs = {kFirstTensor + 1, kAnyNumber},
          .outputs = {1, kAnyNumber},
          .since_opset = 0,
          .quant_role = QuantRole::kWeighted,
          .runs_on_device = true};
}

void VtaRegion::infer(Inference& node) const {
  const size_t layers = layer_names.size();
  if (input_ports.size() != (node.input_count() - kFirstTensor) * kInputNumbers ||
      output_ports.size() != node.output_count() * kOutputNumbers || layer_operators.size() != layers ||
      layer_macs.size() != layers || layer_ends.size() != layers) {
    fail("its lists do not fit each other");
  }
  if (std::ranges::any_of(layer_macs, [](int64_t count) { return count < 0; })) fail("a count of MACs is negative");
  for (size_t i = 0; i < node.output_count(); ++i) {
    const int64_t planes = output_ports[(i + 1) * kOutputNumbers - 1];
    node.set_dtype(planes == 0 ? DType::kInt8 : DType::kFloat32, i);
    node.set_shape(shape_at(output_ports, i * kOutputNumbers), i);
  }
  node.expect_dtype(kStream, DType::kUint8);
  node.expect_dtype(kConstants, DType::kUint8);
  for (size_t i = kFirstTensor; i < node.input_count(); ++i) {
    node.expect_dtype(i, DType::kInt8);
    const Shape compiled = shape_at(input_ports, (i - kFirstTensor) * kInputNumbers);
    node.expect_rank(i, compiled.size(), compiled.size());
    for (size_t axis = 0; axis < compiled.size(); ++axis) {
      Inference::expect_equal(node.shape(i)[axis], compiled[axis], "the size of an input and the compiled one");
    }
  }
}

void VtaRegion::eval(Evaluation& /*node*/) { fail("only an engine runs code for VTA"); }

Dim VtaRegion::macs(const Inference& /*node*/) const {
  int64_t total = 0;
  for (const int64_t count : layer_macs) {
    total = checked_add(total, count);
  }
  return total;
}

}  // namespace edgewise::ops
