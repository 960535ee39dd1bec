// How each opset spells Resize. Before 11 it has scales alone and asymmetric coordinates, and before 10 it is Upsample.

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/nn/resize.hpp"

namespace edgewise::ops {
namespace {

using Coordinates = Resize::Coordinates;
using Nearest = Resize::Nearest;
using Scales = std::vector<float>;

constexpr size_t kRoi = 1;
constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

bool none_shrinks(const Scales& scales) {
  return std::all_of(scales.begin(), scales.end(), [](float scale) { return scale >= 1; });
}

bool none_grows(const Scales& scales) {
  return std::all_of(scales.begin(), scales.end(), [](float scale) { return scale <= 1; });
}

bool all_whole(const Scales& scales) {
  return std::all_of(scales.begin(), scales.end(), [](float scale) { return scale == std::floor(scale); });
}

/// Upsample had its scales as an attribute before opset 9, and at first as one attribute for each axis of an image.
void read_scale_attributes(NodeReader& node) {
  node.move_to_input("scales", 1);
  const std::optional<FieldValue> height = node.take("height_scale");
  const std::optional<FieldValue> width = node.take("width_scale");
  if (!height && !width) return;
  if (!height || !width) fail("Upsample needs both 'height_scale' and 'width_scale'");
  const Scales scales = {1, 1, as_float(*height, "height_scale"), as_float(*width, "width_scale")};
  node.set_input(1, node.builder.constant(Tensor::list(scales)));
}

/// Opset 10 does not say how 'nearest' rounds. Its test data and ONNX Runtime round up on an axis that shrinks, and
/// down on any other. Where both may occur, that takes two nodes.
void read_rounding_of_opset_10(Resize& op, NodeReader& node) {
  Operand& scales = node.input(kScales);
  const std::optional<Tensor>& known = scales.fact().constant;
  if (known && none_shrinks(known->to_floats())) return;
  Resize shrink = op;
  shrink.nearest_mode = Nearest::kCeil;
  if (known && none_grows(known->to_floats())) {
    op = shrink;
    return;
  }
  if (scales.dtype() == DType::kUnknown) fail("its scales have no type; declare one for the node that gives them");
  Builder& builder = node.builder;
  Operand* one = builder.scalar(1, scales);
  Operand* shrinking = builder.build(Binary{Binary::Kind::kMin}, {&scales, one});
  node.set_input(0, builder.build(shrink, {&node.input(0), nullptr, shrinking}));
  node.set_input(kScales, builder.build(Binary{Binary::Kind::kMax}, {&scales, one}));
}

void read_before_opset_11(Resize& op, NodeReader& node) {
  const bool is_upsample = node.op_type == "Upsample";
  if (is_upsample) read_scale_attributes(node);
  if (node.inputs.size() > 2) fail("{} takes 2 inputs in opset {}", node.op_type, node.opset);
  node.inputs = {&node.input(0), nullptr, &node.input(1)};
  op.coordinates = Coordinates::kAsymmetric;
  if (op.mode != Resize::Mode::kNearest) return;
  op.nearest_mode = Nearest::kFloor;
  if (!is_upsample) read_rounding_of_opset_10(op, node);
}

/// A scale for every axis, where constant scales or sizes say the same.
std::optional<Scales> scales_of_all_axes(const Resize& op, const NodeWriter& node) {
  const bool by_size = node.has(kSizes);
  const Tensor* list = node.constant(by_size ? kSizes : kScales);
  const Shape* shape = node.inputs[0].operand->shape();
  if (list == nullptr) return std::nullopt;
  if (!by_size && op.axes.empty()) return list->to_floats();
  if (shape == nullptr || (by_size && op.aspect_ratio != Resize::AspectRatio::kStretch)) return std::nullopt;

  const std::vector<size_t> axes = op.listed_axes(shape->size());
  const std::vector<double> values = list->to_doubles();
  if (values.size() != axes.size()) return std::nullopt;
  Scales scales(shape->size(), 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim& size = (*shape)[axes[i]];
    if (by_size && (!size.is_static() || values[i] == 0)) return std::nullopt;
    const double scale = by_size ? values[i] / static_cast<double>(size.value()) : values[i];
    scales[axes[i]] = static_cast<float>(scale);
    if (scales[axes[i]] != scale) return std::nullopt;
  }
  return scales;
}

/// Whether 'nearest' picks the pixels that it did before opset 11.
bool picks_as_of_old(const Resize& op, const Scales& scales) {
  const bool rounds = op.nearest_mode == Nearest::kRoundPreferFloor || op.nearest_mode == Nearest::kRoundPreferCeil;
  switch (op.coordinates) {
    case Coordinates::kAsymmetric:
      return !rounds && (op.nearest_mode == Nearest::kFloor ? none_shrinks(scales) : none_grows(scales));
    case Coordinates::kHalfPixel:
    case Coordinates::kHalfPixelSymmetric:
    case Coordinates::kPytorchHalfPixel:
      return rounds && all_whole(scales);  // each pixel is simply repeated
    case Coordinates::kTfHalfPixelForNn:
      return op.nearest_mode == Nearest::kFloor && all_whole(scales);
    default:
      return false;
  }
}

bool fits_before_opset_11(const Resize& op, const NodeWriter& node, const std::optional<Scales>& scales) {
  if (op.mode == Resize::Mode::kNearest) return scales && picks_as_of_old(op, *scales);
  const bool has_scales = scales || (op.axes.empty() && !node.has(kSizes));
  return has_scales && op.mode == Resize::Mode::kLinear && op.coordinates == Coordinates::kAsymmetric && !op.antialias;
}

void write_before_opset_11(const Resize& op, NodeWriter& node, const std::optional<Scales>& scales) {
  node.attributes.clear();
  node.set("mode", std::string(op.mode == Resize::Mode::kNearest ? "nearest" : "linear"));
  const NodeWriter::Input factors = scales ? NodeWriter::Input{nullptr, Tensor::list(*scales)} : node.inputs[kScales];
  node.inputs = {node.inputs[0], factors};
  if (node.opset == 10) return;
  if (!scales || !none_shrinks(*scales)) return node.require_opset(10);
  node.op_type = "Upsample";
  node.move_to_attribute(1, "scales", 9);
}

/// Opset 13 dropped these coordinates. Rounding them down is rounding half-pixel ones to the nearest.
void write_without_half_pixel_for_nn(const Resize& op, NodeWriter& node) {
  if (op.mode != Resize::Mode::kNearest || op.nearest_mode != Nearest::kFloor) {
    return node.require_opset(NodeWriter::kNoOpset);
  }
  node.remove("coordinate_transformation_mode");
  node.set("nearest_mode", std::string("round_prefer_ceil"));
}

}  // namespace

void Resize::read(NodeReader& node) {
  if (node.opset < 11 || node.op_type == "Upsample") return read_before_opset_11(*this, node);
  // Opsets 11 and 12 cannot leave roi and scales out, so they pass empty tensors.
  for (size_t index = kRoi; index < node.inputs.size(); ++index) {
    const Shape* shape = node.has(index) ? node.input(index).shape() : nullptr;
    const bool unused = index == kRoi && coordinates != Coordinates::kTfCropAndResize;
    if (unused || (shape != nullptr && product(*shape) == 0)) node.set_input(index, nullptr);
  }
  while (!node.inputs.empty() && node.inputs.back() == nullptr) {
    node.inputs.pop_back();
  }
}

void Resize::write(NodeWriter& node) const {
  bfloat16_needs(node);
  const std::optional<Scales> scales = scales_of_all_axes(*this, node);
  if (node.opset < 11 && fits_before_opset_11(*this, node, scales)) return write_before_opset_11(*this, node, scales);

  node.require_opset(coordinates == Coordinates::kHalfPixelSymmetric ? 19 : 11);
  if (node.opset < 18 && !axes.empty() && scales && coordinates != Coordinates::kTfCropAndResize) {
    node.remove("axes");
    node.inputs = {node.inputs[0], {}, {nullptr, Tensor::list(*scales)}};
  }
  for (const std::string_view attribute : {"axes", "antialias", "keep_aspect_ratio_policy"}) {
    node.attribute_needs(attribute, 18);
  }
  if (node.opset >= 13) {
    if (coordinates == Coordinates::kTfHalfPixelForNn) write_without_half_pixel_for_nn(*this, node);
    return;
  }
  for (const size_t index : {kRoi, kScales}) {
    if (!node.has(index)) node.inputs.at(index).constant = Tensor();
  }
}

}  // namespace edgewise::ops
