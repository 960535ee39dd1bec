#include "base/random.hpp"

namespace edgewise {

// The SplitMix64 generator of Steele, Lea and Flood.
uint64_t Random::bits() {
  state_ += 0x9e3779b97f4a7c15ULL;
  uint64_t mixed = (state_ ^ (state_ >> 30)) * 0xbf58476d1ce4e5b9ULL;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebULL;
  return mixed ^ (mixed >> 31);
}

int64_t Random::integer(int64_t low, int64_t high) {
  const uint64_t choices = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
  const uint64_t offset = choices == 0 ? bits() : bits() % choices;
  return static_cast<int64_t>(static_cast<uint64_t>(low) + offset);
}

float Random::uniform(float low, float high) {
  const float fraction = static_cast<float>(bits() >> 40) * 0x1p-24F;
  return low + (high - low) * fraction;
}

}  // namespace edgewise
