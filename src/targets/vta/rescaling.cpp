#include "targets/vta/rescaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/function_ref.hpp"
#include "quant/scheme.hpp"

namespace edgewise::vta {
namespace {

constexpr double kLargestInput = 128;

/// An offset this far beyond what the terms can undo gives the same codes as any larger one.
constexpr double kBeyondCodes = 256;

void for_each_row(const ScaledTerm& term, FunctionRef<void(size_t channel, std::span<const int8_t> row)> visit) {
  const std::span<const int8_t> weights = term.weights.values<int8_t>();
  const size_t length = weights.size() / term.multipliers.size();
  for (size_t channel = 0; channel < term.multipliers.size(); ++channel) {
    visit(channel, weights.subspan(channel * length, length));
  }
}

/// The longest with which the weights still round to int8. Adds what the term can reach, in codes, to `reach`.
int64_t longest_shift(const ScaledTerm& term, std::span<double> reach) {
  double ratio = std::ldexp(1.0, kMostLayerShift);
  for_each_row(term, [&](size_t channel, std::span<const int8_t> row) {
    const double multiplier = term.multipliers[channel];
    const auto [least, most] = std::ranges::minmax(row);
    for (const double weight : {least * multiplier, most * multiplier}) {
      if (weight != 0) ratio = std::min(ratio, (weight > 0 ? 127.49 : -128.49) / weight);
    }
    int64_t total = 0;
    for (const int8_t weight : row) {
      total += std::abs(weight);
    }
    // Rounding may double a small weight.
    reach[channel] += 2 * kLargestInput * std::fabs(multiplier) * static_cast<double>(total * term.taps);
  });
  return std::ilogb(ratio);
}

ShiftedSum::Term folded(const ScaledTerm& term, int64_t shift) {
  constexpr double kRoundingOfFloats = 1e-3;
  TensorDraft draft(DType::kInt8, term.weights.extents());
  int8_t* result = draft.values<int8_t>().data();
  bool is_exact = true;
  for_each_row(term, [&](size_t channel, std::span<const int8_t> row) {
    const double factor = std::ldexp(term.multipliers[channel], static_cast<int>(shift));
    for (const int8_t weight : row) {
      *result = static_cast<int8_t>(std::lrint(weight * factor));
      is_exact = is_exact && std::fabs(weight * factor - *result) < kRoundingOfFloats;
      ++result;
    }
  });
  return {draft.finish(), shift, is_exact};
}

}  // namespace

std::optional<ShiftedSum> fold_into_shifts(std::span<const ScaledTerm> terms, std::span<const double> offsets) {
  std::vector<double> reach(offsets.size(), kBeyondCodes);
  std::vector<int64_t> shifts;
  for (const ScaledTerm& term : terms) {
    shifts.push_back(longest_shift(term, reach));
  }
  std::vector<double> bounded;
  double largest = 0;
  for (size_t channel = 0; channel < offsets.size(); ++channel) {
    bounded.push_back(std::clamp(offsets[channel], -reach[channel], reach[channel]));
    largest = std::max(largest, reach[channel] + std::fabs(bounded.back()));
  }
  const int64_t safe = std::ilogb(std::numeric_limits<int32_t>::max() / largest);
  if (std::min(std::ranges::min(shifts), safe) < 0) return std::nullopt;

  ShiftedSum sum;
  for (size_t i = 0; i < terms.size(); ++i) {
    sum.terms.push_back(folded(terms[i], std::min(shifts[i], safe)));
  }
  const auto finest = static_cast<int>(std::min(std::ranges::max(shifts), safe));
  for (const double offset : bounded) {
    sum.bias.push_back(static_cast<int32_t>(std::llrint(std::ldexp(offset, finest)) + (int64_t{1} << finest) / 2));
  }
  return sum;
}

}  // namespace edgewise::vta
