#include "data/stored_array.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace edgewise {

RangeReader reader_of(SharedBytes contents) {
  return [whole = std::move(contents)](size_t offset, size_t size) {
    return SharedBytes{whole.bytes.subspan(offset, size), whole.owner};
  };
}

StoredArray StoredArray::of(const Tensor& tensor) {
  return {tensor.dtype(), tensor.extents(), reader_of({tensor.bytes(), std::make_shared<Tensor>(tensor)})};
}

Tensor StoredArray::block(int64_t index, const Extents& block_extents) const {
  if (index < 0 || checked_multiply(index + 1, count_elements(block_extents)) > count_elements(extents)) {
    fail_internal("an array of {} has no block {} of {}", format_extents(extents), index,
                  format_extents(block_extents));
  }
  const size_t size = count_bytes(dtype, block_extents);
  return {dtype, block_extents, read(index * size, size)};
}

}  // namespace edgewise
