#include "ops/elementwise/clip.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/relayout.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kData, kMin, kMax };

/// T is a type that holds every input exactly. Where the bounds cross, the upper one wins.
template <class T>
Tensor clipped(const Evaluation& node) {
  const Tensor data = node.input(kData).cast(dtype_of<T>());
  std::vector<T> values(data.values<T>().begin(), data.values<T>().end());
  for (const Input side : {kMin, kMax}) {
    if (!node.has(side)) continue;
    const T bound = node.input(side).cast(dtype_of<T>()).template values<T>()[0];
    for (T& value : values) {
      if (side == kMin ? value < bound : value > bound) value = bound;
    }
  }
  return Tensor::of(data.extents(), values).cast(node.output_dtype());
}

}  // namespace

Traits Clip::traits() { return {.inputs = {1, 3}, .elementwise = true}; }

void Clip::infer(Inference& node) const {
  if (node.dtype(kData) == DType::kBool) fail("Clip is not defined for bool");
  for (const Input side : {kMin, kMax}) {
    if (!node.has(side)) continue;
    node.expect_dtype(side, node.dtype(kData));
    expect_one_number(node, side, side == kMin ? "the bound 'min'" : "the bound 'max'");
  }
  node.set_shape(node.shape(kData));
}

void Clip::eval(Evaluation& node) const {
  const DType dtype = node.output_dtype();
  if (is_float(dtype)) return node.set_output(clipped<double>(node));
  node.set_output(is_signed(dtype) ? clipped<int64_t>(node) : clipped<uint64_t>(node));
}

void Clip::read(NodeReader& node) {
  ignore_consumed_inputs(node);
  if (node.opset >= 11) return;
  move_number_to_input(node, "min", kMin);
  move_number_to_input(node, "max", kMax);
}

void Clip::write(NodeWriter& node) const {
  bfloat16_needs(node);
  if (is_integer(input_type(node, kData).dtype)) node.require_opset(12);
  const Tensor* low = node.constant(kMin);
  const Tensor* high = node.constant(kMax);
  // Bounds that cross give the upper one everywhere, but as attributes ONNX Runtime refuses them.
  if (node.opset < 11 && low != nullptr && high != nullptr && low->to_doubles() > high->to_doubles()) {
    node.inputs[kMin].constant = *high;
  }
  move_number_to_attribute(node, kMin, "min", 11);
  move_number_to_attribute(node, kMax, "max", 11);
}

bool Clip::relayout(Relayout& layout) {
  layout.transpose_input(kData);
  return true;
}

std::vector<Operand*> Clip::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  Term x(builder, inputs[kData]);
  for (const Input side : {kMin, kMax}) {
    if (side >= inputs.size() || inputs[side] == nullptr) continue;
    if (inputs[side]->type().shape != Shape()) return {};  // it could add axes by broadcasting
    x = x.apply(side == kMin ? Binary::Kind::kMax : Binary::Kind::kMin, inputs[side]);
  }
  return {x};
}

}  // namespace edgewise::ops
