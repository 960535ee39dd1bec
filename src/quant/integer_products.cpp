// ConvInteger and MatMulInteger as integer layers. A layer's zero points are fixed when it is compiled, so one that is
// computed gives way to a fixed centre, and a term of its own makes up the difference:
//
//     Σ (a - za)(w - zw) = Σ (a - ca)(w - cw) + (ca - za) Σ (w - zw) + (cw - zw) Σ (a - ca)
//
// A layer gives its sums in float32, which holds every integer up to 2^24. A product whose terms could be larger is cut
// in two first, so the result is exact.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/elementwise/cast.hpp"
#include "ops/evaluation.hpp"
#include "ops/layers/layer.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/slice.hpp"
#include "ops/quantization/integer.hpp"
#include "ops/term.hpp"
#include "quant/lowering.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

using ops::Term;

enum Input : size_t { kData, kWeights, kDataZeroPoint, kWeightZeroPoint };

constexpr double kExactInFloat = 1 << 24;
constexpr double kWidestDifference = 255;

/// A longer sum would be cut into too many layers.
constexpr int64_t kMostHalvedDepth = int64_t{1} << 16;

int64_t middle_of(DType codes) { return codes == DType::kUint8 ? 128 : 0; }

/// A window's padding as Pad takes it, for all axes. Nothing where it depends on open sizes.
std::optional<Extents> pads_of(const ops::Window& window, const Shape& data, const Shape& weights) {
  if (!is_static(ops::spatial(weights))) return std::nullopt;
  const Extents kernel = extents_of(ops::spatial(weights));
  Extents sizes;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const Dim& size = data[2 + axis];
    if (!size.is_static() && window.pads_to_same() && window.stride(axis) != 1) return std::nullopt;
    sizes.push_back(size.is_static() ? size.value() : window.reach(axis, kernel[axis]));
  }
  Extents pads(2 * data.size(), 0);
  const std::vector<ops::WindowAxis> axes = window.resolve(sizes, kernel);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    pads[2 + axis] = axes[axis].pad_begin;
    pads[data.size() + 2 + axis] = axes[axis].pad_end;
  }
  return pads;
}

/// For each output channel of stored weights, less their zero point.
struct FilterSums {
  std::vector<double> plain;
  std::vector<double> absolute;
};

/// A node for which `fits` holds.
class Product {
 public:
  static bool fits(const Node& node) {
    const bool is_matmul = node.op().is<ops::MatMulInteger>();
    if (!is_matmul && !node.op().is<ops::ConvInteger>()) return false;
    const auto has_rank = [](const Value* input) { return input == nullptr || input->shape() != nullptr; };
    if (!std::all_of(node.inputs().begin(), node.inputs().end(), has_rank)) return false;
    // No zero point may change within a sum.
    const auto is_steady = [&](size_t index, size_t summed_axis_from_end) {
      const Shape* shape = node.input(index) != nullptr ? node.input(index)->shape() : nullptr;
      if (shape == nullptr || shape->size() < 2) return true;
      return is_matmul && (*shape)[shape->size() - summed_axis_from_end] == 1;
    };
    return node.input(kData)->shape()->size() >= 2 && node.input(kWeights)->shape()->size() >= 2 &&
           is_steady(kDataZeroPoint, 1) && is_steady(kWeightZeroPoint, 2);
  }

  Product(const Node& node, Patch& patch)
      : node_(node),
        patch_(patch),
        conv_(node.as<ops::ConvInteger>()),
        weight_shape_(*node.input(kWeights)->shape()),
        filters_(sum_filters()) {}

  /// How many products make one sum.
  Dim depth() const {
    return conv_ != nullptr ? product(std::span(weight_shape_).subspan(1)) : weight_shape_[weight_shape_.size() - 2];
  }

  /// Whether float32 holds every term, whatever the input is.
  bool is_exact() const {
    if (!depth().is_static() || depth().value() > ops::kMostIntegerProducts) return false;
    const IntegerRange codes = range_of(node_.input(kData)->dtype());
    const auto largest_data = static_cast<double>(std::max(centre() - codes.lowest, codes.highest - centre()));
    const double weights = filters_ ? *std::max_element(filters_->absolute.begin(), filters_->absolute.end())
                                    : kWidestDifference * static_cast<double>(depth().value());
    return largest_data * weights <= kExactInFloat;
  }

  /// The sum of two products of half the depth. Null where it cannot be cut.
  Value* halved() const {
    const Dim& length = weight_shape_[conv_ != nullptr ? 1 : weight_shape_.size() - 2];
    if (!length.is_static() || length.value() < 2 || (conv_ != nullptr && conv_->conv.group != 1)) return nullptr;
    if (depth().is_static() && depth().value() > kMostHalvedDepth) return nullptr;
    const auto half = [&](int64_t begin, int64_t end) {
      std::vector<Value*> inputs = node_.inputs();
      inputs[kData] = sliced(inputs[kData], conv_ != nullptr ? 1 : -1, begin, end);
      inputs[kWeights] = sliced(inputs[kWeights], conv_ != nullptr ? 1 : -2, begin, end);
      return Term(patch_, patch_.add(node_.op(), inputs));
    };
    const Term first = half(0, length.value() / 2);
    return value_of(first + half(length.value() / 2, length.value()));
  }

  size_t term_count() const {
    return 1 + (has_fixed_data_zero_point() ? 0 : 1) + (layer_takes_weight_zero_point() ? 0 : 1);
  }

  /// In float32, adding up to the result. None where no layer fits. With `may_round`, the layer itself adds a term that
  /// goes by output channel.
  std::vector<Term> terms(bool may_round) const {
    std::vector<Term> terms;
    Value* bias = nullptr;
    if (!has_fixed_data_zero_point()) {
      const Term offset = offset_from(centre(), kDataZeroPoint);
      if (may_round && filters_ && offset->shape()->empty()) {
        bias = value_of(stored_weight_sums() * offset);
      } else {
        const bool goes_by_row = conv_ == nullptr && offset->shape()->size() == 1;
        const Term sums = weight_sums();
        terms.push_back(sums * (goes_by_row ? offset.unsqueeze({1}) : offset));
      }
    }
    Value* sums = conv_ != nullptr ? add_conv_layer(bias) : add_matmul_layer(bias);
    if (sums == nullptr) return {};
    terms.insert(terms.begin(), Term(patch_, sums));
    if (!layer_takes_weight_zero_point()) {
      const Term data_sums = (floats(kData) - centre()).reduce(ops::Reduce::Kind::kSum, {-1});
      terms.push_back(data_sums * offset_from(middle_of(node_.input(kWeights)->dtype()), kWeightZeroPoint));
    }
    return terms;
  }

 private:
  bool has_fixed_data_zero_point() const {
    return node_.input(kDataZeroPoint) == nullptr || scalar_of(node_.input(kDataZeroPoint));
  }

  bool layer_takes_weight_zero_point() const {
    const Value* given = node_.input(kWeightZeroPoint);
    return conv_ != nullptr || given == nullptr || (given->constant() != nullptr && given->constant()->rank() <= 1);
  }

  /// The zero point of the layer's input.
  int64_t centre() const {
    if (!has_fixed_data_zero_point()) return middle_of(node_.input(kData)->dtype());
    return static_cast<int64_t>(scalar_of(node_.input(kDataZeroPoint)).value_or(0));
  }

  Term floats(size_t index) const { return Term(patch_, node_.input(index)).cast(DType::kFloat32); }

  Term offset_from(int64_t centre, size_t index) const {
    const Term zero_point = floats(index);
    return zero_point.number(static_cast<double>(centre)) - zero_point;
  }

  /// Stored weights stay stored, so that their half is judged by its content.
  Value* sliced(Value* value, int64_t axis, int64_t begin, int64_t end) const {
    if (value->constant() == nullptr) return value_of(Term(patch_, value).slice(axis, begin, end));
    const auto one = [](int64_t number) { return Tensor::list<int64_t>({number}); };
    return patch_.constant(evaluate(ops::Slice{}, {*value->constant(), one(begin), one(end), one(axis)}));
  }

  std::optional<FilterSums> sum_filters() const {
    const Tensor* weights = node_.constant_input(kWeights);
    const Tensor* given = node_.constant_input(kWeightZeroPoint);
    const bool knows_zero_point = node_.input(kWeightZeroPoint) == nullptr || (given != nullptr && given->rank() <= 1);
    if (weights == nullptr || weights->count() == 0 || !knows_zero_point) return std::nullopt;
    if (conv_ == nullptr && weights->rank() != 2) return std::nullopt;

    const std::vector<float> zero_points = given != nullptr ? given->to_floats() : std::vector<float>{0};
    const std::vector<float> codes = weights->to_floats();
    const size_t rows = weights->extents()[0];
    const size_t row_length = codes.size() / rows;
    const std::vector<double> zeros(conv_ != nullptr ? rows : row_length, 0);
    FilterSums sums{zeros, zeros};
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < row_length; ++column) {
        const size_t channel = conv_ != nullptr ? row : column;
        const float weight = codes[row * row_length + column] - zero_points[zero_points.size() == 1 ? 0 : channel];
        sums.plain[channel] += weight;
        sums.absolute[channel] += std::fabs(weight);
      }
    }
    return sums;
  }

  /// A vector over the output channels of a convolution, with unit axes up to `rank`.
  static Term as_column(const Term& vector, size_t rank) {
    Extents extents(rank, 1);
    extents.front() = -1;
    return vector.reshape(extents);
  }

  Term stored_weight_sums() const {
    return {patch_, patch_.constant(Tensor::list(filters_->plain).cast(DType::kFloat32))};
  }

  /// Σ (w - zw), in a shape that broadcasts to the result.
  Term weight_sums() const {
    const size_t rank = weight_shape_.size();
    if (filters_) return conv_ != nullptr ? as_column(stored_weight_sums(), rank - 1) : stored_weight_sums();
    Term centred = floats(kWeights);
    if (node_.input(kWeightZeroPoint) != nullptr) {
      centred = centred - (conv_ != nullptr ? as_column(floats(kWeightZeroPoint), rank) : floats(kWeightZeroPoint));
    }
    if (conv_ == nullptr) return centred.reduce(ops::Reduce::Kind::kSum, {-2});
    std::vector<int64_t> axes(rank - 1);
    std::iota(axes.begin(), axes.end(), 1);
    return as_column(centred.reduce(ops::Reduce::Kind::kSum, axes), rank - 1);
  }

  Value* add_matmul_layer(Value* bias) const {
    Value* zero_point = node_.input(kWeightZeroPoint);
    if (!layer_takes_weight_zero_point()) {
      zero_point = patch_.constant(Tensor::scalar(middle_of(zero_point->dtype())).cast(zero_point->dtype()));
    }
    return patch_.add(ops::MatMulLayer{.fused = {.input_zero_point = centre()}},
                      {node_.input(kData), node_.input(kWeights), zero_point, nullptr, bias});
  }

  Value* add_conv_layer(Value* bias) const {
    ops::ConvLayer layer{conv_->conv.window, conv_->conv.group, false, {.input_zero_point = centre()}};
    Term data(patch_, node_.input(kData));
    if (!has_fixed_data_zero_point()) {
      // The layer would pad with its centre.
      const std::optional<Extents> pads = pads_of(layer.window, *data->shape(), weight_shape_);
      if (!pads) return nullptr;
      const Term zero_point = Term(patch_, node_.input(kDataZeroPoint)).reshape(Extents());
      data = data.apply(ops::Pad{}, {data.list(*pads), zero_point});
      layer.window.pads.clear();
      layer.window.auto_pad = ops::Window::AutoPad::kNotSet;
    }
    return patch_.add(layer, {value_of(data), node_.input(kWeights), node_.input(kWeightZeroPoint), nullptr, bias});
  }

  const Node& node_;
  Patch& patch_;
  const ops::ConvInteger* conv_;  // null for a MatMulInteger
  const Shape& weight_shape_;
  std::optional<FilterSums> filters_;
};

Outcome integer_product_to_layer(const Node& node, Patch& patch) {
  if (!Product::fits(node)) return Outcome::no_match();
  const Product product(node, patch);
  const Node* reader = node.output()->sole_consumer();
  const bool becomes_float =
      reader != nullptr && reader->op().is<ops::Cast>() && reader->output()->dtype() == DType::kFloat32;
  // A sum of open length has no bound. If it is to be rounded to float anyway, its terms may be rounded too.
  if (!product.is_exact() && (product.depth().is_static() || !becomes_float)) {
    Value* halves = product.halved();
    return halves != nullptr ? rules::replace_by(node, halves, patch)
                             : Outcome::declined("its sums could be too large to be exact");
  }
  // One float addition rounds as the Cast would.
  const bool adds_floats = becomes_float && (product.term_count() <= 2 || !product.is_exact());
  const std::vector<Term> terms = product.terms(adds_floats);
  if (terms.empty()) return Outcome::declined("its padding depends on open sizes");
  const DType dtype = adds_floats ? DType::kFloat32 : DType::kInt32;
  Term total = terms.front().cast(dtype);
  for (const Term& term : std::span(terms).subspan(1)) {
    total = total + term.cast(dtype);
  }
  return rules::replace_by(adds_floats ? *reader : node, value_of(total), patch);
}

}  // namespace

Rule integer_product_rule() {
  return {"integer-product-to-layer", Exactness::kReassociating, integer_product_to_layer};
}

}  // namespace edgewise
