#pragma once

#include <span>

#include "tensor/tensor.hpp"

// Files pack elements of 4 or 2 bits into bytes, the first in the lowest bits. In a Tensor each has a byte of its own,
// sign-extended for a signed integer. Wider types pass through these functions as they are, with no copy.

namespace edgewise {

size_t packed_size(DType dtype, std::span<const int64_t> extents);

/// Fails unless the size fits exactly.
Tensor unpack_elements(DType dtype, Extents extents, SharedBytes packed);

/// A tensor whose bytes are those of the file.
Tensor pack_elements(const Tensor& tensor);

}  // namespace edgewise
