// The outputs of a ConvTranspose that lie a stride apart use the same taps. Each such phase is a plain convolution, so
// one Conv computes them all as channels, and a DepthToSpace interleaves them.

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
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"
#include "targets/common/respelling.hpp"

namespace edgewise {
namespace {

/// One spatial axis.
struct Phases {
  int64_t taps;        // of one phase
  int64_t pad_end;     // of the convolution, whose leading pad is `taps - 1`
  int64_t crop_begin;  // of the interleaved result
  int64_t crop_end;
};

std::optional<std::array<Phases, 2>> phases_of(const Node& node, const ops::ConvTranspose& conv,
                                               const Extents& kernel) {
  // Unless the output's shape is given, the padding is the same for any input that is large enough.
  constexpr int64_t kAnySize = 1 << 20;
  const std::span<const Dim> sizes = std::span(*node.input(0)->shape()).subspan(2);
  if (!conv.output_shape.empty() && !is_static(sizes)) return std::nullopt;
  const auto size_of = [&](size_t axis) { return sizes[axis].is_static() ? sizes[axis].value() : kAnySize; };
  const std::vector<ops::WindowAxis> axes = conv.resolve(Extents{size_of(0), size_of(1)}, kernel);

  std::array<Phases, 2> phases = {};
  for (const size_t index : {0, 1}) {
    const ops::WindowAxis& axis = axes[index];
    // With a stride beyond the kernel most phases would be all zeros.
    const bool fits = axis.stride == axes[0].stride && axis.stride <= axis.kernel && axis.dilation == 1;
    if (!fits || axis.pad_begin < 0) return std::nullopt;
    const int64_t taps = ceil_divide(axis.kernel, axis.stride);
    const int64_t end = axis.pad_begin + axis.input;
    const int64_t blocks = std::max(ceil_divide(end, axis.stride), axis.output);
    phases[index] = {taps, blocks - axis.output, axis.pad_begin, blocks * axis.stride - end};
  }
  return phases;
}

/// From [C, M, y, x] to a filter of C channels for each [phase y, phase x, M], the order that DepthToSpace reads.
Tensor phase_filters(const Tensor& weights, int64_t stride, int64_t down, int64_t across) {
  const Extents& extents = weights.extents();
  const Extents pads = {0, 0, 0, 0, 0, 0, down * stride - extents[2], across * stride - extents[3]};
  const Tensor padded = evaluate(ops::Pad{}, {weights, Tensor::list(pads)});
  const Extents steps = strides_of(padded.extents());
  // A convolution meets the taps in the opposite order.
  const StridedView view{{stride, stride, extents[1], extents[0], down, across},
                         {steps[2], 1, steps[1], steps[0], -stride * steps[2], -stride},
                         (down - 1) * stride * steps[2] + (across - 1) * stride};
  return materialize(padded, view).reshaped({stride * stride * extents[1], extents[0], down, across});
}

/// One number for each output channel, or one for all, repeated for every phase.
Tensor for_each_phase(const Tensor& values, int64_t channels, int64_t stride) {
  return broadcast_to(values.reshaped({values.count()}), {stride * stride, channels})
      .reshaped({stride * stride * channels});
}

/// Whether a DequantizeLinear has one scale, or one for each output channel, and no zero point but zero.
bool keeps_codes(const Node& dequantize) {
  const Tensor* zero_points = dequantize.constant_input(2);
  const ops::Dequantize& op = *dequantize.as<ops::Dequantize>();
  const bool goes_by_output = dequantize.constant_input(1)->count() == 1 || normalize_axis(op.axis, 4) == 1;
  return goes_by_output && op.block_size == 0 && (zero_points == nullptr || rules::is_all(*zero_points, 0));
}

Value* add_filters(const Value& weights, const Tensor& content, int64_t stride, const std::array<Phases, 2>& phases,
                   Patch& patch) {
  const auto filters_of = [&](const Tensor& tensor) {
    return patch.constant(phase_filters(tensor, stride, phases[0].taps, phases[1].taps), weights.name());
  };
  const Node* source = produced_by<ops::Dequantize>(&weights);
  if (source == nullptr || !keeps_codes(*source)) return filters_of(content);
  ops::Dequantize dequantize = *source->as<ops::Dequantize>();
  dequantize.axis = 0;
  const Tensor scales = for_each_phase(*source->constant_input(1), content.extents()[1], stride);
  return patch.add(dequantize, {filters_of(*source->constant_input(0)), patch.constant(scales)});
}

Value* add_crop(Value* value, const std::array<Phases, 2>& phases, Patch& patch) {
  const auto end_of = [](const Phases& axis) {
    return axis.crop_end > 0 ? -axis.crop_end : std::numeric_limits<int64_t>::max();
  };
  const auto is_whole = [](const Phases& axis) { return axis.crop_begin == 0 && axis.crop_end == 0; };
  if (is_whole(phases[0]) && is_whole(phases[1])) return value;
  const auto pair = [&](int64_t first, int64_t second) {
    return patch.constant(Tensor::list<int64_t>({first, second}));
  };
  return patch.add(ops::Slice{}, {value, pair(phases[0].crop_begin, phases[1].crop_begin),
                                  pair(end_of(phases[0]), end_of(phases[1])), pair(2, 3)});
}

Outcome transposed_conv_to_conv(const Node& node, Patch& patch) {
  const auto* conv = node.as<ops::ConvTranspose>();
  if (conv == nullptr || conv->group != 1 || node.input(0)->shape() == nullptr) return Outcome::no_match();
  const std::optional<Tensor> weights = constant_content(node.input(1));
  const std::optional<Tensor> bias = node.input(2) != nullptr ? constant_content(node.input(2)) : std::nullopt;
  if (!weights || weights->rank() != 4 || (node.input(2) != nullptr && !bias)) return Outcome::no_match();
  const Extents& extents = weights->extents();
  const std::optional<std::array<Phases, 2>> found = phases_of(node, *conv, {extents[2], extents[3]});
  if (!found) return Outcome::no_match();

  const std::array<Phases, 2>& phases = *found;
  const int64_t stride = conv->window.stride(0);
  std::vector<Value*> inputs = {node.input(0), add_filters(*node.input(1), *weights, stride, phases, patch)};
  if (bias) inputs.push_back(patch.constant(for_each_phase(*bias, extents[1], stride), node.input(2)->name()));
  const ops::Window window{.pads = {phases[0].taps - 1, phases[1].taps - 1, phases[0].pad_end, phases[1].pad_end}};
  Value* result = patch.add(ops::Conv{window}, inputs);
  if (stride > 1) result = patch.add(ops::DepthToSpace{stride}, {result});
  return rules::replace_by(node, add_crop(result, phases, patch), patch);
}

}  // namespace

Rule transposed_conv_rule() { return {"transposed-conv-to-conv", Exactness::kReassociating, transposed_conv_to_conv}; }

}  // namespace edgewise
