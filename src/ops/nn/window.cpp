#include "ops/nn/window.hpp"

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/exchange.hpp"

namespace edgewise::ops {
namespace {

constexpr std::array<std::string_view, 4> kAutoPadNames = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"};

/// With this bound, the product of two attributes cannot overflow.
constexpr int64_t kLargestAttribute = std::numeric_limits<int32_t>::max();

Dim output_size(const Window& window, size_t axis, const Dim& input, int64_t kernel) {
  const int64_t stride = window.stride(axis);
  if (window.pads_to_same()) return ceil_div(input, stride);

  const int64_t reach = window.reach(axis, kernel);
  const int64_t pad_begin = window.declared_pad_begin(axis);
  const int64_t pad_end = window.declared_pad_end(axis);
  const Dim room = input + pad_begin + pad_end - reach;
  Dim size = (window.ceil_mode ? ceil_div(room, stride) : floor_div(room, stride)) + 1;
  if (window.ceil_mode && pad_end + stride > reach) {
    // Rounding up must not add a window that starts past the input.
    size = min(size, ceil_div(input + pad_begin, stride));
  }
  if (size.is_static() && size.value() < 1) {
    fail("a window of size {} does not fit spatial axis {}, which has size {} and padding {} + {}", reach, axis,
         input.to_string(), pad_begin, pad_end);
  }
  return size;
}

int64_t tap_offset(std::span<const WindowAxis> axes, const Extents& window, const Extents& tap) {
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t position = window[i] * axes[i].stride - axes[i].pad_begin + tap[i] * axes[i].dilation;
    if (position < 0 || position >= axes[i].input) return -1;
    offset = offset * axes[i].input + position;
  }
  return offset;
}

/// Whether rounding up may add a window, which reaches past the padding, to an input of this shape.
bool may_overhang(const Window& window, const Shape* x) {
  if (!window.ceil_mode || window.pads_to_same()) return false;
  if (x == nullptr || x->size() < 3 || !is_static(spatial(*x))) return true;
  for (const WindowAxis& axis : window.resolve(extents_of(spatial(*x)), window.kernel_shape)) {
    const int64_t last_tap = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation;
    if (last_tap >= axis.pad_begin + axis.input + axis.pad_end) return true;
  }
  return false;
}

}  // namespace

void check_window_list(std::string_view name, std::span<const int64_t> values, size_t length, int64_t least) {
  if (!values.empty() && values.size() != length) {
    fail("'{}' must have {} values for this input, but has {}", name, length, values.size());
  }
  for (const int64_t value : values) {
    if (value < least || value > kLargestAttribute) {
      fail("'{}' holds {}, but its values must be from {} to {}", name, value, least, kLargestAttribute);
    }
  }
}

void Window::fields(Fields& field) {
  field("kernel_shape", kernel_shape);
  field("strides", strides);
  field("dilations", dilations);
  field("pads", pads);
  field("auto_pad", auto_pad, kAutoPadNames);
  field("ceil_mode", ceil_mode);
}

int64_t Window::declared_pad_begin(size_t axis) const {
  return pads.empty() || auto_pad != AutoPad::kNotSet ? 0 : pads[axis];
}

int64_t Window::declared_pad_end(size_t axis) const { return declared_pad_begin(pads.size() / 2 + axis); }

void Window::validate(std::span<const int64_t> kernel) const {
  check_window_list("kernel_shape", kernel, kernel.size(), 1);
  check_window_list("strides", strides, kernel.size(), 1);
  check_window_list("dilations", dilations, kernel.size(), 1);
  check_window_list("pads", pads, 2 * kernel.size(), 0);
}

std::optional<Extents> Window::kernel_of(const Shape& weights) const {
  const std::span<const Dim> sizes = spatial(weights);
  if (kernel_shape.empty()) return is_static(sizes) ? std::optional(extents_of(sizes)) : std::nullopt;
  const auto agree = [](const Dim& size, int64_t declared) { return !differs(size, declared); };
  if (!std::equal(sizes.begin(), sizes.end(), kernel_shape.begin(), kernel_shape.end(), agree)) {
    fail("'kernel_shape' is {}, but the weights have the shape {}", format_extents(kernel_shape),
         format_shape(weights));
  }
  return kernel_shape;
}

Shape Window::output_sizes(std::span<const Dim> input, std::span<const int64_t> kernel) const {
  if (kernel.size() != input.size()) {
    fail("the input has {} spatial axes, but 'kernel_shape' has {}", input.size(), kernel.size());
  }
  validate(kernel);
  Shape sizes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    sizes.push_back(output_size(*this, axis, input[axis], kernel[axis]));
  }
  return sizes;
}

std::vector<WindowAxis> Window::resolve(std::span<const int64_t> input, std::span<const int64_t> kernel) const {
  const Extents output = extents_of(output_sizes(shape_of(input), kernel));
  std::vector<WindowAxis> axes;
  for (size_t i = 0; i < input.size(); ++i) {
    WindowAxis axis = {input[i],           output[i], kernel[i], stride(i), dilation(i), declared_pad_begin(i),
                       declared_pad_end(i)};
    if (pads_to_same()) {
      const int64_t covered = checked_add((axis.output - 1) * axis.stride, reach(i, axis.kernel));
      const int64_t padding = std::max<int64_t>(covered - axis.input, 0);
      axis.pad_begin = auto_pad == AutoPad::kSameUpper ? padding / 2 : padding - padding / 2;
      axis.pad_end = padding - axis.pad_begin;
    }
    axes.push_back(axis);
  }
  return axes;
}

Window Window::without_ceil_mode() const {
  Window padded = *this;
  padded.ceil_mode = false;
  if (!ceil_mode || pads_to_same()) return padded;
  validate(kernel_shape);  // a node whose input has no type is never inferred
  const size_t axes = kernel_shape.size();
  padded.auto_pad = AutoPad::kNotSet;
  padded.pads.resize(2 * axes);
  for (size_t axis = 0; axis < axes; ++axis) {
    padded.pads[axis] = declared_pad_begin(axis);
    // The bound keeps a window from starting past the input.
    padded.pads[axes + axis] = std::min(declared_pad_end(axis) + stride(axis), reach(axis, kernel_shape[axis])) - 1;
  }
  return padded;
}

void Window::write(NodeWriter& node) const {
  if (auto_pad != AutoPad::kNotSet) node.remove("pads");
  // ONNX lets a convolution leave its kernel out, but many readers do not.
  const Shape* weights = node.has(1) ? node.inputs[1].operand->shape() : nullptr;
  if (weights == nullptr || weights->size() < 3) return;
  if (const std::optional<Extents> kernel = kernel_of(*weights)) node.set("kernel_shape", *kernel);
}

void drop_idle_attributes(const Window& window, NodeWriter& node) {
  // Before opset 22, ONNX's shape inference counts a last window that starts in the padding, and no runtime does.
  if (!may_overhang(window, node.inputs[0].operand->shape())) node.remove("ceil_mode");
  if (std::all_of(window.dilations.begin(), window.dilations.end(), [](int64_t step) { return step == 1; })) {
    node.remove("dilations");
  }
}

std::vector<int64_t> tap_offsets(std::span<const WindowAxis> axes, int64_t first, int64_t count) {
  Extents kernel(axes.size());
  Extents output(axes.size());
  Extents first_window(axes.size());
  for (size_t i = axes.size(); i-- > 0;) {
    kernel[i] = axes[i].kernel;
    output[i] = axes[i].output;
    first_window[i] = first % output[i];
    first /= output[i];
  }
  std::vector<int64_t> offsets;
  Extents tap(axes.size(), 0);
  do {
    Extents window = first_window;
    for (int64_t i = 0; i < count; ++i) {
      offsets.push_back(tap_offset(axes, window, tap));
      next_index(window, output);
    }
  } while (next_index(tap, kernel));
  return offsets;
}

}  // namespace edgewise::ops
