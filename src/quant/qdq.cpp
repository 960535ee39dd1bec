#include "quant/qdq.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "ops/evaluation.hpp"
#include "ops/layers/layer.hpp"
#include "ops/movement/pad.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/quantization/linear.hpp"
#include "rewrite/match.hpp"

namespace edgewise {
namespace {

/// A zero point that is left out, or a constant.
bool has_known_zero_point(const Node& node) { return node.input(2) == nullptr || node.constant_input(2) != nullptr; }

std::vector<Value*> inputs_for(Patch& patch, Value* data, const Grid& grid) {
  return {data, patch.constant(Tensor::scalar(grid.scale)),
          patch.constant(Tensor::from_integers(grid.dtype, {}, {&grid.zero_point, 1}))};
}

}  // namespace

std::optional<Grid> grid_of(const Node* node) {
  if (node == nullptr) return std::nullopt;
  const bool quantizes = node->op().is<ops::Quantize>();
  if (!quantizes && !node->op().is<ops::Dequantize>()) return std::nullopt;
  const DType codes = quantizes ? node->output()->dtype() : node->input(0)->dtype();
  const DType numbers = quantizes ? node->input(0)->dtype() : node->output()->dtype();
  const auto scale = static_cast<float>(scalar_of(node->input(1)).value_or(0));
  const bool is_usable = scale > 0 && std::isnormal(scale) && std::isnormal(1 / scale) && has_known_zero_point(*node);
  if (!is_usable || !ops::is_8_bit(codes) || numbers != DType::kFloat32) return std::nullopt;
  if (quantizes && node->as<ops::Quantize>()->division_dtype(node->input(1)->dtype()) != DType::kFloat32) {
    return std::nullopt;
  }
  return Grid{codes, scale, static_cast<int64_t>(scalar_of(node->input(2)).value_or(0))};
}

std::optional<Coded> as_coded(const Value* value) {
  const Node* node = produced_by<ops::Dequantize>(value);
  const std::optional<Grid> grid = grid_of(node);
  return grid ? std::optional(Coded{node->input(0), *grid}) : std::nullopt;
}

std::optional<Grid> inherited_grid(const Value* value) {
  std::optional<Grid> common;
  std::vector<const Value*> pending = {value};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Node* node = pending.back()->producer();
    pending.pop_back();
    if (node != nullptr && (is_transparent(*node) || is_kind(node, ops::Unary::Kind::kRelu))) {
      for (const Value* input : data_inputs(*node)) {
        if (seen.insert(input).second) pending.push_back(input);
      }
      continue;
    }
    const std::optional<Grid> grid = node != nullptr && node->op().is<ops::Dequantize>() ? grid_of(node) : std::nullopt;
    if (!grid || (common && grid != common)) return std::nullopt;
    common = grid;
  }
  return common;
}

std::optional<Tensor> constant_content(const Value* value) {
  if (value->constant() != nullptr) return *value->constant();
  const Node* node = value->producer();
  if (node == nullptr || (!node->op().is<ops::Quantize>() && !node->op().is<ops::Dequantize>())) return std::nullopt;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < node->inputs().size(); ++i) {
    if (node->constant_input(i) == nullptr) return std::nullopt;
    inputs.push_back(*node->constant_input(i));
  }
  return evaluate(node->op(), inputs);
}

Value* add_quantize(Patch& patch, Value* value, const Grid& grid) {
  return patch.add(ops::Quantize{}, inputs_for(patch, value, grid));
}

Value* add_dequantize(Patch& patch, Value* codes, const Grid& grid) {
  return patch.add(ops::Dequantize{}, inputs_for(patch, codes, grid));
}

void note_meanings_of_codes(Graph& graph) {
  // ONNX Runtime's QLinear operators have no float result, and name their codes after the one that they replace.
  constexpr std::string_view kSuffix = "_quantized";
  for_each_graph(graph, [&](Graph& part) {
    Patch patch(part);
    for (const Node* node : part.sorted_nodes()) {
      const std::optional<Grid> grid = node->op().is<ops::Quantize>() ? grid_of(node) : std::nullopt;
      if (!grid) continue;
      const SharedMeaning& numbers = node->input(0)->meaning();
      const SharedMeaning& codes = node->output()->meaning();
      if (numbers == nullptr && codes == nullptr) continue;
      Meaning meaning = numbers != nullptr ? *numbers : *codes;
      if (numbers == nullptr && meaning.value.ends_with(kSuffix)) {
        meaning.value.resize(meaning.value.size() - kSuffix.size());
      }
      meaning.scale = grid->scale;
      meaning.zero_point = grid->zero_point;
      patch.set_meaning(node->output(), std::make_shared<Meaning>(std::move(meaning)));
    }
    patch.commit();
  });
}

bool is_transparent(const Node& node) {
  if (node.op().traits().quant_role != QuantRole::kTransparent) return false;
  // Zero is the one number that every grid holds.
  if (node.op().is<ops::Pad>() && node.input(2) != nullptr && scalar_of(node.input(2)) != 0.0) return false;
  return std::all_of(node.outputs().begin(), node.outputs().end(), [&](const Value* output) {
    return output->type().is_tensor() && output->dtype() == node.input(0)->dtype();
  });
}

std::span<Value* const> data_inputs(const Node& node) {
  const size_t count = std::clamp<size_t>(node.op().traits().moved_inputs, 1, node.inputs().size());
  return std::span(node.inputs()).first(count);
}

std::optional<size_t> output_channel_axis(const Node& node) {
  if (node.op().is<ops::Conv>()) return 0;
  if (const auto* gemm = node.as<ops::Gemm>()) return gemm->trans_b ? 0 : 1;
  const Shape* weights = node.op().is<ops::MatMul>() ? node.input(1)->shape() : nullptr;
  if (weights != nullptr && weights->size() >= 2) return weights->size() - 1;
  return std::nullopt;
}

Dim products_per_sum(const Node& node) {
  const std::optional<size_t> channel_axis = output_channel_axis(node);
  const Shape* weights = node.input(1)->shape();
  if (!channel_axis || weights == nullptr) return Dim::unknown();
  if (*channel_axis == 0) return product(std::span(*weights).subspan(1));
  return (*weights)[*channel_axis - 1];
}

std::optional<CodedWeights> coded_weights(const Node& node) {
  const std::optional<size_t> channel_axis = output_channel_axis(node);
  const Node* source = channel_axis ? produced_by<ops::Dequantize>(node.input(1)) : nullptr;
  if (source == nullptr || source->input(0)->shape() == nullptr) return std::nullopt;
  const ops::Dequantize& dequantize = *source->as<ops::Dequantize>();
  const Tensor* scales = source->constant_input(1);
  const bool is_known = scales != nullptr && has_known_zero_point(*source) && dequantize.block_size == 0;
  const DType codes = source->input(0)->dtype();
  const bool are_narrow = is_integer(codes) && bits_of(codes) < 8 && source->constant_input(0) != nullptr;
  if (!is_known || !(ops::is_8_bit(codes) || are_narrow) || source->output()->dtype() != DType::kFloat32) {
    return std::nullopt;
  }
  if (scales->count() != 1 && normalize_axis(dequantize.axis, source->input(0)->shape()->size()) != *channel_axis) {
    return std::nullopt;
  }

  CodedWeights weights{source->input(0), scales->to_floats()};
  if (const Tensor* zero_points = source->constant_input(2)) {
    const bool are_zero = *zero_points == Tensor::zeros(zero_points->dtype(), zero_points->extents());
    if (!are_zero) weights.zero_points = zero_points->reshaped({zero_points->count()});
  }
  return weights;
}

}  // namespace edgewise
