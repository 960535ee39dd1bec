#include "tensor/packed.hpp"

#include "base/error.hpp"

namespace edgewise {

size_t packed_size(DType dtype, std::span<const int64_t> extents) {
  const size_t unpacked = count_bytes(dtype, extents);
  const size_t bits = bits_of(dtype);
  if (bits == 0 || bits >= 8) return unpacked;
  const size_t per_byte = 8 / bits;
  return (unpacked + per_byte - 1) / per_byte;
}

Tensor unpack_elements(DType dtype, Extents extents, SharedBytes packed) {
  const size_t bits = bits_of(dtype);
  if (bits == 0 || bits >= 8) return {dtype, std::move(extents), std::move(packed)};
  if (packed.bytes.size() != packed_size(dtype, extents)) {
    fail("{} of {} takes {} bytes, but there are {}", format_extents(extents), name_of(dtype),
         packed_size(dtype, extents), packed.bytes.size());
  }
  const unsigned mask = (1U << bits) - 1;
  const unsigned sign = is_integer(dtype) && is_signed(dtype) ? 1U << (bits - 1) : 0;
  TensorDraft draft(dtype, std::move(extents));
  const std::span<uint8_t> elements = draft.values<uint8_t>();
  for (size_t i = 0; i < elements.size(); ++i) {
    const unsigned field = (std::to_integer<unsigned>(packed.bytes[i * bits / 8]) >> (i * bits % 8)) & mask;
    elements[i] = static_cast<uint8_t>((field ^ sign) - sign);
  }
  return draft.finish();
}

Tensor pack_elements(const Tensor& tensor) {
  const size_t bits = bits_of(tensor.dtype());
  if (bits == 0 || bits >= 8) return tensor;
  const unsigned mask = (1U << bits) - 1;
  TensorDraft draft(DType::kUint8, {static_cast<int64_t>(packed_size(tensor.dtype(), tensor.extents()))});
  const std::span<uint8_t> packed = draft.values<uint8_t>();
  for (size_t i = 0; i < tensor.bytes().size(); ++i) {
    packed[i * bits / 8] |= (std::to_integer<unsigned>(tensor.bytes()[i]) & mask) << (i * bits % 8);
  }
  return draft.finish();
}

}  // namespace edgewise
