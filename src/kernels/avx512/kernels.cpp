#ifdef __x86_64__

#include <immintrin.h>

#include "kernels/avx512/wide_set.hpp"

namespace edgewise::kernels {
namespace {

/// As Avx2, which explains them.
struct Avx512 {
  static Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Floats at_least(Floats x, Floats low) { return _mm512_max_ps(low, x); }
  static Floats at_most(Floats x, Floats high) { return _mm512_min_ps(high, x); }
  static Floats sqrt(Floats x) { return _mm512_sqrt_ps(x); }

  static Ints widen_to_ints(const std::byte* bytes) {
    return reinterpret_cast<Ints>(_mm512_cvtepu8_epi32(load<__m128i>(bytes)));
  }

  static Shorts widen_to_shorts(const std::byte* bytes) {
    return reinterpret_cast<Shorts>(_mm512_cvtepu8_epi16(load<__m256i>(bytes)));
  }

  static Shorts widen_signed(const std::byte* bytes) {
    return reinterpret_cast<Shorts>(_mm512_cvtepi8_epi16(load<__m256i>(bytes)));
  }

  static Bytes round_to_bytes(const Block<Avx512>& block, int32_t addend) { return saturate_to_bytes(block, addend); }

  static Bytes saturate_to_bytes(const Block<Avx512>& block, int32_t addend) {
    const auto codes = [offset = _mm512_set1_epi16(static_cast<int16_t>(addend))](Floats first, Floats second) {
      return _mm512_adds_epi16(_mm512_packs_epi32(_mm512_cvtps_epi32(first), _mm512_cvtps_epi32(second)), offset);
    };
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    const __m512i bytes = _mm512_packus_epi16(codes(block.a, block.b), codes(block.c, block.d));
    return reinterpret_cast<Bytes>(_mm512_permutexvar_epi32(order, bytes));
  }
};

// With intrinsics for the next three, GCC copies the sums from register to register in every step.

struct Accumulating {
  static Floats fma(Floats a, Floats b, Floats sums) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

struct Pairs {
  static Sums add(Sums sums, Sums inputs, Sums weights) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
  }
};

struct Quads {
  static Sums add(Sums sums, Sums inputs, Sums weights) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
  }

  static Sums stack(const std::byte* a, const std::byte* b, const std::byte* c) {
    constexpr uint64_t kFirstBytes = 0x1111111111111111;
    const auto spread =
        reinterpret_cast<__m512i>(Ints{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101);
    const auto repeated = [](const std::byte* bytes) { return _mm512_broadcast_i32x4(load<__m128i>(bytes)); };
    __m512i lanes = _mm512_shuffle_epi8(repeated(a), spread);
    lanes = _mm512_mask_shuffle_epi8(lanes, kFirstBytes << 1, repeated(b), spread);
    return reinterpret_cast<Sums>(_mm512_mask_shuffle_epi8(lanes, kFirstBytes << 2, repeated(c), spread));
  }
};

}  // namespace

const KernelSet& avx512_vnni_kernels() {
  static const KernelSet kernels = avx512_vnni_set<Avx512, Accumulating, Pairs, Quads>();
  return kernels;
}

}  // namespace edgewise::kernels

#endif
