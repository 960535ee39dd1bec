// What Resize computes. How each opset spells it is in resize_opsets.cpp.

#include "ops/nn/resize.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/steering.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/relayout.hpp"

namespace edgewise::ops {
namespace {

using Coordinates = Resize::Coordinates;

constexpr size_t kRoi = 1;
constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

// The last is what the first Upsample called "linear".
constexpr std::array<std::string_view, 4> kModeNames = {"nearest", "linear", "cubic", "bilinear"};
constexpr std::array<std::string_view, 7> kCoordinateNames = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"};
constexpr std::array<std::string_view, 4> kNearestNames = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
constexpr std::array<std::string_view, 3> kAspectRatioNames = {"stretch", "not_larger", "not_smaller"};

/// How one axis is resized. The scale is a fraction, so that a position that falls on a pixel does so exactly.
struct AxisPlan {
  int64_t input = 0;
  int64_t output = 0;
  double numerator = 1;
  double denominator = 1;
  double roi_begin = 0;
  double roi_end = 1;

  double scale() const { return numerator / denominator; }
  bool changes_nothing() const { return numerator == denominator && roi_begin == 0 && roi_end == 1; }
};

int64_t whole_size(double size) {
  if (size >= 0x1p62) fail("the resized axis would have {} elements", size);
  return static_cast<int64_t>(size);
}

Dim scaled_size(const Dim& size, float scale) {
  if (!std::isfinite(scale) || scale <= 0) fail("a scale must be positive and finite, but is {}", scale);
  for (int64_t denominator = 1; denominator <= 1024; denominator *= 2) {
    const double numerator = static_cast<double>(scale) * static_cast<double>(denominator);
    if (numerator == std::floor(numerator)) return floor_div(size * whole_size(numerator), denominator);
  }
  if (!size.is_static()) return Dim::unknown();
  // In float32, as exporters computed the scale: 10 * 0.7 is 7 there, but falls just short of it in double.
  return whole_size(static_cast<float>(size.value()) * scale);
}

void check_size(const Dim& input, const Dim& output) {
  if (output.is_static() && (output.value() < 0 || (input == 0 && output != 0))) {
    fail("an axis of size {} cannot be resized to {}", input.to_string(), output.value());
  }
}

/// Gives the listed axes one scale: the smallest or the largest of theirs.
void keep_aspect_ratio(std::vector<AxisPlan>& plans, const std::vector<size_t>& axes, bool smallest) {
  if (axes.empty()) return;
  AxisPlan chosen = plans[axes.front()];
  for (const size_t axis : axes) {
    if (plans[axis].input == 0) fail("an empty tensor has no aspect ratio to keep");
    if (smallest ? plans[axis].scale() < chosen.scale() : plans[axis].scale() > chosen.scale()) chosen = plans[axis];
  }
  for (const size_t axis : axes) {
    AxisPlan& plan = plans[axis];
    plan.numerator = chosen.numerator;
    plan.denominator = chosen.denominator;
    plan.output = whole_size(std::round(static_cast<double>(plan.input) * plan.numerator / plan.denominator));
  }
}

std::vector<AxisPlan> plan_axes(const Resize& op, const Extents& extents, const Tensor* roi, const Tensor* scales,
                                const Tensor* sizes) {
  std::vector<AxisPlan> plans;
  for (const int64_t extent : extents) {
    plans.push_back({extent, extent});
  }
  const std::vector<size_t> axes = op.listed_axes(extents.size());
  const bool by_size = sizes != nullptr && sizes->count() > 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisPlan& plan = plans[axes[i]];
    if (by_size) {
      plan.output = sizes->values<int64_t>()[i];
      plan.numerator = static_cast<double>(plan.output);
      plan.denominator = static_cast<double>(plan.input);
    } else if (scales != nullptr) {
      plan.output = scaled_size(plan.input, scales->values<float>()[i]).value();
      plan.numerator = scales->values<float>()[i];
    }
    if (op.coordinates == Coordinates::kTfCropAndResize && roi != nullptr) {
      const std::vector<double> bounds = roi->to_doubles();
      plan.roi_begin = bounds[i];
      plan.roi_end = bounds[axes.size() + i];
    }
  }
  if (by_size && op.aspect_ratio != Resize::AspectRatio::kStretch) {
    keep_aspect_ratio(plans, axes, op.aspect_ratio == Resize::AspectRatio::kNotLarger);
  }
  return plans;
}

/// Where an output position lies in the input.
double source_position(const Resize& op, const AxisPlan& plan, double position) {
  const auto unscaled = [&](double value) {
    const double exact = value * plan.denominator / plan.numerator;
    // A float32 scale only approximates a third, and its error must not select the pixel before.
    const bool selects_by_scale = op.mode == Resize::Mode::kNearest && plan.denominator == 1;
    return selects_by_scale && exact < 0x1p22 ? static_cast<float>(exact) : exact;
  };
  const auto input = static_cast<double>(plan.input);
  const auto output = static_cast<double>(plan.output);
  switch (op.coordinates) {
    case Coordinates::kHalfPixel:
      return unscaled(position + 0.5) - 0.5;
    case Coordinates::kHalfPixelSymmetric:
      return (input - unscaled(output)) / 2 + unscaled(position + 0.5) - 0.5;
    case Coordinates::kPytorchHalfPixel:
      return plan.output > 1 ? unscaled(position + 0.5) - 0.5 : 0;
    case Coordinates::kAlignCorners:
      return plan.output > 1 ? position * (input - 1) / (output - 1) : 0;
    case Coordinates::kAsymmetric:
      return unscaled(position);
    case Coordinates::kTfHalfPixelForNn:
      return unscaled(position + 0.5);
    case Coordinates::kTfCropAndResize:
      break;
  }
  const double length = (plan.roi_end - plan.roi_begin) * (input - 1);
  return plan.roi_begin * (input - 1) + (plan.output > 1 ? position * length / (output - 1) : length / 2);
}

double round_position(Resize::Nearest mode, double position) {
  if (mode == Resize::Nearest::kRoundPreferFloor) return std::ceil(position - 0.5);
  if (mode == Resize::Nearest::kRoundPreferCeil) return std::floor(position + 0.5);
  return mode == Resize::Nearest::kFloor ? std::floor(position) : std::ceil(position);
}

double filter_weight(const Resize& op, double distance) {
  if (op.mode == Resize::Mode::kLinear) return std::max(1 - distance, 0.0);
  // Keys' cubic, factored so that it is exactly zero at distances 1 and 2.
  const double a = op.cubic_coeff_a;
  if (distance <= 1) return (distance - 1) * ((a + 2) * distance * distance - distance - 1);
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

std::vector<ResizeTap> filter_taps(const Resize& op, const AxisPlan& plan, double centre) {
  // Antialiasing widens the filter by as much as the axis shrinks.
  const double shrink = op.antialias ? std::min(plan.scale(), 1.0) : 1;
  const double radius = (op.mode == Resize::Mode::kLinear ? 1 : 2) / shrink;
  const auto last = static_cast<int64_t>(std::floor(centre + radius));
  std::vector<ResizeTap> taps;
  double total = 0;
  for (auto position = static_cast<int64_t>(std::ceil(centre - radius)); position <= last; ++position) {
    const double weight = filter_weight(op, std::fabs(static_cast<double>(position) - centre) * shrink);
    const int64_t index = std::clamp<int64_t>(position, 0, plan.input - 1);
    if (weight == 0 || (op.exclude_outside && index != position)) continue;
    if (taps.empty() || taps.back().index != index) taps.push_back({index, 0});
    taps.back().weight += weight;
    total += weight;
  }
  for (ResizeTap& tap : taps) {
    tap.weight /= total;
  }
  return taps;
}

std::vector<ResizeTap> taps_at(const Resize& op, const AxisPlan& plan, int64_t position) {
  if (plan.changes_nothing()) return {{position, 1}};
  const double source = source_position(op, plan, static_cast<double>(position));
  const auto last = static_cast<double>(plan.input - 1);
  const bool inside = source >= 0 && source <= last;
  if (op.coordinates == Coordinates::kTfCropAndResize && !inside) return {};
  if (op.mode != Resize::Mode::kNearest) return filter_taps(op, plan, source);
  return {{static_cast<int64_t>(std::clamp(round_position(op.nearest_mode, source), 0.0, last)), 1}};
}

bool only_selects(const Resize& op) {
  return op.mode == Resize::Mode::kNearest && op.coordinates != Coordinates::kTfCropAndResize;
}

/// Copies bytes, and so keeps every bit of every type.
Tensor select_elements(const Tensor& x, const std::vector<ResizeAxis>& taps, const Extents& extents) {
  TensorDraft y(x.dtype(), extents);
  const size_t size = size_of(x.dtype());
  Extents index(extents.size(), 0);
  for (size_t target = 0; target < y.bytes().size(); target += size) {
    int64_t source = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      source = source * x.extents()[axis] + taps[axis][index[axis]].front().index;
    }
    std::copy_n(&x.bytes()[source * size], size, &y.bytes()[target]);
    next_index(index, extents);
  }
  return y.finish();
}

std::vector<double> interpolate_axis(const std::vector<double>& x, const Lanes& lanes, const ResizeAxis& taps,
                                     double extrapolated) {
  std::vector<double> y(lanes.count() * taps.size());
  double* row = y.data();
  for (int64_t outer = 0; outer < lanes.outer; ++outer) {
    for (const std::vector<ResizeTap>& sum : taps) {
      if (sum.empty()) std::fill_n(row, lanes.inner, extrapolated);
      for (const ResizeTap& tap : sum) {
        const double* source = &x[(outer * lanes.length + tap.index) * lanes.inner];
        for (int64_t i = 0; i < lanes.inner; ++i) {
          row[i] += tap.weight * source[i];
        }
      }
      row += lanes.inner;
    }
  }
  return y;
}

std::vector<double> interpolate(const Tensor& x, const std::vector<ResizeAxis>& taps, double extrapolated) {
  std::vector<double> values = x.to_doubles();
  Extents extents = x.extents();
  // Axes that shrink go first, so that no step is larger than both the input and the result.
  for (const bool grows : {false, true}) {
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      if ((std::ssize(taps[axis]) > x.extents()[axis]) != grows) continue;
      values = interpolate_axis(values, Lanes(extents, axis, axis + 1), taps[axis], extrapolated);
      extents[axis] = std::ssize(taps[axis]);
    }
  }
  if (is_float(x.dtype())) return values;
  for (double& value : values) {
    value = std::nearbyint(value);
  }
  return values;
}

/// The length of roi, scales or sizes. An empty list stands for one that is left out.
Dim given_length(const Inference& node, size_t index) {
  if (!node.has(index)) return 0;
  if (!node.input(index).type.shape) return Dim::unknown();
  node.expect_rank(index, 1, 1);
  return node.shape(index)[0];
}

void check_lists(const Resize& op, const Inference& node, int64_t axes) {
  const Dim scales = given_length(node, kScales);
  const Dim sizes = given_length(node, kSizes);
  if ((scales == 0 && sizes == 0) || (differs(scales, 0) && differs(sizes, 0))) {
    fail("Resize needs either scales or sizes, and not both");
  }
  if (scales != 0) node.expect_dtype(kScales, DType::kFloat32);
  if (sizes != 0) node.expect_dtype(kSizes, DType::kInt64);
  Inference::expect_equal(scales + sizes, axes, "the number of scales or sizes and the number of axes");
  if (op.coordinates != Coordinates::kTfCropAndResize) return;
  Inference::expect_equal(given_length(node, kRoi), 2 * axes, "the length of roi and twice the number of axes");
  node.expect_float(kRoi);
}

/// The new sizes of the listed axes.
Shape resized_sizes(const Resize& op, const Inference& node, const std::vector<size_t>& axes) {
  const Shape& x = node.shape(0);
  Shape before;
  for (const size_t axis : axes) {
    before.push_back(x[axis]);
  }
  Shape after = unknown_shape(axes.size());
  if (differs(given_length(node, kScales), 0)) {
    const std::optional<Tensor>& scales = node.input(kScales).constant;
    for (size_t i = 0; scales && i < axes.size(); ++i) {
      after[i] = scaled_size(before[i], scales->values<float>()[i]);
    }
    return after;
  }
  const std::optional<Shape> sizes = differs(given_length(node, kSizes), 0) ? node.dims(kSizes) : std::nullopt;
  if (!sizes) return after;
  for (size_t i = 0; i < axes.size(); ++i) {
    check_size(before[i], (*sizes)[i]);
  }
  if (op.aspect_ratio == Resize::AspectRatio::kStretch) return *sizes;
  if (!is_static(before) || !is_static(*sizes)) return after;

  const Tensor limits = Tensor::list(extents_of(*sizes));
  const Resize listed_only = {.aspect_ratio = op.aspect_ratio};
  const std::vector<AxisPlan> plans = plan_axes(listed_only, extents_of(before), nullptr, nullptr, &limits);
  for (size_t i = 0; i < axes.size(); ++i) {
    after[i] = plans[i].output;
  }
  return after;
}

}  // namespace

void Resize::fields(Fields& field) {
  field("mode", mode, kModeNames);
  if (mode > Mode::kCubic) mode = Mode::kLinear;
  field("coordinate_transformation_mode", coordinates, kCoordinateNames);
  field("nearest_mode", nearest_mode, kNearestNames);
  field("keep_aspect_ratio_policy", aspect_ratio, kAspectRatioNames);
  field("axes", axes);
  field("cubic_coeff_a", cubic_coeff_a);
  field("extrapolation_value", extrapolation_value);
  field("exclude_outside", exclude_outside);
  field("antialias", antialias);
}

Traits Resize::traits() const {
  return {.inputs = {1, 4}, .quant_role = only_selects(*this) ? QuantRole::kTransparent : QuantRole::kFloat};
}

std::vector<size_t> Resize::listed_axes(size_t rank) const {
  return normalize_axes(axes.empty() ? axes_from(0, rank) : axes, rank);
}

void Resize::infer(Inference& node) const {
  if (node.dtype(0) == DType::kBool && mode != Mode::kNearest) fail("bool can be resized only in the mode 'nearest'");
  node.expect_rank(0, 1, kSmallTensor);
  Shape shape = node.shape(0);
  const std::vector<size_t> listed = listed_axes(shape.size());
  check_lists(*this, node, std::ssize(listed));
  const Shape sizes = resized_sizes(*this, node, listed);
  for (size_t i = 0; i < listed.size(); ++i) {
    shape[listed[i]] = sizes[i];
  }
  node.set_shape(std::move(shape));
}

void Resize::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Extents extents = node.output_extents();
  if (count_elements(extents) == 0) return node.set_output(Tensor::zeros(x.dtype(), extents));
  const auto given = [&](size_t index) { return node.has(index) ? &node.input(index) : nullptr; };
  const std::vector<ResizeAxis> all_taps = taps(x.extents(), given(kRoi), given(kScales), given(kSizes));
  if (only_selects(*this)) return node.set_output(select_elements(x, all_taps, extents));
  node.set_doubles(interpolate(x, all_taps, extrapolation_value));
}

bool Resize::relayout(Relayout& layout) {
  layout.transpose_input(0);
  const size_t index = layout.has(kSizes) ? kSizes : kScales;
  const Tensor* list = layout.constant(index);
  const bool has_full_list = list != nullptr && list->count() == std::ssize(layout.permutation);
  if (axes.empty() && has_full_list && coordinates != Coordinates::kTfCropAndResize) {
    layout.replace_input(index, index == kSizes ? Tensor::list(permute(list->to_integers(), layout.permutation))
                                                : Tensor::list(permute(list->to_floats(), layout.permutation)));
    return true;
  }
  std::vector<int64_t> moved;
  for (const size_t axis : listed_axes(layout.rank())) {
    moved.push_back(layout.moved_axis(static_cast<int64_t>(axis)));
  }
  axes = moved.size() == layout.rank() && is_identity(moved) ? std::vector<int64_t>() : moved;
  return true;
}

std::vector<ResizeAxis> Resize::taps(const Extents& extents, const Tensor* roi, const Tensor* scales,
                                     const Tensor* sizes) const {
  std::vector<ResizeAxis> all_taps;
  for (const AxisPlan& plan : plan_axes(*this, extents, roi, scales, sizes)) {
    ResizeAxis& axis = all_taps.emplace_back(plan.output);
    for (int64_t position = 0; position < plan.output; ++position) {
      axis[position] = taps_at(*this, plan, position);
    }
  }
  return all_taps;
}

}  // namespace edgewise::ops
