#pragma once

#include "kernels/generic/finish.hpp"

// Conversions to and from 8-bit codes.

namespace edgewise::kernels {

template <class Isa>
inline Shorts centred_shorts(const std::byte* input, UnsignedCodes codes) {
  return (Isa::widen(load<Bytes>(input)) ^ static_cast<int16_t>(codes.flip)) - static_cast<int16_t>(codes.zero_point);
}

template <class Isa>
void widen_to_int16(const std::byte* input, Format format, int64_t count, std::byte* output) {
  const UnsignedCodes codes = as_unsigned(format);
  if (count >= kByteLanes) {
    for_each_block(count, kByteLanes,
                   [=](int64_t i) { store(output + i * sizeof(int16_t), centred_shorts<Isa>(input + i, codes)); });
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const int32_t code = static_cast<uint8_t>(input[i]) ^ codes.flip;
    store(output + i * sizeof(int16_t), static_cast<int16_t>(code - codes.zero_point));
  }
}

template <class Isa>
void make_unsigned(const std::byte* __restrict input, int64_t count, std::byte* __restrict output) {
  for (int64_t i = 0; i < count; ++i) {
    output[i] = input[i] ^ std::byte{0x80};
  }
}

template <class Isa>
void quantize(const float* input, int64_t count, float scale, Format format, std::byte* output) {
  if (count < kByteLanes) {
    float padded[kByteLanes] = {};
    std::byte codes[kByteLanes];
    std::memcpy(padded, input, count * sizeof(float));
    quantize<Isa>(padded, kByteLanes, scale, format, codes);
    std::memcpy(output, codes, count);
    return;
  }
  const CodeWriter<Isa> write(output, format, 1, -kInfinity, kInfinity);
  for_each_block(count, kByteLanes, [=](int64_t i) {
    write(i, load<Floats>(input + i) / scale, load<Floats>(input + i + kLanes) / scale);
  });
}

}  // namespace edgewise::kernels
