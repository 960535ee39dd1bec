#include "ops/nn/pool.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/steering.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/relayout.hpp"
#include "ops/work.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

/// What one window covers of one channel.
struct Footprint {
  std::vector<int64_t> offsets = {0};  // of the taps inside the input
  double padded_count = 1;             // with those in the declared padding, but not those that ceil_mode adds
};

Footprint footprint_of(std::span<const WindowAxis> axes, const Extents& window) {
  Footprint footprint;
  for (size_t i = 0; i < axes.size(); ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t start = window[i] * axis.stride - axis.pad_begin;
    const auto taps_before = [&](int64_t position) {
      return std::clamp<int64_t>(ceil_divide(position - start, axis.dilation), 0, axis.kernel);
    };
    const int64_t first = taps_before(0);
    const int64_t end = taps_before(axis.input);
    std::vector<int64_t> offsets;
    for (const int64_t outer : footprint.offsets) {
      for (int64_t tap = first; tap < end; ++tap) {
        offsets.push_back(outer * axis.input + start + tap * axis.dilation);
      }
    }
    footprint.offsets = std::move(offsets);
    footprint.padded_count *= static_cast<double>(taps_before(axis.input + axis.pad_end));
  }
  return footprint;
}

double average(const double* channel, const Footprint& footprint, bool count_include_pad) {
  if (footprint.offsets.empty()) return 0;  // a dilated window can step over the whole input
  double sum = 0;
  for (const int64_t offset : footprint.offsets) {
    sum += channel[offset];
  }
  return sum / (count_include_pad ? footprint.padded_count : static_cast<double>(footprint.offsets.size()));
}

/// The offset of the first of the largest elements, NaN above all. The footprint is not empty.
int64_t find_largest(const double* channel, const Footprint& footprint) {
  int64_t best = footprint.offsets.front();
  for (const int64_t offset : footprint.offsets) {
    if (std::isnan(channel[offset])) return offset;
    if (channel[offset] > channel[best]) best = offset;
  }
  return best;
}

int64_t column_major(int64_t offset, std::span<const WindowAxis> axes) {
  int64_t result = 0;
  for (size_t i = axes.size(); i-- > 0;) {
    result = result * axes[i].input + offset % axes[i].input;
    offset /= axes[i].input;
  }
  return result;
}

struct Pooled {
  std::vector<double> values;
  std::vector<int64_t> indices;
};

Pooled pool_channels_first(const Pool& op, const Tensor& x, const Extents& y_extents) {
  const int64_t count = count_elements(y_extents);
  Pooled y = {std::vector<double>(count, -std::numeric_limits<double>::infinity()), std::vector<int64_t>(count, -1)};
  if (count == 0) return y;

  const std::vector<WindowAxis> axes = op.counted_window().resolve(spatial(x.extents()), op.window.kernel_shape);
  const std::vector<double> values = x.to_doubles();
  const int64_t x_size = count_elements(spatial(x.extents()));
  const int64_t y_size = count_elements(spatial(y_extents));
  Extents window(axes.size(), 0);
  for (int64_t position = 0; position < y_size; ++position) {
    const Footprint footprint = footprint_of(axes, window);
    for (int64_t channel = 0; channel < count / y_size; ++channel) {
      const double* source = values.data() + channel * x_size;
      const int64_t target = channel * y_size + position;
      if (op.kind == PoolKind::kAverage) {
        y.values[target] = average(source, footprint, op.count_include_pad);
      } else if (!footprint.offsets.empty()) {
        const int64_t best = find_largest(source, footprint);
        y.values[target] = source[best];
        y.indices[target] = channel * x_size + (op.storage_order == 0 ? best : column_major(best, axes));
      }
    }
    next_index(window, spatial(y_extents));
  }
  return y;
}

void check_dtype(const Inference& node, PoolKind kind) {
  const bool is_code = node.dtype(0) == DType::kInt8 || node.dtype(0) == DType::kUint8;
  if (kind == PoolKind::kAverage || !is_code) node.expect_float(0);
}

/// Neither the largest nor the average of no elements means anything.
void check_not_empty(const Shape& x) {
  for (const Dim& size : spatial(x)) {
    if (size == 0) fail("there is nothing to pool in an input of the shape {}", format_shape(x));
  }
}

void check_padding(const Window& window) {
  for (size_t axis = 0; axis < window.kernel_shape.size(); ++axis) {
    const int64_t padding = std::max(window.declared_pad_begin(axis), window.declared_pad_end(axis));
    const int64_t reach = window.reach(axis, window.kernel_shape[axis]);
    if (padding >= reach) fail("the padding {} must be smaller than the window, which has size {}", padding, reach);
  }
}

/// Whether the divisor of an average depends on what becomes of the part of a window beyond the padding.
bool overhang_matters(const Pool& op) { return op.count_include_pad && op.window.ceil_mode; }

QuantRole role_of(PoolKind kind) { return kind == PoolKind::kMax ? QuantRole::kTransparent : QuantRole::kFloat; }

Reduce reduction_of(PoolKind kind) {
  return {.kind = kind == PoolKind::kMax ? Reduce::Kind::kMax : Reduce::Kind::kMean};
}

Tensor spatial_axes(size_t rank) { return Tensor::list(axes_from(2, rank)); }

}  // namespace

std::string_view Pool::name() const { return kind == PoolKind::kMax ? "MaxPool" : "AveragePool"; }

void Pool::fields(Fields& field) {
  window.fields(field);
  if (kind == PoolKind::kAverage) field("count_include_pad", count_include_pad);
  if (kind == PoolKind::kAverage) field("count_overhang", count_overhang);
  if (kind == PoolKind::kMax) field("storage_order", storage_order);
  field("channels_last", channels_last);
}

Traits Pool::traits() const { return {.outputs = {1, kind == PoolKind::kMax ? 2U : 1U}, .quant_role = role_of(kind)}; }

void Pool::infer(Inference& node) const {
  check_dtype(node, kind);
  if (storage_order != 0 && storage_order != 1) fail("'storage_order' must be 0 or 1, but is {}", storage_order);
  if (node.output_count() > 1) {
    if (channels_last) fail("a pool with its channels last cannot give indices");
    node.set_dtype(DType::kInt64, 1);
  }
  if (!node.input(0).type.shape) window.validate(window.kernel_shape);
  node.expect_rank(0, 3, kAnyNumber);
  const Permutation to_last = channels_to_last(node.rank(0));
  const Shape x = channels_last ? permute(node.shape(0), inverse(to_last)) : node.shape(0);
  check_not_empty(x);
  Shape y = window.output_sizes(spatial(x), window.kernel_shape);
  check_padding(window);
  y.insert(y.begin(), {x[0], x[1]});
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_shape(channels_last ? permute(y, to_last) : y, i);
  }
}

int64_t Pool::work(const Inference& node) const {
  const int64_t input = count_elements(extents_of(node.shape(0)));
  return work_of_outputs(node, std::min(count_elements(window.kernel_shape), input));
}

void Pool::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  if (channels_last) {
    Pool plain = *this;
    plain.channels_last = false;
    const Permutation to_last = channels_to_last(x.rank());
    return node.set_output(transposed(evaluate(plain, {transposed(x, inverse(to_last))}), to_last));
  }
  const Pooled y = pool_channels_first(*this, x, node.output_extents());
  node.set_doubles(y.values);
  if (node.output_count() > 1) node.set_integers(y.indices, 1);
}

void Pool::read(NodeReader& node) {
  if (channels_last) fail("{} has no attribute 'channels_last'", node.op_type);
  count_overhang = node.opset < 19 && overhang_matters(*this);
}

void Pool::write(NodeWriter& node) const {
  window.write(node);
  if (channels_last) return node.require_opset(NodeWriter::kNoOpset);
  drop_idle_attributes(window, node);
  node.remove("count_overhang");
  if (overhang_matters(*this) && node.has_attribute("ceil_mode")) {
    if (!count_overhang) node.require_opset(19);
    if (count_overhang && node.opset >= 19) node.require_opset(NodeWriter::kNoOpset);
  }
  bfloat16_needs(node, 22);
  node.attribute_needs("dilations", kind == PoolKind::kMax ? 10 : 19);
  node.attribute_needs("ceil_mode", 10);
  node.attribute_needs("count_include_pad", 7);
  node.attribute_needs("storage_order", 8);
  if (node.output_count > 1) node.require_opset(8);
  if (is_integer(node.inputs[0].operand->dtype())) node.require_opset(12);
}

bool Pool::relayout(Relayout& layout) {
  const Permutation to_last = channels_to_last(layout.rank());
  if (layout.permutation != (channels_last ? inverse(to_last) : to_last)) return false;
  channels_last = !channels_last;
  layout.transpose_input(0);
  return true;
}

// Says `ceil_mode` with padding, which means the same in every opset.
std::vector<Operand*> Pool::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (!window.ceil_mode || channels_last) return {};
  Pool plain = {kind, window.without_ceil_mode(), count_include_pad, storage_order};
  Term x(builder, inputs[0]);
  if (count_include_pad && !window.pads_to_same()) {
    // The padding that counts becomes part of the input. Since opset 19, ONNX Runtime miscounts any that is uneven.
    const Window counted = counted_window();
    const size_t axes = window.kernel_shape.size();
    std::vector<int64_t> pads(2 * (axes + 2), 0);
    for (size_t axis = 0; axis < axes; ++axis) {
      pads[2 + axis] = counted.declared_pad_begin(axis);
      pads[axes + 4 + axis] = counted.declared_pad_end(axis);
      plain.window.pads[axis] = 0;
      plain.window.pads[axes + axis] -= counted.declared_pad_end(axis);
    }
    plain.count_include_pad = false;
    if (std::count(pads.begin(), pads.end(), 0) != std::ssize(pads)) x = x.apply(Pad{}, {x.list(pads)});
  }
  if (kind == PoolKind::kAverage) return {x.apply(plain)};
  // The indices come from a node of their own, which is dropped unless they are read.
  return {x.apply(plain), builder.build_all(plain, {x}, 2).back()};
}

std::string_view GlobalPool::name() const { return kind == PoolKind::kMax ? "GlobalMaxPool" : "GlobalAveragePool"; }

Traits GlobalPool::traits() const { return {.quant_role = role_of(kind)}; }

void GlobalPool::infer(Inference& node) const {
  check_dtype(node, kind);
  node.expect_rank(0, 3, kAnyNumber);
  Shape shape = node.shape(0);
  check_not_empty(shape);
  std::fill(shape.begin() + 2, shape.end(), 1);
  node.set_shape(std::move(shape));
}

void GlobalPool::eval(Evaluation& node) const {
  node.set_output(evaluate(reduction_of(kind), {node.input(0), spatial_axes(node.input(0).rank())}));
}

void GlobalPool::write(NodeWriter& node) {
  bfloat16_needs(node, 22);
  // ONNX has codes only in the reduction that this expands to.
  if (is_integer(node.inputs[0].operand->dtype())) node.require_opset(NodeWriter::kNoOpset);
}

std::vector<Operand*> GlobalPool::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Shape* shape = inputs[0]->shape();
  if (shape == nullptr) return {};
  return {builder.build(reduction_of(kind), {inputs[0], builder.constant(spatial_axes(shape->size()))})};
}

}  // namespace edgewise::ops
