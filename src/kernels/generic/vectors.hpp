#pragma once

#include <cstring>

#include "kernels/kernel_set.hpp"

// The kernels in this folder are written once, on the compiler's vector types, as templates over an `Isa`: a struct
// with the few operations that those types lack. Each instruction set declares its Isa in an unnamed namespace, and the
// plain functions here are static, so the linker can never hand one set's code to another.
//
//     fma(a, b, c)               a * b + c, rounded once
//     at_least(x, low)           x < low ? low : x, and so NaN stays
//     at_most(x, high)           x > high ? high : x
//     sqrt(x)
//     add_pair_products(s, a, b) s plus, in each lane, the two products of its int16 halves
//     widen(bytes)               8 bytes to Ints, 16 bytes to Shorts, as unsigned
//     round_to_bytes(a, b, add)  16 floats rounded half to even, plus `add`. They fit a byte, or are NaN and give 0

namespace edgewise::kernels {

using Floats = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(32)));
using Sums = uint32_t __attribute__((vector_size(32)));  // int32 that may wrap on the way to a result that fits
using Shorts = int16_t __attribute__((vector_size(32)));
using Bytes = uint8_t __attribute__((vector_size(16)));
using HalfBytes = uint8_t __attribute__((vector_size(8)));

inline constexpr int64_t kByteLanes = sizeof(Bytes);
inline constexpr float kInfinity = __builtin_inff();

template <class Vector>
static inline Vector load(const void* address) {
  Vector vector;
  std::memcpy(&vector, address, sizeof vector);
  return vector;
}

template <class Vector>
static inline void store(void* address, Vector vector) {
  std::memcpy(address, &vector, sizeof vector);
}

static inline Floats splat(float x) { return Floats{x, x, x, x, x, x, x, x}; }
static inline Ints splat(int32_t x) { return Ints{x, x, x, x, x, x, x, x}; }
static inline Sums splat(uint32_t x) { return Sums{x, x, x, x, x, x, x, x}; }
static inline Floats to_floats(Ints integers) { return __builtin_convertvector(integers, Floats); }

/// Up to a vector of floats; the other lanes hold `filler`.
static inline Floats load_some(const float* address, int64_t count, float filler = 0) {
  if (count >= kLanes) return load<Floats>(address);
  Floats vector = splat(filler);
  for (int64_t lane = 0; lane < count; ++lane) {
    vector[lane] = address[lane];
  }
  return vector;
}

static inline void store_some(float* address, int64_t count, Floats vector) {
  if (count >= kLanes) return store(address, vector);
  for (int64_t lane = 0; lane < count; ++lane) {
    address[lane] = vector[lane];
  }
}

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/// Flipping the top bit turns int8 codes into uint8 ones with a zero point 128 higher, so kernels know only those.
struct UnsignedCodes {
  uint8_t flip;
  int32_t zero_point;
};

static inline UnsignedCodes as_unsigned(Format format) {
  return format.element == Element::kInt8 ? UnsignedCodes{0x80, format.zero_point + 128}
                                          : UnsignedCodes{0, format.zero_point};
}

/// Calls `visit(start)` for blocks of `width` that cover `count`, which is at least `width`. The last block overlaps
/// the one before it instead of being partial.
template <class Visit>
static inline void for_each_block(int64_t count, int64_t width, const Visit& visit) {
  const int64_t last = count - width;
  for (int64_t start = 0; start < last; start += width) {
    visit(start);
  }
  visit(last);
}

}  // namespace edgewise::kernels
