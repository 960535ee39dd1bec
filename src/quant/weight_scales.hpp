#pragma once

#include <optional>

#include "quant/bounded_sums.hpp"
#include "quant/moments.hpp"
#include "quant/scheme.hpp"

namespace edgewise {

/// What the scales of a layer's weights depend on.
struct WeightProblem {
  const Node& layer;
  Tensor rows;  // the weights of each output
  float input_scale;
  const InputMoments* moments;  // may be null, as may the bias
  const Tensor* bias;

  /// Where a shift makes codes of the sums: what each row must sum to for one step of those. Otherwise empty.
  std::span<const double> sums_per_code = {};
};

struct WeightScales {
  std::vector<float> scales;  // for each row
  std::optional<SumBounds> bounds;
};

/// Where the scheme bounds sums, lanes are as long as they can be while the layer's noise stays nearly the same.
WeightScales choose_scales(const WeightProblem& problem, const Scheme& scheme);

}  // namespace edgewise
