#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace edgewise {

/// Rounding takes time with the cube of a block's size.
inline constexpr int64_t kMostBlockSize = 128;

/// The mean and the covariance of the inputs that a layer's weights meet: all that its rounding needs to know of the
/// data.
///
/// The inputs are in the order of one output's weights, group after group. The covariance is kept only within blocks of
/// neighbours, which bounds both memory and time by the number of inputs.
struct InputMoments {
  int64_t observations = 0;
  int64_t inputs_per_group = 0;
  int64_t block_size = 0;
  std::vector<float> means;

  /// For each input, its covariance with those from the start of its block up to itself.
  std::vector<float> covariances;

  bool operator==(const InputMoments&) const = default;
};

/// By the name of the layer's result.
using LayerMoments = std::map<std::string, InputMoments>;

/// Neighbouring inputs of one group, whose covariances are kept.
struct InputBlock {
  int64_t group;
  int64_t first;  // within the group
  int64_t size;
  int64_t first_covariance;
};

std::vector<InputBlock> blocks_of(const InputMoments& moments);

/// How many covariances these blocks hold.
int64_t covariance_count(const InputMoments& moments);

/// Whether the sizes fit each other, and every number is finite.
bool is_sound(const InputMoments& moments);

}  // namespace edgewise
