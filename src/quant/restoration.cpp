#include "quant/restoration.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/clip.hpp"
#include "ops/nn/pool.hpp"
#include "ops/quantization/integer.hpp"
#include "ops/quantization/linear.hpp"
#include "ops/term.hpp"
#include "quant/activations.hpp"
#include "quant/pairing.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr Range kUnbounded = {-kInfinity, kInfinity};

/// Finds what the nodes just before a value prove of it. A clip within that would do nothing.
class BoundProver {
 public:
  Range bounds_for(const Value* value, int levels = kMostLevels) {
    const Node* node = value->producer();
    if (node == nullptr || levels == 0 || ++visits_ > kMostVisits) return kUnbounded;
    if (const std::optional<Activation> activation = activation_of(*node)) return bounds_of(*activation);
    if (node->op().name() == "Softmax") return {0, 1};
    if (const std::optional<Coded> coded = as_coded(value)) {
      const Node* quantize = produced_by<ops::Quantize>(coded->codes);
      return grid_of(quantize) == coded->grid ? bounds_for(quantize->input(0), levels) : coded->grid.range();
    }
    const bool averages = node->op().is<ops::GlobalPool>() || node->op().name() == "AveragePool";
    const bool keeps_sign = is_kind(node, rules::BinaryKind::kMul) || is_kind(node, rules::BinaryKind::kAdd);
    if (!is_transparent(*node) && !averages && !keeps_sign) return kUnbounded;
    Range bounds;
    for (const Value* input : keeps_sign ? std::span(node->inputs()) : data_inputs(*node)) {
      bounds = bounds.united(bounds_for(input, levels - 1));
    }
    if (!keeps_sign) return bounds;
    return bounds.low >= 0 ? Range{0, kInfinity} : kUnbounded;
  }

 private:
  static constexpr int kMostLevels = 6;

  /// Levels alone bound neither a chain of Q/DQ pairs, nor the paths through wide Concats.
  static constexpr int kMostVisits = 1024;

  int visits_ = 0;
};

/// The bounds of the activation that a grid may stand for.
Range implied_bounds(const Grid& grid) {
  constexpr std::array<Range, 3> kUsualClips = {{{0, 6}, {0, 1}, {-1, 1}}};
  const Range range = grid.range();
  for (const Range usual : kUsualClips) {
    const auto is_near = [&](float a, float b) { return std::fabs(a - b) <= 1.01F * grid.scale; };
    if (is_near(range.high, usual.high) && (usual.low == 0 ? range.low == 0 : is_near(range.low, usual.low))) {
      return usual;
    }
  }
  return {range.low == 0 ? 0 : -kInfinity, kInfinity};
}

Value* add_clip(Patch& patch, Value* value, Range bounds) {
  const Range proven = BoundProver().bounds_for(value);
  const bool clips_low = bounds.low > proven.low;
  const bool clips_high = bounds.high < proven.high;
  if (!clips_low && !clips_high) return value;
  if (!clips_high && bounds.low == 0) return patch.add(ops::Unary{ops::Unary::Kind::kRelu}, {value});
  const auto number = [&](float bound) { return patch.constant(Tensor::scalar(bound).cast(value->dtype())); };
  return patch.add(ops::Clip{}, {value, std::isinf(bounds.low) ? nullptr : number(bounds.low), number(bounds.high)});
}

/// The grid of a node with one constant, positive scale, for integer codes of any width.
std::optional<Grid> wide_grid_of(const Node& node, DType codes) {
  const std::optional<double> scale = scalar_of(node.input(1));
  const std::optional<double> zero_point = node.input(2) != nullptr ? scalar_of(node.input(2)) : 0.0;
  if (!scale || !(*scale > 0) || !zero_point || !is_integer(codes)) return std::nullopt;
  return Grid{codes, static_cast<float>(*scale), static_cast<int64_t>(*zero_point)};
}

bool are_equal(const Value* a, const Value* b) {
  const auto is_zero = [](const Value* value) {
    return value == nullptr || (value->constant() != nullptr && rules::is_all(*value->constant(), 0));
  };
  if (a == b || (is_zero(a) && is_zero(b))) return true;
  return a != nullptr && b != nullptr && a->constant() && b->constant() && *a->constant() == *b->constant();
}

/// For scales by channel or by block, and for 8-bit floats. Null unless the second node undoes the first.
Value* without_rounding(const Node& quantize, const Node& dequantize, Patch& patch) {
  const auto& first = *quantize.as<ops::Quantize>();
  const auto& second = *dequantize.as<ops::Dequantize>();
  const bool is_pair =
      are_equal(quantize.input(1), dequantize.input(1)) && are_equal(quantize.input(2), dequantize.input(2));
  if (!is_pair || first.axis != second.axis || first.block_size != second.block_size) return nullptr;
  const DType codes = quantize.output()->dtype();
  const Tensor zero_points = quantize.constant_input(2) != nullptr ? *quantize.constant_input(2) : Tensor::scalar(0);
  const bool is_known = quantize.input(2) == nullptr || quantize.constant_input(2) != nullptr;
  const bool rectifies =
      is_known && is_integer(codes) && rules::is_all(zero_points, static_cast<double>(range_of(codes).lowest));
  return add_clip(patch, quantize.input(0), {rectifies ? 0 : -kInfinity, kInfinity});
}

/// With a scheme, an activation with one scale gets a new pair.
Value* replacement_for_pair(const Node& quantize, const Node& dequantize, const Scheme* scheme, Clipping clipping,
                            Patch& patch) {
  const DType codes = quantize.output()->dtype();
  const std::optional<Grid> in = wide_grid_of(quantize, codes);
  const std::optional<Grid> out = wide_grid_of(dequantize, codes);
  if (!in || !out) return without_rounding(quantize, dequantize, patch);

  Value* value = quantize.input(0);
  value = add_clip(patch, value, clipping == Clipping::kAll ? in->range() : implied_bounds(*in));
  if (scheme != nullptr) {
    if (value->dtype() != DType::kFloat32) value = patch.add(ops::Cast{DType::kFloat32}, {value});
    // A symmetric grid has one more code below zero than above, which must not widen it at each conversion.
    Range range = in->range();
    if (range.low + range.high == -in->scale) range.low = -range.high;
    const Grid grid = grid_for(range, *scheme);
    value = add_dequantize(patch, add_quantize(patch, value, grid), grid);
  }
  ops::Term numbers(patch, value);
  if (in->scale != out->scale) numbers = numbers * (double{out->scale} / in->scale);
  if (in->zero_point != out->zero_point) {
    numbers = numbers + static_cast<double>(in->zero_point - out->zero_point) * out->scale;
  }
  return value_of(numbers);
}

void replace_pairs(Graph& graph, const Scheme* scheme, Clipping clipping) {
  rewrite(graph, joined({cleanup_rules(), pairing_rules()}));
  for_each_graph(graph, [&](Graph& part) {
    // In order, so that a restored Relu spares the pairs behind it their own.
    for (const Node* node : part.sorted_nodes()) {
      const Node* quantize = node->op().is<ops::Dequantize>() ? produced_by<ops::Quantize>(node->input(0)) : nullptr;
      if (quantize == nullptr || !is_float(quantize->input(0)->dtype())) continue;
      Patch patch(part, node);
      Value* result = replacement_for_pair(*quantize, *node, scheme, clipping, patch);
      if (result == nullptr) continue;
      if (result->dtype() != node->output()->dtype()) result = patch.add(ops::Cast{node->output()->dtype()}, {result});
      patch.replace(node->output(), result);
      patch.commit();
    }
  });
}

}  // namespace

void restore_floats(Graph& graph, Clipping clipping) { replace_pairs(graph, nullptr, clipping); }

void convert_activations(Graph& graph, const Scheme& scheme, Clipping clipping) {
  replace_pairs(graph, &scheme, clipping);
}

std::vector<const Node*> find_quantized_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  for_each_node(graph, [&](const Node& node) {
    const bool multiplies_codes = node.op().is<ops::MatMulInteger>() || node.op().is<ops::ConvInteger>();
    if (multiplies_codes || is_boundary(&node)) nodes.push_back(&node);
  });
  return nodes;
}

}  // namespace edgewise
