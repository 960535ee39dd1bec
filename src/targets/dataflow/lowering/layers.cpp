#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/layers/layer.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/qdq.hpp"
#include "rewrite/match.hpp"
#include "targets/dataflow/lowering/nodes.hpp"
#include "targets/dataflow/lowering/views.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

Signal broadcast_signal(const Signal& signal, const Extents& extents) {
  return signal.seen_as(broadcast_view(signal.operand.view, extents));
}

/// A constant input that goes by the last axis alone.
std::optional<Reals> by_channel(const Node& node, size_t index, double absent) {
  if (node.input(index) == nullptr) return Reals{absent};
  const Tensor* constant = node.constant_input(index);
  if (constant == nullptr || (constant->rank() > 0 && constant->count() != constant->extents().back())) {
    return std::nullopt;
  }
  const Reals numbers = constant->to_doubles();
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }) ? std::optional(numbers)
                                                                                           : std::nullopt;
}

Reals stored_by_channel(const Node& node, size_t index, double absent) {
  const std::optional<Reals> numbers = by_channel(node, index, absent);
  if (!numbers) fail("its scales or zero points are computed, or not finite");
  return *numbers;
}

Reals products_of(const Reals& first, const Reals& second) {
  if (first.size() == 1) return times(second, first.front());
  Reals products = first;
  for (int64_t channel = 0; channel < std::ssize(products); ++channel) {
    products[channel] *= at_channel(second, channel);
  }
  return products;
}

void set_activation(const Activation& activation, Formula& formula) {
  if (activation.kind == Activation::Kind::kClamp) {
    formula.low = activation.alpha;
    formula.high = activation.beta;
  } else if (activation.kind != Activation::Kind::kNone) {
    formula.function = [activation](double x) { return activate(activation, static_cast<float>(x)); };
  }
}

/// All that follows the sum in a layer of the graph.
void finish_layer(const Node& node, Draft draft, RegionBuilder& builder) {
  const ops::Fused& fused = *ops::fused_part(node.op());
  Formula& formula = draft.formula;
  const auto fitted = [&](const Signal& signal) {
    return builder.reshaped(broadcast_signal(signal, static_extents(node.output())), draft.instruction.extents, node);
  };
  if (draft.instruction.kind == Kind::kElementwise && !by_channel(node, ops::kScale, 1)) {
    draft.multiply_by(fitted(builder.read(node.input(ops::kScale))));
  } else {
    formula.scales = products_of(formula.scales, stored_by_channel(node, ops::kScale, 1));
  }
  if (const std::optional<Reals> biases = by_channel(node, ops::kBias, 0)) {
    formula.biases = *biases;
  } else {
    draft.add(fitted(builder.read_addend(node.input(ops::kBias), node)));
  }
  if (Value* residual = node.input(ops::kResidual)) {
    draft.add(fitted(builder.read_addend(residual, node, fused.residual_zero_point)),
              stored_by_channel(node, ops::kResidualScales, fused.residual_scale));
  }
  set_activation(fused.activation, formula);
  formula.factors = stored_by_channel(node, ops::kFactors, 1);
  if (ops::is_8_bit(fused.output_dtype)) draft.grid = {fused.output_dtype, fused.output_scale, fused.output_zero_point};
  builder.compute(node, std::move(draft));
}

/// Takes weights whose first axis counts the outputs. Those in float get 16 bits.
void set_weights(const Node& node, const Tensor& weights, const Fabric& fabric, Draft& draft) {
  const bool are_floats = weights.dtype() == DType::kFloat32;
  if (are_floats && !fabric.has_16_bits) fail("it is left in float, and the fabric has no 16-bit precision");
  const Reals zero_points = stored_by_channel(node, ops::kWeightZeroPoints, 0);
  const int64_t outputs = weights.extents().front();
  std::vector<int16_t> codes;
  codes.reserve(weights.count());
  Reals steps;
  Reals sums;
  for (int64_t output = 0; output < outputs; ++output) {
    const std::vector<float> row = weights.rows(output, output + 1).to_floats();
    double largest = std::numeric_limits<float>::min();
    for (const float weight : row) {
      if (!std::isfinite(weight)) fail("its weights are not finite");
      largest = std::max<double>(largest, std::fabs(weight));
    }
    const double step = steps.emplace_back(are_floats ? largest / INT16_MAX : 1);
    const double zero_point = at_channel(zero_points, output);
    int64_t sum = 0;
    for (const float weight : row) {
      codes.push_back(static_cast<int16_t>(are_floats ? std::nearbyint(weight / step) : weight - zero_point));
      sum += std::abs(codes.back());
    }
    sums.push_back(static_cast<double>(sum));
  }
  const auto [least, most] = std::ranges::minmax(codes);
  Instruction& layer = draft.instruction;
  layer.weights = Tensor::of(weights.extents(), codes);
  if (least >= INT8_MIN && most <= INT8_MAX) layer.weights = layer.weights.cast(DType::kInt8);
  const IntegerRange nibble = range_of(DType::kInt4);
  const bool are_nibbles = fabric.has_4_bit_weights && least >= nibble.lowest && most <= nibble.highest;
  layer.weight_bits = are_floats ? 16 : are_nibbles ? 4 : 8;
  draft.formula.core_bounds = products_of(draft.formula.core_bounds, sums);
  draft.formula.scales = products_of(draft.formula.scales, steps);
}

/// One spatial axis counts as the height of an image that is one pixel wide.
Extents as_image(Extents extents) {
  if (extents.size() == 3) extents.insert(extents.begin() + 2, 1);
  return extents;
}

void lower_conv(const Node& node, const ops::ConvLayer& conv, RegionBuilder& builder) {
  const Tensor* weights = node.constant_input(ops::kWeights);
  if (weights == nullptr) fail("a convolution on the fabric has constant weights");
  if (!conv.channels_last || weights->rank() > 4) fail("a convolution on the fabric has one or two spatial axes");
  const Signal x = builder.read(node.input(ops::kData), conv.fused.input_zero_point);
  const bool is_depthwise = conv.group > 1 && conv.group == x.extents().back();
  Draft draft =
      Draft::of(Kind::kConv, builder.reshaped(x, as_image(x.extents()), node), is_depthwise ? "depthwise" : "conv");
  Instruction& layer = draft.instruction;
  layer.extents = as_image(static_extents(node.output()));
  layer.groups = conv.group;
  const std::span<const int64_t> sizes = std::span(x.extents()).subspan(1, weights->rank() - 2);
  const std::vector<ops::WindowAxis> axes = conv.window.resolve(sizes, ops::spatial(weights->extents()));
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    layer.slides[axis] = {axes[axis].kernel, axes[axis].stride, axes[axis].dilation, axes[axis].pad_begin};
  }
  const Tensor ordered = transposed(*weights, channels_to_last(weights->rank()));
  set_weights(node, ordered.reshaped(as_image(ordered.extents())), builder.fabric(), draft);
  finish_layer(node, std::move(draft), builder);
}

/// A convolution of 1x1 over an image with a token in each row.
void lower_dense(const Node& node, const ops::MatMulLayer& product, const Tensor& weights, RegionBuilder& builder) {
  const Signal x = builder.read(node.input(ops::kData), product.fused.input_zero_point);
  const int64_t depth = x.extents().back();
  const int64_t tokens = count_elements(x.extents()) / depth;
  const int64_t outputs = weights.count() / depth;
  Draft draft = Draft::of(Kind::kConv, builder.reshaped(x, {1, tokens, 1, depth}, node), "dense");
  draft.instruction.extents.back() = outputs;
  const Tensor ordered = product.transposed_weights ? weights : transposed(weights, {1, 0});
  set_weights(node, ordered.reshaped({outputs, 1, 1, depth}), builder.fabric(), draft);
  finish_layer(node, std::move(draft), builder);
}

void lower_product(const Node& node, const ops::MatMulLayer& product, RegionBuilder& builder) {
  const Reals zero_points = stored_by_channel(node, ops::kWeightZeroPoints, 0);
  const Signal first = builder.read(node.input(ops::kData), product.fused.input_zero_point);
  const Signal second = builder.read(node.input(ops::kWeights), static_cast<int64_t>(zero_points.front()));
  if (zero_points.size() > 1 || first.extents().size() < 2) {
    fail("a product of two tensors on the fabric is of matrices, with one zero point each");
  }
  const Extents result = static_extents(node.output());
  const int64_t depth = first.extents().back();
  Extents first_extents = result;
  first_extents.back() = depth;
  Draft draft = Draft::of(Kind::kProduct, broadcast_signal(first, first_extents), "product");
  draft.instruction.extents = result;

  // As [..., 1, N, K], the same for each row of the first.
  StridedView view = second.operand.view;
  if (!product.transposed_weights) {
    std::iter_swap(view.extents.end() - 1, view.extents.end() - 2);
    std::iter_swap(view.strides.end() - 1, view.strides.end() - 2);
  }
  view.extents.insert(view.extents.end() - 2, 1);
  view.strides.insert(view.strides.end() - 2, 0);
  Extents second_extents = result;
  second_extents.push_back(depth);
  draft.multiply_by(second.seen_as(broadcast_view(view, second_extents)));
  draft.formula.core_bounds = times(draft.formula.core_bounds, static_cast<double>(depth));
  finish_layer(node, std::move(draft), builder);
}

bool lower_binary(const Node& node, RegionBuilder& builder) {
  using Binary = ops::Binary::Kind;
  const bool multiplies = is_kind(&node, Binary::kMul);
  const bool subtracts = is_kind(&node, Binary::kSub);
  if (!multiplies && !subtracts && !is_kind(&node, Binary::kAdd)) return false;
  const auto operand = [&](size_t index) {
    const Signal signal = multiplies ? builder.read(node.input(index)) : builder.read_addend(node.input(index), node);
    return broadcast_signal(signal, static_extents(node.output()));
  };
  Draft draft = Draft::of(Kind::kElementwise, operand(0), "elementwise");
  if (multiplies) draft.multiply_by(operand(1));
  if (!multiplies) draft.add(operand(1), {subtracts ? -1.0 : 1.0});
  builder.compute(node, std::move(draft));
  return true;
}

/// Those that have neither steps nor poles, where a rounded input would give quite another result. The functions of an
/// `Activation` are layers already.
bool suits_table(const Node& node) {
  using Unary = ops::Unary::Kind;
  constexpr std::array kKinds = {Unary::kAtan, Unary::kCelu, Unary::kCos, Unary::kElu,      Unary::kMish,
                                 Unary::kNeg,  Unary::kSelu, Unary::kSin, Unary::kSoftplus, Unary::kSoftsign};
  return std::ranges::any_of(kKinds, [&](Unary kind) { return is_kind(&node, kind); });
}

bool lower_float_node(const Node& node, RegionBuilder& builder) {
  const std::optional<Grid> grid = node.op().is<ops::Quantize>() ? grid_of(&node) : std::nullopt;
  if (!grid && !suits_table(node)) return lower_binary(node, builder);
  Draft draft = Draft::of(Kind::kElementwise, builder.read(node.input(0)), grid ? "rescale" : "table");
  draft.grid = grid;
  if (!grid) {
    draft.formula.function = [op = node.op()](double x) {
      return evaluate(op, {Tensor::scalar(static_cast<float>(x))}).to_doubles().front();
    };
  }
  builder.compute(node, std::move(draft));
  return true;
}

}  // namespace

bool lower_layer(const Node& node, RegionBuilder& builder) {
  if (const auto* conv = node.as<ops::ConvLayer>()) {
    lower_conv(node, *conv, builder);
  } else if (const auto* product = node.as<ops::MatMulLayer>()) {
    const Tensor* weights = node.constant_input(ops::kWeights);
    if (weights != nullptr && weights->rank() == 2) {
      lower_dense(node, *product, *weights, builder);
    } else {
      lower_product(node, *product, builder);
    }
  } else if (const auto* affine = node.as<ops::AffineLayer>()) {
    const Signal x = builder.read(node.input(ops::kData), affine->fused.input_zero_point);
    finish_layer(node, Draft::of(Kind::kElementwise, x, "elementwise"), builder);
  } else {
    return node.input(0)->dtype() == DType::kFloat32 && lower_float_node(node, builder);
  }
  return true;
}

}  // namespace edgewise::dataflow
