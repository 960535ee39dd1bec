#pragma once

#include <variant>
#include <vector>

#include "tensor/tensor.hpp"

namespace edgewise {

/// What a value of any Type holds at run time. An optional is either nothing or its content.
class Datum {
 public:
  struct Sequence {
    DType dtype = DType::kUnknown;
    std::vector<Tensor> items;
  };

  /// Nothing: an empty optional, or an input that was left out.
  Datum() = default;
  Datum(Tensor tensor) : content_(std::move(tensor)) {}
  Datum(Sequence sequence) : content_(std::move(sequence)) {}

  bool is_nothing() const { return std::holds_alternative<std::monostate>(content_); }
  bool is_tensor() const { return std::holds_alternative<Tensor>(content_); }

  /// These fail when it holds something else.
  const Tensor& tensor() const;
  const Sequence& sequence() const;

  Type type() const;

 private:
  std::variant<std::monostate, Tensor, Sequence> content_;
};

}  // namespace edgewise
