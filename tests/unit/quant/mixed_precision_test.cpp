#include "quant/mixed_precision.hpp"

#include <cmath>

#include <gtest/gtest.h>

#include "base/random.hpp"

namespace edgewise::testing {
namespace {

/// The MACs in float, and the noise of the rest.
LayerCost total_of(std::span<const LayerCost> layers, const FloatChoice& choice) {
  LayerCost total{0, 0};
  for (size_t i = 0; i < layers.size(); ++i) {
    total.macs += choice[i] ? layers[i].macs : 0;
    total.noise += choice[i] ? 0 : layers[i].noise;
  }
  return total;
}

int64_t fewest_by_brute_force(std::span<const LayerCost> layers, double budget) {
  int64_t fewest = std::numeric_limits<int64_t>::max();
  for (size_t bits = 0; bits < size_t{1} << layers.size(); ++bits) {
    FloatChoice choice;
    for (size_t i = 0; i < layers.size(); ++i) {
      choice.push_back((bits >> i & 1) != 0);
    }
    if (total_of(layers, choice).noise <= budget) fewest = std::min(fewest, total_of(layers, choice).macs);
  }
  return fewest;
}

TEST(MixedPrecision, FindsTheFewestMacsWhereNoiseAddsUp) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<LayerCost> layers(random.integer(0, 10));
    for (LayerCost& layer : layers) {
      layer = {random.integer(1, 1000), std::exp(random.uniform(-8, 0))};
    }
    const double budget = std::exp(random.uniform(-6, 1));
    const auto choice =
        fewest_macs_in_float(layers, [&](const FloatChoice& trial) { return total_of(layers, trial).noise <= budget; });
    ASSERT_TRUE(choice);
    EXPECT_LE(total_of(layers, *choice).noise, budget);
    // Each layer may cost the search 0.02 dB.
    EXPECT_LE(total_of(layers, *choice).macs, fewest_by_brute_force(layers, budget / 1.05));
  }
}

TEST(MixedPrecision, TrialsOverruleTheModel) {
  const std::vector<LayerCost> layers = {{10, 1}, {20, 0.1}, {30, 0}};
  EXPECT_EQ(fewest_macs_in_float(layers, [](const FloatChoice& trial) { return trial[2]; }),
            (FloatChoice{false, false, true}));
  EXPECT_FALSE(fewest_macs_in_float(layers, [](const FloatChoice&) { return false; }));
}

TEST(MixedPrecision, OffendersAreCheapAndLoud) {
  const std::vector<LayerCost> layers = {{1, 0.6}, {200, 0.2}, {1, 0.01}, {90, 0.09}, {2, 0.1}};
  EXPECT_EQ(worst_offenders(layers, 1, 0, 100), (FloatChoice{true, false, false, false, true}));
  EXPECT_EQ(worst_offenders(layers, 1, 0.5, 100), (FloatChoice{true, false, false, false, false}));
}

}  // namespace
}  // namespace edgewise::testing
