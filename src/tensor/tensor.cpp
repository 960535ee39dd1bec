#include "tensor/tensor.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/file.hpp"

namespace edgewise {

size_t count_bytes(DType dtype, std::span<const int64_t> extents) {
  ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count_elements(extents), size_of(dtype), &bytes)) {
    fail("a tensor of the shape {} is too large for a 32-bit processor", format_extents(extents));
  }
  return bytes;
}

TensorDraft::TensorDraft(DType dtype, Extents extents)
    : dtype_(dtype),
      extents_(std::move(extents)),
      size_(count_bytes(dtype, extents_)),
      storage_(allocate_aligned(size_)) {}

Tensor::Tensor(DType dtype, Extents extents, SharedBytes storage)
    : dtype_(dtype), extents_(std::move(extents)), count_(count_elements(extents_)), storage_(std::move(storage)) {
  if (dtype == DType::kUnknown) fail("a tensor has no element type");
  if (const size_t needed = count_bytes(dtype, extents_); needed != bytes().size()) {
    fail("a tensor of type {} needs {} bytes, but has {}", type().to_string(), needed, bytes().size());
  }
  if (reinterpret_cast<uintptr_t>(bytes().data()) % size_of(dtype) != 0) {
    release_pages(std::exchange(storage_, SharedBytes::copy_of(storage_.text())));
  }
}

Tensor Tensor::zeros(DType dtype, Extents extents) { return TensorDraft(dtype, std::move(extents)).finish(); }

Tensor Tensor::copy_of(DType dtype, Extents extents, std::span<const std::byte> bytes) {
  return {dtype, std::move(extents), SharedBytes::copy_of(SharedBytes{bytes}.text())};
}

Tensor Tensor::reshaped(Extents extents) const { return {dtype_, std::move(extents), storage_}; }

Tensor Tensor::rows(int64_t begin, int64_t end) const {
  if (rank() == 0 || begin < 0 || end < begin || end > extents_[0]) {
    fail_internal("{} has no rows {} to {}", type().to_string(), begin, end);
  }
  const size_t row_bytes = count_bytes(dtype_, std::span(extents_).subspan(1));
  Extents part = extents_;
  part[0] = end - begin;
  return {dtype_, part, {bytes().subspan(begin * row_bytes, part[0] * row_bytes), storage_.owner}};
}

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || extents_ != other.extents_) return false;
  return bytes().data() == other.bytes().data() || storage_.text() == other.storage_.text();
}

uint64_t Tensor::hash() const {
  // The head tells weights apart, and keeps hashing a large one cheap.
  constexpr size_t kHashedBytes = 1024;
  uint64_t hash = combine_hashes(static_cast<uint64_t>(dtype_), count_);
  return combine_hashes(hash, checksum(bytes().first(std::min(bytes().size(), kHashedBytes))));
}

void Tensor::expect_dtype(DType dtype) const {
  if (dtype != dtype_) fail("expected a {} tensor, but got {}", name_of(dtype), type().to_string());
}

}  // namespace edgewise
