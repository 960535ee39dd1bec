#include "kernels/weight_facts.hpp"

#include "kernels/byte_steps.hpp"

namespace edgewise::kernels {
namespace {

int16_t magnitude_of(int number) { return std::max(static_cast<int16_t>(number), static_cast<int16_t>(-number)); }

/// The extremes that decide a panel's facts.
class Examination {
 public:
  /// Takes at most kMostLaneSteps.
  void add_block(std::span<const ByteStep> steps) {
    std::array<ByPair<int16_t>, kMostLaneSteps> lanes = {};
    ByPair<int16_t> signed_sums = {};
    for (size_t step = 0; step < steps.size(); ++step) {
      const ByteStep pairs = steps[step];
      for (size_t i = 0; i < kPairsPerStep; ++i) {
        const int16_t a = first_of(pairs[i]);
        const int16_t b = second_of(pairs[i]);
        pair_[i] = std::max(pair_[i], magnitude_of(a + b));
        signed_sums[i] = static_cast<int16_t>(signed_sums[i] + a + b);
        lanes[step][i] = static_cast<int16_t>(magnitude_of(a) + magnitude_of(b));
      }
    }
    for (int length = 0; length < kLengths; ++length) {
      for (size_t lane = 0; lane < lanes.size() >> length; ++lane) {
        for (size_t i = 0; i < kPairsPerStep; ++i) {
          if (length > 0) lanes[lane][i] = static_cast<int16_t>(lanes[2 * lane][i] + lanes[2 * lane + 1][i]);
          lane_[length][i] = std::max(lane_[length][i], lanes[lane][i]);
        }
      }
    }
    for (size_t i = 0; i < kPairsPerStep; ++i) {
      signed_sum_[i] += signed_sums[i];
      absolute_sum_[i] += lanes[0][i];
    }
  }

  void narrow(WeightFacts& facts) const {
    // vpmaddubsw saturates a pair, and a lane's results must span less than 2^16.
    constexpr int kLargestPair = 128;
    constexpr int kLargestLane = 257;
    int64_t steps = 0;
    for (int length = 0; length < kLengths && std::ranges::max(lane_[length]) <= kLargestLane; ++length) {
      steps = int64_t{1} << length;
    }
    facts.lane_steps = std::ranges::max(pair_) <= kLargestPair ? std::min(facts.lane_steps, steps) : 0;
    for (size_t i = 0; i < kPairsPerStep; i += 2) {
      const int64_t twice_one_sign =
          int64_t{absolute_sum_[i]} + absolute_sum_[i + 1] + std::abs(signed_sum_[i] + signed_sum_[i + 1]);
      facts.largest_sum = std::max(facts.largest_sum, 255 * twice_one_sign / 2);
    }
  }

 private:
  static constexpr int kLengths = 4;  // of 1, 2, 4 and 8 steps
  static_assert(1 << (kLengths - 1) == kMostLaneSteps);

  ByPair<int16_t> pair_ = {};
  std::array<ByPair<int16_t>, kLengths> lane_ = {};
  ByPair<int32_t> signed_sum_ = {};
  ByPair<int32_t> absolute_sum_ = {};
};

}  // namespace

WeightFacts examine(const WeightView& weights, const PanelLayout& layout) {
  WeightFacts facts{.lane_steps = kMostLaneSteps};
  ByteStepReader reader(weights, layout);
  for_each_panel(layout, [&](PanelColumns columns) {
    Examination examination;
    for (int64_t run = 0; run < layout.runs; ++run) {
      const std::span<const ByteStep> steps = reader.read(columns, run);
      for (size_t first = 0; first < steps.size(); first += kMostLaneSteps) {
        examination.add_block(steps.subspan(first, std::min<size_t>(kMostLaneSteps, steps.size() - first)));
      }
    }
    examination.narrow(facts);
  });
  return reader.fit_bytes() ? facts : WeightFacts{.fit_bytes = false};
}

}  // namespace edgewise::kernels
