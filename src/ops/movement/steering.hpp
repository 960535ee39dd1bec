#pragma once

#include "ops/inference.hpp"
#include "ops/relayout.hpp"

// Inputs that steer an operator: single numbers, and lists of sizes, positions or axes. Inference may know all of one,
// its length, or nothing. A scalar and a list of one pass for each other, as exporters write both.

namespace edgewise::ops {

/// Fails unless the input is int32 or int64.
void expect_indices(const Inference& node, size_t index);

/// Fails unless the input may have exactly one element. `what` names it.
void expect_one_number(const Inference& node, size_t index, std::string_view what);

/// The same for a value of any origin, which must also be of `dtype`.
void expect_one(const Type& type, DType dtype, std::string_view what);

/// The integer that an input holds, or an unknown. Fails if that is less than `least`.
Dim scalar_size(const Inference& node, size_t index, std::string_view what, int64_t least);

/// The entries, if known. Fails unless the input is a list of integers.
std::optional<Shape> list_entries(const Inference& node, size_t index);

/// The length, if known.
std::optional<size_t> list_length(const Inference& node, size_t index);

/// For a list of sizes: its entries, which are unknowns where only its length is known. Fails on a negative one.
std::optional<Shape> list_sizes(const Inference& node, size_t index);

/// The axes from `first` to the last.
std::vector<int64_t> axes_from(size_t first, size_t rank);

/// Counts each axis from the front. Fails on one that is out of range or repeated.
std::vector<size_t> normalize_axes(std::span<const int64_t> axes, size_t rank);

/// The axes that an optional input lists, if known. Without that input, they are the first `default_count`.
std::optional<std::vector<size_t>> list_axes(const Inference& node, size_t index, size_t rank, size_t default_count);

/// Where a list of axes has moved to, in the same element type.
Tensor moved_axes(const Relayout& layout, const Tensor& axes);

}  // namespace edgewise::ops
