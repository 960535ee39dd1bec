#include "quant/pairing.hpp"

#include <algorithm>

#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/clip.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/pad.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/quantization/dynamic.hpp"
#include "ops/quantization/dynamic_lstm.hpp"
#include "ops/quantization/integer.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

using rules::BinaryKind;
using rules::replace_by;

Outcome expand_coded_operator(const Node& node, Patch& patch) {
  const bool is_coded = is_boundary(&node) || node.op().is<ops::DynamicQuantizeLstm>();
  return is_coded && patch.replace_by_expansion(node) ? Outcome::applied() : Outcome::no_match();
}

Outcome fold_coded_constant(const Node& node, Patch& patch) {
  const bool converts = node.op().is<ops::Quantize>() || node.op().is<ops::Dequantize>();
  const std::optional<Tensor> content = converts ? constant_content(node.output()) : std::nullopt;
  return content ? replace_by(node, patch.constant(*content), patch) : Outcome::no_match();
}

/// Towards its QuantizeLinear, through the nodes that move or clip codes.
Outcome raise_dequantize(const Node& node, Patch& patch) {
  const bool has_one_scale = node.op().is<ops::Dequantize>() && scalar_of(node.input(1)).value_or(0) > 0;
  const Node* mover = has_one_scale ? node.input(0)->producer() : nullptr;
  if (mover == nullptr) return Outcome::no_match();
  const bool clips = mover->op().is<ops::Clip>();
  if (!clips && mover->op().traits().quant_role != QuantRole::kTransparent) return Outcome::no_match();

  const auto dequantized = [&](Value* codes) { return patch.add_copy_of(node, {codes, node.input(1), node.input(2)}); };
  std::vector<Value*> inputs = mover->inputs();
  for (size_t i = 0; i < (clips ? inputs.size() : data_inputs(*mover).size()); ++i) {
    if (inputs[i] != nullptr) inputs[i] = dequantized(inputs[i])->output();
  }
  if (mover->op().is<ops::Pad>()) {
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    Value* fill = inputs[2] != nullptr ? inputs[2] : patch.constant(Tensor::zeros(node.input(0)->dtype(), {}));
    inputs[2] = dequantized(fill)->output();
  }
  const auto index = std::ranges::find(mover->outputs(), node.input(0)) - mover->outputs().begin();
  return replace_by(node, patch.add_copy_of(*mover, inputs)->output(index), patch);
}

/// The DynamicQuantizeLinear whose codes and zero point these are, or null.
const Node* dynamic_source(const Value* codes, const Value* zero_point) {
  const Node* source = produced_by<ops::DynamicQuantize>(codes);
  return source != nullptr && codes == source->output(0) && zero_point == source->output(2) ? source : nullptr;
}

Outcome cancel_dynamic_pair(const Node& node, Patch& patch) {
  const Node* source = node.op().is<ops::Dequantize>() ? dynamic_source(node.input(0), node.input(2)) : nullptr;
  if (source == nullptr || node.input(1) != source->output(1)) return Outcome::no_match();
  return replace_by(node, source->input(0), patch);
}

/// The terms of a product that is a few multiplications deep.
void collect_factors(Value* value, int levels, std::vector<Value*>& factors) {
  const Node* node = value->producer();
  if (levels == 0 || !is_kind(node, BinaryKind::kMul)) return factors.push_back(value);
  collect_factors(node->input(0), levels - 1, factors);
  collect_factors(node->input(1), levels - 1, factors);
}

/// A ConvInteger or MatMulInteger whose sums are cast to float and scaled.
class ScaledProduct {
 public:
  ScaledProduct(const Node& product, Value* scale, Patch& patch) : product_(product), patch_(patch) {
    constexpr int kMostLevels = 2;
    collect_factors(scale, kMostLevels, factors_);
  }

  /// The same in float, or null. `bias` is int32 or null.
  Value* in_float(const Value* bias) {
    Value* data = numbers_of(0);
    Value* weights = numbers_of(1);
    if (data == nullptr || weights == nullptr || (bias != nullptr && took_dynamic_scale_)) return nullptr;
    const auto* conv = product_.as<ops::ConvInteger>();
    if (conv == nullptr && bias == nullptr) weights = take_column_scales(weights);
    const Op op = conv != nullptr ? Op(conv->conv) : Op(ops::MatMul{});
    Value* result = patch_.add_node({op, {data, weights}, 1, {}, product_.sources()})->output();
    if (bias != nullptr) {
      result =
          patch_.add(ops::Binary{BinaryKind::kAdd}, {result, patch_.constant(bias->constant()->cast(DType::kFloat32))});
    }
    for (Value* factor : factors_) {
      result = patch_.add(ops::Binary{BinaryKind::kMul}, {result, factor});
    }
    return result;
  }

 private:
  /// The codes less their zero point. Dynamic codes take their scale out of the factors, and so give the original
  /// floats.
  Value* numbers_of(size_t index) {
    Value* codes = product_.input(index);
    Value* zero_point = product_.input(index + 2);
    if (const Node* source = dynamic_source(codes, zero_point)) {
      const auto scale = std::ranges::find(factors_, source->output(1));
      if (scale == factors_.end()) return nullptr;
      factors_.erase(scale);
      took_dynamic_scale_ = true;
      return source->input(0);
    }
    const Tensor* offsets = product_.constant_input(index + 2);
    if (zero_point != nullptr && (offsets == nullptr || offsets->rank() > 1)) return nullptr;
    const Extents extents = offsets != nullptr ? offsets->extents() : Extents();
    const Tensor ones = Tensor::of(extents, std::vector<float>(count_elements(extents), 1));
    const int64_t axis = product_.op().is<ops::ConvInteger>() ? 0 : index == 0 ? -2 : -1;
    Value* numbers = patch_.add(ops::Dequantize{.axis = axis}, {codes, patch_.constant(ones), zero_point});
    const std::optional<Tensor> stored = constant_content(numbers);
    return stored ? patch_.constant(*stored, codes->name()) : numbers;
  }

  /// No rule of simplification would move these into the weights of a MatMul.
  Value* take_column_scales(Value* weights) {
    const auto goes_by_column = [](const Value* factor) {
      return factor->constant() && factor->constant()->rank() <= 1;
    };
    const auto scales = std::ranges::find_if(factors_, goes_by_column);
    if (weights->constant() == nullptr || weights->constant()->rank() < 2 || scales == factors_.end()) return weights;
    const int64_t count = (*scales)->constant()->count();
    if (count != 1 && count != weights->constant()->extents().back()) return weights;
    const Tensor scaled = evaluate(ops::Binary{BinaryKind::kMul}, {*weights->constant(), *(*scales)->constant()});
    factors_.erase(scales);
    return patch_.constant(scaled, weights->name());
  }

  const Node& product_;
  Patch& patch_;
  std::vector<Value*> factors_;
  bool took_dynamic_scale_ = false;
};

Outcome integer_product_to_float(const Node& node, Patch& patch) {
  if (!is_kind(&node, BinaryKind::kMul) || node.output()->dtype() != DType::kFloat32) return Outcome::no_match();
  for (const size_t side : {0, 1}) {
    const Node* cast = produced_by<ops::Cast>(node.input(side));
    const Node* sums = cast != nullptr ? cast->input(0)->producer() : nullptr;
    const Value* bias =
        is_kind(sums, BinaryKind::kAdd) && sums->constant_input(1) != nullptr ? sums->input(1) : nullptr;
    if (bias != nullptr) sums = sums->input(0)->producer();
    if (sums == nullptr || (!sums->op().is<ops::MatMulInteger>() && !sums->op().is<ops::ConvInteger>())) continue;
    Value* result = ScaledProduct(*sums, node.input(1 - side), patch).in_float(bias);
    if (result != nullptr) return replace_by(node, result, patch);
  }
  return Outcome::no_match();
}

}  // namespace

Rules pairing_rules() {
  return {
      {"expand-coded-operator", Exactness::kReassociating, expand_coded_operator},
      {"fold-coded-constant", Exactness::kBitExact, fold_coded_constant},
      {"raise-dequantize", Exactness::kBitExact, raise_dequantize},
      {"cancel-dynamic-pair", Exactness::kLossy, cancel_dynamic_pair},
      {"integer-product-to-float", Exactness::kLossy, integer_product_to_float},
  };
}

}  // namespace edgewise
