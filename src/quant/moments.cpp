#include "quant/moments.hpp"

#include <algorithm>
#include <cmath>

namespace edgewise {
namespace {

int64_t triangle(int64_t size) { return size * (size + 1) / 2; }

}  // namespace

std::vector<InputBlock> blocks_of(const InputMoments& moments) {
  std::vector<InputBlock> blocks;
  int64_t covariances = 0;
  for (int64_t group = 0; group < std::ssize(moments.means) / moments.inputs_per_group; ++group) {
    for (int64_t first = 0; first < moments.inputs_per_group; first += moments.block_size) {
      blocks.push_back({group, first, std::min(moments.block_size, moments.inputs_per_group - first), covariances});
      covariances += triangle(blocks.back().size);
    }
  }
  return blocks;
}

int64_t covariance_count(const InputMoments& moments) {
  const std::vector<InputBlock> blocks = blocks_of(moments);
  return blocks.empty() ? 0 : blocks.back().first_covariance + triangle(blocks.back().size);
}

bool is_sound(const InputMoments& moments) {
  const auto are_finite = [](const std::vector<float>& numbers) {
    return std::all_of(numbers.begin(), numbers.end(), [](float number) { return std::isfinite(number); });
  };
  const int64_t inputs = std::ssize(moments.means);
  const bool has_layout = moments.block_size > 0 &&
                          moments.block_size <= std::min(moments.inputs_per_group, kMostBlockSize) &&
                          moments.inputs_per_group <= inputs && inputs % moments.inputs_per_group == 0;
  return moments.observations > 0 && moments.observations < (int64_t{1} << 62) && has_layout &&
         covariance_count(moments) == std::ssize(moments.covariances) && are_finite(moments.means) &&
         are_finite(moments.covariances);
}

}  // namespace edgewise
