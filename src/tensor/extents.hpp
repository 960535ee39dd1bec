#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace edgewise {

/// The sizes of a tensor that exists. Sizes that may still be open are a Shape.
using Extents = std::vector<int64_t>;

/// Axis i of a transposed tensor is axis permutation[i] of the original, as in ONNX and NumPy.
using Permutation = std::vector<int64_t>;

/// Fails on a negative size and on overflow.
int64_t count_elements(std::span<const int64_t> extents);

/// In elements, for a dense row-major tensor.
Extents strides_of(std::span<const int64_t> extents);

/// The strides that read a dense tensor of `extents` as if it had rank `rank` and were broadcast: 0 along unit axes.
Extents broadcast_strides(std::span<const int64_t> extents, size_t rank);

/// Steps `index` to the next position within `extents`, last axis fastest. Returns false after the last.
bool next_index(std::span<int64_t> index, std::span<const int64_t> extents);

/// Turns an axis that may count from the end into one that does not. Fails when it is out of range.
size_t normalize_axis(int64_t axis, size_t rank);

bool is_permutation(std::span<const int64_t> permutation);
bool is_identity(std::span<const int64_t> permutation);
Permutation inverse(std::span<const int64_t> permutation);

/// {0, 2, 3, 1} for rank 4: from ONNX's layout to channels-last.
Permutation channels_to_last(size_t rank);

template <class T>
std::vector<T> permute(const std::vector<T>& items, std::span<const int64_t> permutation) {
  std::vector<T> permuted;
  permuted.reserve(permutation.size());
  for (const int64_t axis : permutation) {
    permuted.push_back(items.at(axis));
  }
  return permuted;
}

/// "1x3x224x224", or "scalar".
std::string format_extents(std::span<const int64_t> extents);

}  // namespace edgewise
