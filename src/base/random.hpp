#pragma once

#include <cstdint>

namespace edgewise {

/// Seeded random numbers that are the same everywhere, which the distributions of <random> are not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits();

  /// From `low` to `high`, both included.
  int64_t integer(int64_t low, int64_t high);

  float uniform(float low, float high);
  bool chance(float probability) { return uniform(0, 1) < probability; }

 private:
  uint64_t state_;
};

}  // namespace edgewise
