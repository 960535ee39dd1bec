#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tensor/dim.hpp"
#include "tensor/dtype.hpp"
#include "tensor/extents.hpp"

namespace edgewise {

/// Sizes that may be open.
using Shape = std::vector<Dim>;

Shape shape_of(std::span<const int64_t> extents);
Shape unknown_shape(size_t rank);
bool is_static(std::span<const Dim> shape);

/// Fails unless static.
Extents extents_of(std::span<const Dim> shape);

Dim product(std::span<const Dim> shape);

/// NumPy's rule. Fails when the shapes provably do not fit.
Shape broadcast(const Shape& a, const Shape& b);

/// "[N, 3, 224, 224]".
std::string format_shape(std::span<const Dim> shape);

/// What a value holds: a tensor, a sequence of tensors, or an optional one of those. Quantization is no part of it.
struct Type {
  DType dtype = DType::kUnknown;
  std::optional<Shape> shape = std::nullopt;  // absent when the rank is unknown; of every item, for a sequence
  bool is_sequence = false;
  bool is_optional = false;

  bool is_tensor() const { return !is_sequence && !is_optional; }

  /// A tensor whose sizes are all known.
  bool is_static() const;

  /// Whether no fact of one contradicts the other.
  bool is_compatible_with(const Type& other) const;

  /// "float32[N, 3]", "float32[*]" for an unknown rank, "optional<sequence<int64[]>>".
  std::string to_string() const;

  bool operator==(const Type&) const = default;
};

/// What is true of a value that has one type or the other, such as the result of an If.
Type either(const Type& a, const Type& b);

/// A model's input or output.
struct Port {
  std::string name;
  Type type;
};

}  // namespace edgewise
