#include "ops/movement/steering.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise::ops {
namespace {

void expect_list(const Inference& node, size_t index) {
  const Type& type = node.input(index).type;
  if (!is_integer(node.dtype(index)) || (type.shape && type.shape->size() > 1)) {
    fail("input {} must be a list of integers, but is {}", index, type.to_string());
  }
}

}  // namespace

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
  if (!node.has(index)) {
    std::vector<int64_t> leading(default_count);
    std::iota(leading.begin(), leading.end(), 0);
    return normalize_axes(leading, rank);
  }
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
