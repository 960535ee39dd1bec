#pragma once

#include <vector>

#include "ops/op.hpp"

namespace edgewise {

/// Lets a transpose pass through a node: `op(x)` becomes `Transpose(op'(Transpose(x, permutation)), its inverse)`.
/// The operator's `relayout` turns its own attributes into those of `op'`, and says here what becomes of each input.
/// Every output has the rank of the permutation.
class Relayout {
 public:
  struct Input {
    const Fact* fact = nullptr;                        // null where left out
    bool transposed = false;                           // after gaining leading unit axes, as in broadcasting
    std::optional<Tensor> replacement = std::nullopt;  // a new constant in its place
  };

  /// `channels_to_last(4)` moves a node from NCHW to NHWC.
  Permutation permutation;
  std::vector<Input> inputs;

  size_t rank() const { return permutation.size(); }

  /// Where an axis, which may count from the end, has moved to.
  int64_t moved_axis(int64_t axis) const { return inverse(permutation)[normalize_axis(axis, rank())]; }

  bool has(size_t index) const { return index < inputs.size() && inputs[index].fact != nullptr; }

  /// Null where the input is left out, or is not constant.
  const Tensor* constant(size_t index) const {
    return has(index) && inputs[index].fact->constant ? &*inputs[index].fact->constant : nullptr;
  }

  void transpose_input(size_t index) { inputs[index].transposed = true; }

  void transpose_all_inputs() {
    for (Input& input : inputs) {
      input.transposed = input.fact != nullptr;
    }
  }

  void replace_input(size_t index, Tensor tensor) {
    if (index >= inputs.size()) inputs.resize(index + 1);
    inputs[index].replacement = std::move(tensor);
  }
};

}  // namespace edgewise
