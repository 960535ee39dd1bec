// Resize in operators of older opsets.

#include <algorithm>

#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/nn/formulas.hpp"
#include "ops/nn/resize.hpp"
#include "ops/shape/stated_count.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kX, kRoi, kScales, kSizes, kInputCount };

/// The same node without `axes`: its lists gain entries that keep the other axes as they are.
Term resize_all_axes(Resize op, Builder& builder, std::vector<Operand*> inputs) {
  const Term x(builder, inputs[kX]);
  const std::vector<size_t> listed = op.listed_axes(x->shape()->size());
  const auto spread_out = [&](const Term& list, int64_t first, FunctionRef<Term(int64_t axis)> neutral) {
    std::vector<Term> entries;
    for (size_t axis = 0; axis < x->shape()->size(); ++axis) {
      const int64_t index = std::find(listed.begin(), listed.end(), axis) - listed.begin();
      entries.push_back(index < std::ssize(listed) ? list.slice(0, first + index, first + index + 1)
                                                   : neutral(static_cast<int64_t>(axis)));
    }
    return concat(entries, 0);
  };
  const auto with_number = [&](size_t input, int64_t first, double number) {
    const Term entry(builder, builder.constant(Tensor::from_doubles(inputs[input]->dtype(), {1}, {&number, 1})));
    return spread_out({builder, inputs[input]}, first, [&](int64_t /*axis*/) { return entry; });
  };
  if (inputs[kRoi] != nullptr) {
    inputs[kRoi] = concat({with_number(kRoi, 0, 0), with_number(kRoi, std::ssize(listed), 1)}, 0);
  }
  if (inputs[kScales] != nullptr) inputs[kScales] = with_number(kScales, 0, 1);
  if (inputs[kSizes] != nullptr) {
    inputs[kSizes] = spread_out({builder, inputs[kSizes]}, 0, [&](int64_t axis) { return x.size(axis); });
  }
  op.axes.clear();
  return {builder, builder.build(op, inputs)};
}

/// Whether no axis, before or after, is too long to list its taps.
bool taps_are_few(const Resize& op, const std::vector<Operand*>& inputs) {
  std::vector<const Fact*> facts;
  for (const Operand* input : inputs) {
    facts.push_back(input != nullptr ? &input->fact() : nullptr);
  }
  const std::optional<Shape> result = infer_types(op, facts, 1).front().type.shape;
  const auto is_long = [](const Dim& size) { return size.is_static() && size.value() > kLargestStatedCount; };
  return result && std::ranges::none_of(*result, is_long) && std::ranges::none_of(*inputs[kX]->shape(), is_long);
}

/// The taps along every axis, if they are the same in every run. An open axis must not change, and passes for size 1.
std::optional<std::vector<ResizeAxis>> fixed_taps(const Resize& op, const std::vector<Operand*>& inputs) {
  const auto content = [&](size_t index) {
    return inputs[index] != nullptr && inputs[index]->fact().constant ? &*inputs[index]->fact().constant : nullptr;
  };
  const Shape& shape = *inputs[kX]->shape();
  const Tensor* scales = content(kScales);
  std::optional<Shape> sizes = inputs[kSizes] != nullptr ? inputs[kSizes]->fact().dims() : std::nullopt;
  if (inputs[kSizes] != nullptr ? !sizes || sizes->empty() : scales == nullptr) return std::nullopt;
  if (inputs[kRoi] != nullptr && content(kRoi) == nullptr) return std::nullopt;

  const std::vector<size_t> listed = op.listed_axes(shape.size());
  for (size_t i = 0; i < listed.size(); ++i) {
    if (shape[listed[i]].is_static()) continue;
    const bool keeps_size = sizes ? (*sizes)[i] == shape[listed[i]] : scales->values<float>()[i] == 1;
    if (!keeps_size || inputs[kRoi] != nullptr || op.aspect_ratio != Resize::AspectRatio::kStretch) return std::nullopt;
    if (sizes) (*sizes)[i] = 1;
  }
  if (sizes && !is_static(*sizes)) return std::nullopt;
  Extents extents;
  for (const Dim& size : shape) {
    extents.push_back(size.is_static() ? size.value() : 1);
  }
  const Tensor size_list = sizes ? Tensor::list(extents_of(*sizes)) : Tensor();
  return op.taps(extents, content(kRoi), scales, &size_list);
}

/// One axis, as a weighted sum of the slices that its taps select.
Term apply_taps(Builder& builder, const Term& x, size_t axis, const ResizeAxis& taps, double extrapolated) {
  const size_t rank = x->shape()->size();
  size_t width = 1;
  for (const std::vector<ResizeTap>& sum : taps) {
    width = std::max(width, sum.size());
  }
  std::vector<int64_t> indices;
  std::vector<double> weights;
  std::vector<double> addends;
  for (const std::vector<ResizeTap>& sum : taps) {
    for (size_t i = 0; i < width; ++i) {
      indices.push_back(sum.empty() ? 0 : sum[std::min(i, sum.size() - 1)].index);
      weights.push_back(i < sum.size() ? sum[i].weight : 0);
    }
    addends.push_back(sum.empty() ? extrapolated : 0);
  }
  const Gather gather = {static_cast<int64_t>(axis)};
  if (std::all_of(taps.begin(), taps.end(), [](const std::vector<ResizeTap>& sum) { return sum.size() == 1; })) {
    const Dim& size = (*x->shape())[axis];
    const bool changes_nothing = !size.is_static() || (size == std::ssize(indices) && is_identity(indices));
    return changes_nothing ? x : x.apply(gather, {x.list(indices)});
  }
  const auto table = [&](Extents extents, const std::vector<double>& values) {
    extents.resize(extents.size() + rank - axis - 1, 1);
    return Term(builder, builder.constant(Tensor::from_doubles(x->dtype(), extents, values)));
  };
  const Extents extents = {std::ssize(taps), static_cast<int64_t>(width)};
  const Term selected = x.apply(gather, {builder.constant(Tensor::of(extents, indices))});
  const Term y = (selected * table(extents, weights)).reduce(Reduce::Kind::kSum, {gather.axis + 1}, false);
  const bool extrapolates = std::any_of(addends.begin(), addends.end(), [](double addend) { return addend != 0; });
  return extrapolates ? y + table({extents[0]}, addends) : y;
}

}  // namespace

std::vector<Operand*> Resize::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (inputs[kX]->shape() == nullptr) return {};
  std::vector<Operand*> all = inputs;
  all.resize(kInputCount, nullptr);
  if (coordinates != Coordinates::kTfCropAndResize) all[kRoi] = nullptr;
  const bool has_one_list = (all[kScales] == nullptr) != (all[kSizes] == nullptr);
  if (!has_one_list) return {};
  if (!axes.empty() && aspect_ratio == AspectRatio::kStretch) return {resize_all_axes(*this, builder, all)};

  // Integers are rounded after they are weighted.
  if (!is_float(all[kX]->dtype()) && traits().quant_role != QuantRole::kTransparent) return {};
  if (!taps_are_few(*this, all)) return {};
  const std::optional<std::vector<ResizeAxis>> all_taps = fixed_taps(*this, all);
  if (!all_taps) return {};
  Term y(builder, all[kX]);
  for (size_t axis = 0; axis < all_taps->size(); ++axis) {
    y = apply_taps(builder, y, axis, (*all_taps)[axis], extrapolation_value);
  }
  return {y};
}

}  // namespace edgewise::ops
