#pragma once

#include <optional>
#include <vector>

#include "tensor/tensor.hpp"

namespace edgewise {

/// What is known of a value before it is computed.
struct Fact {
  Type type;

  /// Its content, where that is the same in every run.
  std::optional<Tensor> constant = std::nullopt;

  /// Otherwise, for a small integer tensor that is made of sizes: its elements as expressions, in row-major order.
  /// This is what lets a chain of Shape, Slice and Concat fold while the batch stays open.
  std::optional<Shape> elements = std::nullopt;

  static Fact of(const Tensor& tensor) { return {tensor.type(), tensor}; }

  /// The elements of a small integer or bool tensor, from whichever of the two is known.
  std::optional<Shape> dims() const;

  /// The elements of a constant.
  std::optional<std::vector<int64_t>> integers() const;

  bool operator==(const Fact&) const = default;
};

/// Tensors up to this many elements are computed or followed symbolically during inference.
inline constexpr int64_t kSmallTensor = 256;

/// A value in a graph, as an operator sees it while it builds or edits nodes.
class Operand {
 public:
  const Fact& fact() const { return fact_; }
  const Type& type() const { return fact_.type; }
  DType dtype() const { return fact_.type.dtype; }

  /// Null when the rank is unknown.
  const Shape* shape() const { return fact_.type.shape ? &*fact_.type.shape : nullptr; }

 protected:
  Fact fact_;
};

}  // namespace edgewise
