// The outputs of a ConvTranspose that lie a stride apart use the same taps. Each such phase is a plain convolution, so
// one Conv computes them all as channels, which are then interleaved.

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/depth_to_space.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/slice.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/quantization/linear.hpp"
#include "ops/term.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"
#include "targets/common/respelling.hpp"

namespace edgewise {
namespace {

/// One spatial axis.
struct PhaseAxis {
  int64_t stride;  // which is the number of phases
  int64_t taps;    // of one phase
  int64_t dilation;
  int64_t pad_end;     // of the convolution, which in front is padded by all its taps but one
  int64_t crop_begin;  // of the interleaved result
  int64_t crop_end;
};

/// The channels of the convolution are [group][filter][phase], or [phase][filter] where `leads` says so.
struct Phases {
  std::vector<PhaseAxis> axes;
  int64_t groups;
  int64_t filters;  // of one group
  int64_t count = 1;

  /// Whether they are the blocks of a DepthToSpace.
  bool are_square() const { return axes.size() == 2 && axes[0].stride == axes[1].stride; }

  /// With channels last, a DepthToSpace then copies whole pixels.
  bool leads() const { return are_square() && groups == 1; }

  int64_t channels() const { return groups * filters * count; }
};

std::optional<Phases> phases_of(const Node& node, const ops::ConvTranspose& conv, const Extents& weights) {
  // Unless the output's shape is given, the padding is the same for any input that is large enough.
  constexpr int64_t kAnySize = 1 << 20;
  Extents sizes;
  for (const Dim& size : ops::spatial(*node.input(0)->shape())) {
    if (!size.is_static() && !conv.output_shape.empty()) return std::nullopt;
    sizes.push_back(size.is_static() ? size.value() : kAnySize);
  }

  Phases phases{.groups = conv.group, .filters = weights[1]};
  for (const ops::WindowAxis& axis : conv.resolve(sizes, ops::spatial(weights))) {
    // With a stride beyond the kernel some phases would be all zeros, and with a dilation each would have its own
    // shift.
    const bool fits = axis.stride == 1 || (axis.stride <= axis.kernel && axis.dilation == 1);
    if (!fits || axis.pad_begin < 0 || axis.output == 0) return std::nullopt;
    const int64_t end = axis.pad_begin + axis.input;
    const int64_t blocks = std::max(ceil_divide(end, axis.stride), axis.output);
    phases.axes.push_back({axis.stride, ceil_divide(axis.kernel, axis.stride), axis.dilation, blocks - axis.output,
                           axis.pad_begin, blocks * axis.stride - end});
    const PhaseAxis& added = phases.axes.back();
    if (std::max((added.taps - 1) * added.dilation, added.pad_end) > INT32_MAX) return std::nullopt;
    phases.count *= axis.stride;
  }
  // Groups of one input channel and several phases would leave most of each vector idle.
  if (conv.group > 1 && conv.group == weights[0] && phases.count > 1) return std::nullopt;
  return phases;
}

/// From [C, M / group, ...] to a filter for each channel of the convolution.
Tensor phase_filters(const Tensor& weights, const Phases& phases) {
  const size_t rank = weights.rank();
  const int64_t depth = weights.extents()[0] / phases.groups;
  Extents pads(2 * rank, 0);
  Extents filter_extents = {phases.channels(), depth};
  for (size_t axis = 2; axis < rank; ++axis) {
    const PhaseAxis& along = phases.axes[axis - 2];
    pads[rank + axis] = along.taps * along.stride - weights.extents()[axis];
    filter_extents.push_back(along.taps);
  }
  const Tensor padded = evaluate(ops::Pad{}, {weights, Tensor::list(pads)});
  const Extents steps = strides_of(padded.extents());

  StridedView view{{phases.groups}, {depth * steps[0]}};
  const auto add_axis = [&](int64_t extent, int64_t stride) {
    view.extents.push_back(extent);
    view.strides.push_back(stride);
  };
  if (!phases.leads()) add_axis(phases.filters, steps[1]);
  for (size_t axis = 2; axis < rank; ++axis) {
    add_axis(phases.axes[axis - 2].stride, steps[axis]);
  }
  if (phases.leads()) add_axis(phases.filters, steps[1]);
  add_axis(depth, steps[0]);
  // A convolution meets the taps in the opposite order.
  for (size_t axis = 2; axis < rank; ++axis) {
    const PhaseAxis& along = phases.axes[axis - 2];
    add_axis(along.taps, -along.stride * steps[axis]);
    view.offset += (along.taps - 1) * along.stride * steps[axis];
  }
  return materialize(padded, view).reshaped(filter_extents);
}

/// One number for each output channel, for each filter of a group, or for all, repeated for every phase.
Tensor for_each_phase(const Tensor& values, const Phases& phases) {
  const int64_t filters = std::min(values.count(), phases.filters);
  const Tensor by_group = values.reshaped({values.count() / filters, filters, 1});
  const Tensor repeated = broadcast_to(by_group, {phases.groups, phases.filters, phases.count});
  return (phases.leads() ? transposed(repeated, {0, 2, 1}) : repeated).reshaped({phases.channels()});
}

/// Whether a DequantizeLinear has one scale, or one for each filter, and no zero point but zero.
bool keeps_codes(const Node& dequantize) {
  const Tensor* zero_points = dequantize.constant_input(2);
  const ops::Dequantize& op = *dequantize.as<ops::Dequantize>();
  const bool goes_by_output =
      dequantize.constant_input(1)->count() == 1 || normalize_axis(op.axis, dequantize.constant_input(0)->rank()) == 1;
  return goes_by_output && op.block_size == 0 && (zero_points == nullptr || rules::is_all(*zero_points, 0));
}

Value* add_filters(const Value& weights, const Tensor& content, const Phases& phases, Patch& patch) {
  const auto filters_of = [&](const Tensor& tensor) {
    return patch.constant(phase_filters(tensor, phases), weights.name());
  };
  const Node* source = produced_by<ops::Dequantize>(&weights);
  if (source == nullptr || !keeps_codes(*source)) return filters_of(content);
  ops::Dequantize dequantize = *source->as<ops::Dequantize>();
  dequantize.axis = 0;
  const Tensor scales = for_each_phase(*source->constant_input(1), phases);
  return patch.add(dequantize, {filters_of(*source->constant_input(0)), patch.constant(scales)});
}

ops::Conv phase_conv(const Phases& phases) {
  const size_t count = phases.axes.size();
  ops::Window window{.pads = Extents(2 * count)};
  for (size_t index = 0; index < count; ++index) {
    const PhaseAxis& axis = phases.axes[index];
    window.pads[index] = (axis.taps - 1) * axis.dilation;
    window.pads[count + index] = axis.pad_end;
    if (axis.dilation == 1) continue;
    window.dilations.resize(count, 1);
    window.dilations[index] = axis.dilation;
  }
  return {window, phases.groups};
}

/// From [N, M * phases, blocks...] to [N, M, blocks * stride...].
ops::Term interleaved(const ops::Term& blocks, const Phases& phases) {
  using Mode = ops::DepthToSpace::Mode;
  if (phases.count == 1) return blocks;
  if (phases.are_square()) {
    return blocks.apply(ops::DepthToSpace{phases.axes[0].stride, phases.leads() ? Mode::kDcr : Mode::kCrd});
  }
  const int64_t count = std::ssize(phases.axes);
  const Extents leading = {0, phases.groups * phases.filters};
  Extents strides;
  Permutation order = {0, 1};
  for (int64_t axis = 0; axis < count; ++axis) {
    strides.push_back(phases.axes[axis].stride);
    order.insert(order.end(), {2 + count + axis, 2 + axis});
  }
  const ops::Term sizes = blocks.sizes().slice(0, 2, 2 + count);
  const ops::Term apart = blocks.reshape(ops::concat({blocks.list(leading), blocks.list(strides), sizes}, 0));
  return apart.transpose(order).reshape(ops::concat({blocks.list(leading), sizes * blocks.list(strides)}, 0));
}

ops::Term cropped(const ops::Term& result, const Phases& phases) {
  Extents begins;
  Extents ends;
  Extents axes;
  for (int64_t index = 0; index < std::ssize(phases.axes); ++index) {
    const PhaseAxis& axis = phases.axes[index];
    if (axis.crop_begin == 0 && axis.crop_end == 0) continue;
    begins.push_back(axis.crop_begin);
    ends.push_back(axis.crop_end > 0 ? -axis.crop_end : std::numeric_limits<int64_t>::max());
    axes.push_back(2 + index);
  }
  if (axes.empty()) return result;
  return result.apply(ops::Slice{}, {result.list(begins), result.list(ends), result.list(axes)});
}

Outcome transposed_conv_to_conv(const Node& node, Patch& patch) {
  const auto* conv = node.as<ops::ConvTranspose>();
  if (conv == nullptr || node.input(0)->shape() == nullptr) return Outcome::no_match();
  const std::optional<Tensor> weights = constant_content(node.input(1));
  const std::optional<Tensor> bias = node.input(2) != nullptr ? constant_content(node.input(2)) : std::nullopt;
  if (!weights || weights->count() == 0 || (node.input(2) != nullptr && !bias)) return Outcome::no_match();
  const std::optional<Phases> phases = phases_of(node, *conv, weights->extents());
  if (!phases) return Outcome::no_match();

  std::vector<Value*> inputs = {node.input(0), add_filters(*node.input(1), *weights, *phases, patch)};
  if (bias) inputs.push_back(patch.constant(for_each_phase(*bias, *phases), node.input(2)->name()));
  const ops::Term blocks(patch, patch.add(phase_conv(*phases), inputs));
  Operand* result = cropped(interleaved(blocks, *phases), *phases);
  return rules::replace_by(node, static_cast<Value*>(result), patch);
}

}  // namespace

Rule transposed_conv_rule() { return {"transposed-conv-to-conv", Exactness::kReassociating, transposed_conv_to_conv}; }

}  // namespace edgewise
