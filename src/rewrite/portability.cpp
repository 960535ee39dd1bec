#include "rewrite/portability.hpp"

#include <algorithm>

#include "ops/exchange.hpp"
#include "ops/nn/resize.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

/// The oldest opset that can say a node, or NodeWriter::kNoOpset.
int needed_opset(const Node& node) {
  constexpr int kOldestWritten = 7;
  NodeWriter writer(kOldestWritten);
  for (const Value* input : node.inputs()) {
    writer.inputs.push_back({.operand = input});
  }
  writer.output_count = node.outputs().size();
  node.op().write(writer);
  return std::max(writer.needed_opset, kOldestWritten);
}

/// ONNX can interpolate along any axis, but runtimes commonly refuse all except the last ones.
bool interpolates_leading_axes(const Node& node) {
  const auto* resize = node.as<ops::Resize>();
  if (resize == nullptr || resize->mode == ops::Resize::Mode::kNearest) return false;
  const Shape& input = *node.input(0)->shape();
  const Tensor* known_scales = rules::known_content(node.input(2));
  const std::vector<double> scales = known_scales != nullptr ? known_scales->to_doubles() : std::vector<double>();
  const std::vector<size_t> axes = resize->listed_axes(input.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    // A scale of 1.1 or a crop may keep the size, and yet samples between the pixels.
    const bool resamples = input[axes[i]] != (*node.output()->shape())[axes[i]] ||
                           (i < scales.size() && scales[i] != 1) ||
                           resize->coordinates == ops::Resize::Coordinates::kTfCropAndResize;
    if (axes[i] < 2 && resamples) return true;
  }
  return false;
}

}  // namespace

bool has_onnx_form(const Node& node) { return needed_opset(node) != NodeWriter::kNoOpset; }

bool is_portable_move(const Node& node, const Node& moved) {
  return needed_opset(moved) <= needed_opset(node) && !interpolates_leading_axes(moved);
}

}  // namespace edgewise
