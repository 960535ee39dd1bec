#include "quant/bounded_sums.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/nn/conv.hpp"
#include "quant/qdq.hpp"

namespace edgewise {
namespace {

/// 255 times the sum of a pair must fit int16. A lane may wrap, as long as its results span less than 2^16.
constexpr int kLargestPair = 128;
constexpr int kLargestLane = 257;
constexpr int64_t kStepInputs = 4;

template <class Number>
float sum_of(std::span<const int32_t> members, std::span<const Number> row, bool absolute) {
  float sum = 0;
  for (const int32_t place : members) {
    sum += absolute ? std::fabs(static_cast<float>(row[place])) : static_cast<float>(row[place]);
  }
  return std::fabs(sum);
}

}  // namespace

bool SumBounds::apply_to(const Node& layer) {
  const auto* conv = layer.as<ops::Conv>();
  const Extents& extents = layer.constant_input(1)->extents();
  if (conv == nullptr) return extents.size() == 2;
  const bool is_depthwise = extents[1] == 1 && extents[0] == conv->group;
  constexpr int64_t kFewestStemWeights = 2048;
  return !is_depthwise && (extents[1] >= kStepInputs || count_elements(extents) >= kFewestStemWeights);
}

SumBounds::SumBounds(const Node& layer, int64_t steps_per_lane) {
  const auto* conv = layer.as<ops::Conv>();
  const Extents& extents = layer.constant_input(1)->extents();
  const int64_t taps = conv != nullptr ? count_elements(std::span(extents).subspan(2)) : 1;
  const int64_t channels = products_per_sum(layer).value() / taps;
  // Taps whose inputs follow each other in memory are read as one run.
  const bool has_runs = extents.size() > 3 && conv->group == 1 && conv->window.dilation(extents.size() - 3) == 1;
  const int64_t taps_per_run = has_runs ? extents.back() : 1;
  for (int64_t first_tap = 0; first_tap < taps; first_tap += taps_per_run) {
    for (int64_t item = 0; item < taps_per_run * channels; ++item) {
      const auto place = static_cast<int32_t>(item % channels * taps + first_tap + item / channels);
      if (item % 2 == 0) pairs_.emplace_back();
      pairs_.back().push_back(place);
      if (item % (kStepInputs * steps_per_lane) == 0) lanes_.resize(lanes_.size() + 2);
      lanes_[lanes_.size() - 2 + item / 2 % 2].push_back(place);
    }
  }
}

double SumBounds::least_scale(std::span<const float> weights) const {
  float scale = 0;
  for (const Members& pair : pairs_) {
    scale = std::max(scale, sum_of(pair, weights, false) / (kLargestPair - 1));
  }
  for (const Members& lane : lanes_) {
    scale = std::max(scale, sum_of(lane, weights, true) / (kLargestLane - 2));
  }
  return scale;
}

void SumBounds::enforce(std::span<const float> steps, std::span<int8_t> codes) const {
  const auto shrink = [&](const Members& members, bool absolute, float largest) {
    const auto excess = [&](int32_t place) {
      return codes[place] == 0 ? -std::numeric_limits<float>::infinity()
                               : static_cast<float>(std::abs(codes[place])) - std::fabs(steps[place]);
    };
    while (sum_of<int8_t>(members, codes, absolute) > largest) {
      int8_t& code = codes[std::ranges::max(members, {}, excess)];
      code = static_cast<int8_t>(code > 0 ? code - 1 : code + 1);
    }
  };
  // A pair that passes its bound has one sign, so shrinking for a lane never breaks one.
  for (const Members& pair : pairs_) {
    shrink(pair, false, kLargestPair);
  }
  for (const Members& lane : lanes_) {
    shrink(lane, true, kLargestLane);
  }
}

}  // namespace edgewise
