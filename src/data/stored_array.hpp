#pragma once

#include <functional>

#include "tensor/tensor.hpp"

namespace edgewise {

/// Reads a range of bytes that is known to exist. Several threads may call it at once.
using RangeReader = std::function<SharedBytes(size_t offset, size_t size)>;

RangeReader reader_of(SharedBytes contents);

/// An array that stays in its file until a part of it is asked for, so that a large stack of samples streams.
struct StoredArray {
  DType dtype = DType::kUnknown;
  Extents extents;
  RangeReader read;  // the elements, row-major and in this machine's byte order

  static StoredArray of(const Tensor& tensor);

  /// Takes the elements as a run of blocks of the same extents, and loads one.
  Tensor block(int64_t index, const Extents& block_extents) const;

  Tensor load() const { return block(0, extents); }
};

}  // namespace edgewise
