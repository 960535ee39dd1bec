#include "targets/common/respelling.hpp"

#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "ops/movement/depth_to_space.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "rewrite/rules/operands.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

bool is_narrow(const Value* value) {
  return value != nullptr && value->type().is_tensor() && is_small_float(value->dtype());
}

Value* widened(Value* value, Patch& patch) {
  if (!is_narrow(value)) return value;
  if (value->constant() != nullptr) return patch.constant(value->constant()->cast(DType::kFloat32), value->name());
  const Node* narrowing = produced_by<ops::Cast>(value);
  if (narrowing != nullptr && narrowing->input(0)->dtype() == DType::kFloat32) return narrowing->input(0);
  return patch.add(ops::Cast{DType::kFloat32}, {value});
}

Outcome widen_arithmetic(const Node& node, Patch& patch) {
  const auto is_tensor = [](const Value* value) { return value == nullptr || value->type().is_tensor(); };
  const bool is_plain = node.bodies().empty() && !node.outputs().empty() && !node.op().is<ops::Cast>() &&
                        std::all_of(node.inputs().begin(), node.inputs().end(), is_tensor) &&
                        std::all_of(node.outputs().begin(), node.outputs().end(), is_tensor);
  if (!is_plain || std::none_of(node.inputs().begin(), node.inputs().end(), is_narrow)) return Outcome::no_match();
  std::vector<Value*> inputs;
  for (Value* input : node.inputs()) {
    inputs.push_back(widened(input, patch));
  }
  const Node* wide = patch.add_copy_of(node, inputs);
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    Value* narrow = node.output(i);
    Value* result = wide->output(i);
    patch.rename(result, narrow->name());
    patch.replace(narrow,
                  result->dtype() != narrow->dtype() ? patch.add(ops::Cast{narrow->dtype()}, {result}) : result);
  }
  return Outcome::applied();
}

Outcome transposed_conv_to_conv(const Node& node, Patch& patch) {
  const auto* conv = node.as<ops::ConvTranspose>();
  const Tensor* weights = conv != nullptr ? node.constant_input(1) : nullptr;
  if (weights == nullptr || weights->rank() != 4 || conv->group != 1) return Outcome::no_match();
  const int64_t block = weights->extents()[2];
  const Shape* input = node.input(0)->shape();
  const Shape* output = node.output()->shape();
  if (input == nullptr || output == nullptr || (node.input(2) != nullptr && node.constant_input(2) == nullptr))
    return Outcome::no_match();
  for (const size_t axis : {0, 1}) {
    const bool tiles =
        weights->extents()[2 + axis] == block && conv->window.stride(axis) == block && conv->window.dilation(axis) == 1;
    // Whatever output padding adds at the end may be cropped at the start, which keeps the size but shifts the result.
    const bool is_padded = !conv->output_padding.empty() && conv->output_padding[axis] != 0;
    if (!tiles || is_padded || (*output)[2 + axis] != (*input)[2 + axis] * block) return Outcome::no_match();
  }

  // [C, M, y, x] becomes [y, x, M] filters of C, which is the order that DepthToSpace reads.
  const int64_t filters = block * block * weights->extents()[1];
  const Tensor pointwise = transposed(*weights, {2, 3, 1, 0}).reshaped({filters, weights->extents()[0], 1, 1});
  std::vector<Value*> inputs = {node.input(0), patch.constant(pointwise, node.input(1)->name())};
  if (const Tensor* bias = node.constant_input(2)) {
    inputs.push_back(
        patch.constant(broadcast_to(*bias, {block * block, bias->count()}).reshaped({filters}), node.input(2)->name()));
  }
  return rules::replace_by(node, patch.add(ops::DepthToSpace{block}, {patch.add(ops::Conv{}, inputs)}), patch);
}

}  // namespace

Rule widening_rule() { return {"widen-arithmetic", Exactness::kLossy, widen_arithmetic}; }

Rule transposed_conv_rule() { return {"transposed-conv-to-conv", Exactness::kReassociating, transposed_conv_to_conv}; }

}  // namespace edgewise
