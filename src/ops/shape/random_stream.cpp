#include "ops/shape/random_stream.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace edgewise::ops {
namespace {

uint32_t fresh_seed() { return std::random_device()(); }

uint32_t bits_of_seed(float seed) {
  const bool is_whole = seed >= 0 && seed < 0x1p32F && seed == std::floor(seed);
  return is_whole ? static_cast<uint32_t>(seed) : std::bit_cast<uint32_t>(seed);
}

}  // namespace

RandomStream::RandomStream(const Seed<float>& seed) : bits_(seed.exists() ? bits_of_seed(seed.value) : fresh_seed()) {}

RandomStream::RandomStream(const Seed<int64_t>& seed)
    : bits_(seed.exists() ? static_cast<uint32_t>(seed.value ^ (seed.value >> 32)) : fresh_seed()) {}

// The distributions of <random> differ between libraries, so they are spelled out.
double RandomStream::uniform() {
  const uint64_t upper_27_bits = bits_() >> 5;
  const uint64_t lower_26_bits = bits_() >> 6;
  return static_cast<double>(upper_27_bits << 26 | lower_26_bits) * 0x1p-53;
}

// Marsaglia's polar method, which makes two at a time.
double RandomStream::normal() {
  if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
  while (true) {
    const double x = 2 * uniform() - 1;
    const double y = 2 * uniform() - 1;
    const double squared_radius = x * x + y * y;
    if (squared_radius >= 1 || squared_radius == 0) continue;
    const double factor = std::sqrt(-2 * std::log(squared_radius) / squared_radius);
    spare_normal_ = factor * x;
    return factor * y;
  }
}

}  // namespace edgewise::ops
