#include "tensor/movement.hpp"

#include <cstring>
#include <numeric>

#include "base/error.hpp"

namespace edgewise {
namespace {

template <size_t kSize>
void copy_row(std::byte* to, const std::byte* from, int64_t count, int64_t stride) {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * kSize, from + i * stride * static_cast<int64_t>(kSize), kSize);
  }
}

auto row_copier(size_t element_size) {
  if (element_size == 1) return copy_row<1>;
  if (element_size == 2) return copy_row<2>;
  return element_size == 4 ? copy_row<4> : copy_row<8>;
}

}  // namespace

Tensor materialize(const Tensor& source, const StridedView& view) {
  TensorDraft result(source.dtype(), view.extents);
  if (result.bytes().empty()) return result.finish();

  const auto size = static_cast<int64_t>(size_of(source.dtype()));
  const auto copy = row_copier(size);
  const bool is_scalar = view.extents.empty();
  const int64_t row_length = is_scalar ? 1 : view.extents.back();
  const int64_t row_stride = is_scalar ? 0 : view.strides.back();
  Extents row(is_scalar ? 0 : view.extents.size() - 1, 0);
  std::byte* to = result.bytes().data();
  do {
    const int64_t start = std::inner_product(row.begin(), row.end(), view.strides.begin(), view.offset);
    copy(to, source.bytes().data() + start * size, row_length, row_stride);
    to += row_length * size;
  } while (next_index(row, view.extents));
  return result.finish();
}

Tensor transposed(const Tensor& source, const Permutation& permutation) {
  if (is_identity(permutation)) return source;
  const Extents& extents = source.extents();
  return materialize(source, {permute(extents, permutation), permute(strides_of(extents), permutation)});
}

Tensor broadcast_to(const Tensor& source, const Extents& extents) {
  if (source.extents() == extents) return source;
  if (broadcast(shape_of(source.extents()), shape_of(extents)) != shape_of(extents)) {
    fail("the shape {} cannot be broadcast to {}", format_extents(source.extents()), format_extents(extents));
  }
  return materialize(source, {extents, broadcast_strides(source.extents(), extents.size())});
}

Tensor concatenated(std::span<const Tensor> parts, size_t axis) {
  Extents extents = parts.front().extents();
  extents[axis] = 0;
  for (const Tensor& part : parts) {
    extents[axis] += part.extents()[axis];
  }
  TensorDraft result(parts.front().dtype(), extents);
  if (result.bytes().empty()) return result.finish();

  const int64_t blocks = count_elements(std::span(extents).first(axis));
  std::byte* to = result.bytes().data();
  for (int64_t block = 0; block < blocks; ++block) {
    for (const Tensor& part : parts) {
      const size_t size = part.bytes().size() / blocks;
      if (size > 0) std::memcpy(to, part.bytes().data() + block * size, size);
      to += size;
    }
  }
  return result.finish();
}

}  // namespace edgewise
