#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.hpp"

// AVX2 multiplies bytes into 16-bit sums, which are fast, and exact only for weights that are small enough together.
// The kernels prove that for themselves, so these bounds decide speed and never a result. They also keep other
// runtimes, which do not check, from saturating.

namespace edgewise {

/// Which of one output's weights share a 16-bit sum.
///
/// A kernel reads the inputs tap by tap, four neighbours in a step. The first two are one *pair*, and the last two
/// another. The first pairs of some consecutive steps make one *lane*, and the second pairs another.
class SumBounds {
 public:
  /// Not to a depthwise layer, which kernels multiply otherwise, nor to a small stem: its filters cancel most of a
  /// smooth image, and need every bit.
  static bool apply_to(const Node& layer);

  /// For rows of weights in ONNX's order, [channel][tap].
  SumBounds(const Node& layer, int64_t steps_per_lane);

  /// The least scale at which a row keeps the bounds, with a little room for rounding.
  double least_scale(std::span<const float> weights) const;

  /// Moves the few codes that rounding took past a bound. `steps` are the weights in units of their scale.
  void enforce(std::span<const float> steps, std::span<int8_t> codes) const;

 private:
  /// The places of its weights within a row.
  using Members = std::vector<int32_t>;

  std::vector<Members> pairs_;
  std::vector<Members> lanes_;
};

}  // namespace edgewise
