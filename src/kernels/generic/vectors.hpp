#pragma once

#include <cstring>

#include "kernels/kernel_set.hpp"

// The kernels in this folder are written once, on vectors as wide as a register, as templates over an `Isa`: a struct
// with the few operations that the compiler's vector types lack. No result depends on that width. Each instruction set
// declares its Isa in an unnamed namespace, and the plain functions here are static, so the linker can never hand one
// set's code to another.
//
//     fma(a, b, c)                  a * b + c, rounded once
//     at_least(x, low)              x < low ? low : x, and so NaN stays
//     at_most(x, high)              x > high ? high : x
//     sqrt(x)
//     widen_to_ints(address)        unsigned bytes, as many as fill a register
//     widen_to_shorts(address)      likewise
//     widen_signed(address)         signed bytes to shorts
//     round_to_bytes(block, add)    floats rounded half to even, plus `add`. They fit a byte, or are NaN and give 0
//     saturate_to_bytes(block, add) likewise, for floats that only fit int32

namespace edgewise::kernels {

#if defined(EDGEWISE_512_BIT_VECTORS)
static constexpr int64_t kRegisterBytes = 64;
#elif defined(__AVX2__)
static constexpr int64_t kRegisterBytes = 32;
#else
static constexpr int64_t kRegisterBytes = 16;
#endif
static constexpr int64_t kWidth = kRegisterBytes / sizeof(float);

using Floats = float __attribute__((vector_size(kRegisterBytes)));
using Ints = int32_t __attribute__((vector_size(kRegisterBytes)));
/// Int32 that may wrap on the way to a result that fits.
using Sums = uint32_t __attribute__((vector_size(kRegisterBytes)));
using Shorts = int16_t __attribute__((vector_size(kRegisterBytes)));
using Bytes = uint8_t __attribute__((vector_size(kRegisterBytes)));
using Words = uint64_t __attribute__((vector_size(kRegisterBytes)));
using TwoWords = uint64_t __attribute__((vector_size(16)));
using FourWords = uint64_t __attribute__((vector_size(32)));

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

/// The other lanes hold anything. It goes through registers, as a wide load of narrow stores would stall.
template <class Vector, int64_t kBytes>
static inline Vector load_first(const void* address) {
  if constexpr (kBytes == sizeof(Vector)) {
    return load<Vector>(address);
  } else if constexpr (kBytes == sizeof(TwoWords)) {
    const auto half = load<TwoWords>(address);
    return reinterpret_cast<Vector>(Words{half[0], half[1]});
  } else {
    uint64_t word = 0;
    std::memcpy(&word, address, kBytes);
    return reinterpret_cast<Vector>(Words{word});
  }
}

template <int64_t kBytes, class Vector>
static inline void store_first(void* address, Vector vector) {
  const auto words = reinterpret_cast<Words>(vector);
  if constexpr (kBytes == sizeof(Vector)) {
    store(address, vector);
  } else if constexpr (kBytes == sizeof(FourWords)) {
    store(address, load<FourWords>(&words));
  } else if constexpr (kBytes == sizeof(TwoWords)) {
    store(address, TwoWords{words[0], words[1]});
  } else {
    const uint64_t word = words[0];
    std::memcpy(address, &word, kBytes);
  }
}

static inline Floats splat(float x) { return x - Floats{}; }  // adding would lose the sign of a zero
static inline Floats to_floats(Ints integers) { return __builtin_convertvector(integers, Floats); }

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

/// Calls `visit(start)` for spans of `width` that cover `count`, which is at least `width`. The last span overlaps the
/// one before it instead of being partial.
template <class Visit>
[[gnu::always_inline]] static inline void for_each_span(int64_t count, int64_t width, const Visit& visit) {
  const int64_t last = count - width;
  for (int64_t start = 0;; start = smaller(start + width, last)) {
    visit(start);
    if (start == last) return;
  }
}

}  // namespace edgewise::kernels
