#pragma once

#include "kernels/generic/finish.hpp"

// Conversions to and from 8-bit codes.

namespace edgewise::kernels {

template <class Isa>
inline Shorts centred_shorts(const std::byte* input, UnsignedCodes codes) {
  return (Isa::widen_to_shorts(input) ^ static_cast<int16_t>(codes.flip)) - static_cast<int16_t>(codes.zero_point);
}

template <class Isa>
void widen_to_int16(const std::byte* input, Format format, int64_t count, std::byte* output) {
  const UnsignedCodes codes = as_unsigned(format);
  if (count >= 2 * kWidth) {
    for_each_span(count, 2 * kWidth,
                  [=](int64_t i) { store(output + i * sizeof(int16_t), centred_shorts<Isa>(input + i, codes)); });
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const int32_t code = static_cast<uint8_t>(input[i]) ^ codes.flip;
    store(output + i * sizeof(int16_t), static_cast<int16_t>(code - codes.zero_point));
  }
}

template <class Isa>
void flip_signs(const std::byte* __restrict input, int64_t count, std::byte* __restrict output) {
  for (int64_t i = 0; i < count; ++i) {
    output[i] = input[i] ^ std::byte{0x80};
  }
}

template <class Isa>
[[gnu::flatten]] void quantize(const float* input, int64_t count, float scale, Format format, std::byte* output) {
  if (count < kWidth) {
    float padded[kWidth] = {};
    std::byte codes[kWidth];
    std::memcpy(padded, input, count * sizeof(float));
    quantize<Isa>(padded, kWidth, scale, format, codes);
    std::memcpy(output, codes, count);
    return;
  }
  const CodeWriter<Isa> writer(output, format, 1, -kInfinity, kInfinity);
  write_row<Isa>(writer, 0, count, [=](int64_t i) { return load<Floats>(input + i) / scale; });
}

}  // namespace edgewise::kernels
