#pragma once

#include <optional>
#include <vector>

#include "tensor/tensor.hpp"

// From real multipliers to weights and shifts.

namespace edgewise::vta {

struct ScaledTerm {
  Tensor weights;                   // int8, by output channel
  std::vector<double> multipliers;  // from each channel's sum to codes
  int64_t taps = 1;                 // how often each weight is used in a sum
};

/// `(bias + Σ sum << (finest - shift)) >> finest`, where `finest` is the longest of the shifts.
struct ShiftedSum {
  struct Term {
    Tensor weights;
    int64_t shift;
    bool is_exact;  // whether the multipliers were that power of two, so that no weight had to be rounded again
  };

  std::vector<Term> terms;
  std::vector<int32_t> bias;  // with the half that makes the shift round to nearest
};

/// Folds what is left of each multiplier beside its shift into the weights. No sum can overflow. Nothing where a weight
/// is so large that it would need a shift to the left.
std::optional<ShiftedSum> fold_into_shifts(std::span<const ScaledTerm> terms, std::span<const double> offsets);

}  // namespace edgewise::vta
