#pragma once

#include <string>
#include <string_view>

#include "data/stored_array.hpp"

namespace edgewise {

/// No header is longer than this. NumPy itself refuses those over 10,000 bytes.
inline constexpr size_t kNpyHeadSize = 16384;

bool is_npy(std::string_view contents);

/// Opens a .npy of `size` bytes, of which `head` holds the first kNpyHeadSize, or all if there are fewer.
StoredArray open_npy(std::string_view head, size_t size, RangeReader read);
StoredArray open_npy(const SharedBytes& contents);

/// False for the floats of 8 bits, and for all narrower types.
bool fits_npy(DType dtype);

/// NumPy has no bfloat16, so that is widened to float32.
std::string encode_npy(const Tensor& tensor);

void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace edgewise
