#include "ops/work.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "ops/math/determinant.hpp"
#include "ops/nn/normalization.hpp"
#include "ops/nn/pool.hpp"
#include "ops/vision/regions.hpp"
#include "ops/vision/suppression.hpp"

namespace edgewise {
namespace {

/// At most, and for the operators that gather from many places without multiplying by weights.
std::optional<int64_t> reads_per_output(const Op& op, const Extents& input) {
  if (const auto* pool = op.as<ops::Pool>()) {
    return std::min(count_elements(pool->window.kernel_shape), count_elements(input));
  }
  if (const auto* norm = op.as<ops::LocalResponseNorm>()) return std::min(norm->size, input[1]);
  if (op.is<ops::Determinant>()) return checked_multiply(input.back(), checked_multiply(input.back(), input.back()));

  const auto* align = op.as<ops::RoiAlign>();
  if (align == nullptr && !op.is<ops::MaxRoiPool>()) return std::nullopt;
  constexpr int64_t kNeighbours = 4;
  const int64_t ratio = align != nullptr ? align->sampling_ratio : 0;
  return ratio > 0 ? kNeighbours * ratio * ratio : checked_multiply(input[2], input[3]);
}

/// Each score's box may be compared with every other.
int64_t comparisons_of_boxes(const Type& scores) {
  if (!scores.is_static()) return 0;
  const Extents extents = extents_of(*scores.shape);
  return checked_multiply(count_elements(extents), extents.back());
}

}  // namespace

int64_t count_work(const Op& op, InputFacts inputs, const Fact& first_output) {
  if (op.is<ops::NonMaxSuppression>()) return comparisons_of_boxes(inputs[1]->type);
  if (!first_output.type.is_static()) return 0;
  if (!inputs.empty() && inputs[0] != nullptr && inputs[0]->type.is_static()) {
    if (const std::optional<int64_t> reads = reads_per_output(op, extents_of(*inputs[0]->type.shape))) {
      return checked_multiply(product(*first_output.type.shape).value(), *reads);
    }
  }
  const Dim macs = count_macs(op, inputs, first_output);
  return macs.is_static() ? macs.value() : 0;
}

}  // namespace edgewise
