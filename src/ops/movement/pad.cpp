#include "ops/movement/pad.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/shape/stated_count.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {
namespace {

using Mode = Pad::Mode;

enum Input : size_t { kData, kPads, kValue, kAxes };

constexpr std::array<std::string_view, 4> kModeNames = {"constant", "reflect", "edge", "wrap"};

void check_pad_count(size_t pads, size_t axes) {
  if (pads != 2 * axes) fail("there must be two pads for each of {} axes, but there are {}", axes, pads);
}

/// Negative pads crop first. This is how much of an axis they leave for the rest to copy from.
int64_t kept_size(int64_t size, int64_t before, int64_t after) {
  return checked_add(size, checked_add(std::min<int64_t>(before, 0), std::min<int64_t>(after, 0)));
}

Dim padded_size(Mode mode, const Dim& size, const Dim& before, const Dim& after) {
  Dim padded = size + before + after;
  if (!size.is_static() || !before.is_static() || !after.is_static()) return padded;
  if (padded.value() < 0) {
    fail("pads of {} and {} crop more than a size of {}", before.value(), after.value(), size.value());
  }
  const int64_t kept = kept_size(size.value(), before.value(), after.value());
  if (mode != Mode::kConstant && kept <= 0 && padded.value() > 0) {
    fail("the mode '{}' has nothing to copy from on an empty axis", kModeNames[static_cast<size_t>(mode)]);
  }
  return padded;
}

int64_t wrapped(int64_t position, int64_t period) { return position - floor_divide(position, period) * period; }

/// The entry of an axis of `size` that stands at `position`, which may lie outside it. -1 is the constant.
int64_t source_of(Mode mode, int64_t position, int64_t size) {
  if (position >= 0 && position < size) return position;
  if (mode == Mode::kConstant) return -1;
  if (mode == Mode::kWrap) return wrapped(position, size);
  if (mode == Mode::kEdge || size == 1) return position < 0 ? 0 : size - 1;
  const int64_t period = 2 * (size - 1);
  const int64_t phase = wrapped(position, period);
  return phase < size ? phase : period - phase;
}

/// For each entry of a padded axis, the one that it copies, or -1 for the constant.
std::vector<int64_t> sources_along(Mode mode, int64_t size, int64_t before, int64_t after) {
  const int64_t kept = kept_size(size, before, after);
  std::vector<int64_t> sources(size + before + after);
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    const int64_t source = source_of(mode, i - std::max<int64_t>(before, 0), kept);
    sources[i] = source < 0 ? -1 : source - std::min<int64_t>(before, 0);
  }
  return sources;
}

/// For the modes that only copy. Nothing where a padded axis has an open size, or is too long to list.
std::vector<Operand*> pad_by_gathering(Mode mode, Term x, const std::vector<int64_t>& pads) {
  const Shape shape = *x->shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t before = pads[axis];
    const int64_t after = pads[shape.size() + axis];
    if (before == 0 && after == 0) continue;
    const Dim padded = padded_size(mode, shape[axis], before, after);
    if (!padded.is_static() || padded.value() > kLargestStatedCount) return {};
    x = x.apply(Gather{static_cast<int64_t>(axis)}, {x.list(sources_along(mode, shape[axis].value(), before, after))});
  }
  return {x};
}

/// The pads of every axis, from those of `axes`, which may be null.
std::vector<int64_t> pads_of_all_axes(const Tensor& pads, const Tensor* axes, size_t rank) {
  std::vector<int64_t> given = pads.to_integers();
  // `infer` skips a node that has an input without a type.
  check_pad_count(given.size(), axes != nullptr ? static_cast<size_t>(axes->count()) : rank);
  if (axes == nullptr) return given;
  const std::vector<size_t> padded = normalize_axes(axes->to_integers(), rank);
  std::vector<int64_t> all(2 * rank, 0);
  for (size_t i = 0; i < padded.size(); ++i) {
    all[padded[i]] = given[i];
    all[rank + padded[i]] = given[padded.size() + i];
  }
  return all;
}

/// Before opset 18 the pads cover every axis.
void write_without_axes(NodeWriter& node) {
  const std::optional<size_t> rank = data_rank(node);
  if (!rank || node.constant(kPads) == nullptr || node.constant(kAxes) == nullptr) return node.require_opset(18);
  node.inputs[kPads] = {.constant = Tensor::list(pads_of_all_axes(*node.constant(kPads), node.constant(kAxes), *rank))};
  node.inputs[kAxes] = {};
}

}  // namespace

void Pad::fields(Fields& field) { field("mode", mode, kModeNames); }

// It has no `moved_inputs`, because the constant is not copied from input 0.
Traits Pad::traits() { return {.inputs = {2, 4}, .quant_role = QuantRole::kTransparent}; }

void Pad::infer(Inference& node) const {
  if (node.has(kValue)) {
    node.expect_dtype(kValue, node.dtype(kData));
    expect_one_number(node, kValue, "the value to pad with");
  }
  const std::optional<Shape> pads = list_entries(node, kPads);
  Shape shape = node.shape(kData);
  const std::optional<std::vector<size_t>> axes = list_axes(node, kAxes, shape.size(), shape.size());
  if (!axes) return node.set_shape(unknown_shape(shape.size()));

  const size_t count = axes->size();
  if (const std::optional<size_t> length = list_length(node, kPads)) check_pad_count(*length, count);
  for (size_t i = 0; i < count; ++i) {
    Dim& size = shape[(*axes)[i]];
    size = pads ? padded_size(mode, size, (*pads)[i], (*pads)[count + i]) : Dim::unknown();
  }
  node.set_shape(shape);
}

void Pad::eval(Evaluation& node) const {
  Tensor result = node.input(kData);
  const Extents extents = node.output_extents();
  if (count_elements(extents) == 0) return node.set_output(Tensor::zeros(result.dtype(), extents));

  const Tensor value = node.has(kValue) ? node.input(kValue) : Tensor::zeros(result.dtype(), {});
  const std::vector<std::vector<int64_t>> copied =
      sources(result.extents(), node.input(kPads), node.has(kAxes) ? &node.input(kAxes) : nullptr);
  // Last axis first: it is copied element by element, so do that while the tensor is smallest.
  for (size_t axis = copied.size(); axis-- > 0;) {
    if (!copied[axis].empty()) result = gathered(result, axis, copied[axis], &value);
  }
  node.set_output(result);
}

std::vector<std::vector<int64_t>> Pad::sources(const Extents& extents, const Tensor& pads, const Tensor* axes) const {
  const size_t rank = extents.size();
  const std::vector<int64_t> all = pads_of_all_axes(pads, axes, rank);
  std::vector<std::vector<int64_t>> copied(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (all[axis] != 0 || all[rank + axis] != 0) {
      copied[axis] = sources_along(mode, extents[axis], all[axis], all[rank + axis]);
    }
  }
  return copied;
}

void Pad::read(NodeReader& node) {
  if (node.opset >= 11) return;
  node.move_to_input(node.opset < 2 ? "paddings" : "pads", kPads);
  move_number_to_input(node, "value", kValue);
}

void Pad::write(NodeWriter& node) const {
  carried_type_needs(node, 21);
  const DType dtype = input_type(node, kData).dtype;
  if (is_integer(dtype)) node.require_opset(11);
  if (dtype == DType::kBool) node.require_opset(13);
  if (mode == Mode::kWrap) node.require_opset(19);
  if (node.has(kAxes) && node.opset < 18) write_without_axes(node);
  node.move_to_attribute(kPads, "pads", 11);
  move_number_to_attribute(node, kValue, "value", 11);
}

bool Pad::relayout(Relayout& layout) {
  layout.transpose_input(kData);
  if (layout.has(kAxes)) {
    if (layout.constant(kAxes) == nullptr) return false;
    layout.replace_input(kAxes, moved_axes(layout, *layout.constant(kAxes)));
    return true;
  }
  if (layout.constant(kPads) == nullptr) return false;
  const std::vector<int64_t> pads = layout.constant(kPads)->to_integers();
  std::vector<int64_t> moved;
  for (const size_t side : {size_t{0}, layout.rank()}) {
    for (const int64_t axis : layout.permutation) {
      moved.push_back(pads.at(side + axis));
    }
  }
  layout.replace_input(kPads, Tensor::list(moved));
  return true;
}

std::vector<Operand*> Pad::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[kData]);
  const auto given = [&](Input input) { return input < inputs.size() ? inputs[input] : nullptr; };
  const Tensor* axes =
      given(kAxes) != nullptr && given(kAxes)->fact().constant ? &*given(kAxes)->fact().constant : nullptr;
  if (x->shape() == nullptr || (given(kAxes) != nullptr && axes == nullptr)) return {};
  const size_t rank = x->shape()->size();
  if (is_late_type(x->dtype())) return {};
  if (const std::optional<Tensor>& pads = inputs[kPads]->fact().constant; pads && mode != Mode::kConstant) {
    return pad_by_gathering(mode, x, pads_of_all_axes(*pads, axes, rank));
  }
  if (axes == nullptr) return {};
  // With a zero in front of the pads, spreading their positions over all axes tells where to find each.
  std::vector<int64_t> positions(2 * axes->count());
  std::iota(positions.begin(), positions.end(), 1);
  const Term sources = x.list(pads_of_all_axes(Tensor::list(positions), axes, rank));
  const Term pads = concat({x.list({0}), Term(builder, inputs[kPads]).cast(DType::kInt64)}, 0);
  return {x.apply(*this, {pads.apply(Gather{}, {sources}), given(kValue)})};
}

}  // namespace edgewise::ops
