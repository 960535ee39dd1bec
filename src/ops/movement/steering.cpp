#include "ops/movement/steering.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ops/shape/stated_count.hpp"

namespace edgewise::ops {
namespace {

bool may_be_single(const Type& type) { return !type.shape || !differs(product(*type.shape), 1); }

void expect_list(const Inference& node, size_t index) {
  const Type& type = node.input(index).type;
  if (!is_integer(node.dtype(index)) || (type.shape && type.shape->size() > 1)) {
    fail("input {} must be a list of integers, but is {}", index, type.to_string());
  }
}

}  // namespace

void expect_indices(const Inference& node, size_t index) {
  const DType dtype = node.dtype(index);
  if (dtype == DType::kInt32 || dtype == DType::kInt64) return;
  fail("input {} must be int32 or int64, but is {}", index, name_of(dtype));
}

void expect_one_number(const Inference& node, size_t index, std::string_view what) {
  node.dtype(index);  // fails for a sequence
  const Type& type = node.input(index).type;
  if (!may_be_single(type)) fail("{} must be one number, but is {}", what, type.to_string());
}

void expect_one(const Type& type, DType dtype, std::string_view what) {
  if (type.is_tensor() && type.dtype == dtype && may_be_single(type)) return;
  fail("{} must be one {}, but is {}", what, name_of(dtype), type.to_string());
}

Dim scalar_size(const Inference& node, size_t index, std::string_view what, int64_t least) {
  expect_one_number(node, index, what);
  const std::optional<Shape> content = node.dims(index);
  Dim size = content ? content->front() : Dim::unknown();
  if (size.is_static() && size.value() < least) fail("{} must be at least {}, but is {}", what, least, size.value());
  return size;
}

std::optional<Shape> list_entries(const Inference& node, size_t index) {
  expect_list(node, index);
  if (const auto integers = node.integers(index)) return shape_of(*integers);
  return node.dims(index);
}

std::optional<size_t> list_length(const Inference& node, size_t index) {
  expect_list(node, index);
  const Fact& list = node.input(index);
  if (!list.type.is_static()) return std::nullopt;
  // A length becomes a rank, and one that a file merely declares could be any number.
  const int64_t length = product(*list.type.shape).value();
  check_stated_count(length, "axes or parts in one list");
  if (!list.constant && length > kSmallTensor) return std::nullopt;
  return length;
}

std::optional<Shape> list_sizes(const Inference& node, size_t index) {
  std::optional<Shape> sizes = list_entries(node, index);
  if (!sizes) {
    const std::optional<size_t> length = list_length(node, index);
    return length ? std::optional(unknown_shape(*length)) : std::nullopt;
  }
  for (const Dim& size : *sizes) {
    if (size.is_static() && size.value() < 0) {
      fail("input {} must not hold negative numbers, but is {}", index, format_shape(*sizes));
    }
  }
  return sizes;
}

std::vector<int64_t> axes_from(size_t first, size_t rank) {
  std::vector<int64_t> axes(rank - first);
  std::iota(axes.begin(), axes.end(), static_cast<int64_t>(first));
  return axes;
}

std::vector<size_t> normalize_axes(std::span<const int64_t> axes, size_t rank) {
  std::vector<size_t> normalized;
  std::vector<bool> seen(rank, false);
  for (const int64_t given : axes) {
    const size_t axis = normalize_axis(given, rank);
    if (seen[axis]) fail("the axes [{}] name axis {} twice", join(axes), axis);
    seen[axis] = true;
    normalized.push_back(axis);
  }
  return normalized;
}

std::optional<std::vector<size_t>> list_axes(const Inference& node, size_t index, size_t rank, size_t default_count) {
  if (!node.has(index)) return normalize_axes(axes_from(0, default_count), rank);
  expect_list(node, index);
  const std::optional<std::vector<int64_t>> axes = node.integers(index);
  if (!axes) return std::nullopt;
  return normalize_axes(*axes, rank);
}

Tensor moved_axes(const Relayout& layout, const Tensor& axes) {
  std::vector<int64_t> moved = axes.to_integers();
  for (int64_t& axis : moved) {
    axis = layout.moved_axis(axis);
  }
  return Tensor::from_integers(axes.dtype(), axes.extents(), moved);
}

}  // namespace edgewise::ops
