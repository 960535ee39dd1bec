#ifdef __x86_64__

#include <immintrin.h>

#include "kernels/avx2/lane_tiles.hpp"
#include "kernels/generic/instantiate.hpp"

namespace edgewise::kernels {
namespace {

struct Avx2 {
  static Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

  // These two instructions answer with their second operand when either is NaN.
  static Floats at_least(Floats x, Floats low) { return _mm256_max_ps(low, x); }
  static Floats at_most(Floats x, Floats high) { return _mm256_min_ps(high, x); }

  static Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }

  /// vpmaddwd is exact, where the quicker vpmaddubsw saturates. A tile needs all sixteen registers, and only as one
  /// statement does the pair keep the compiler from multiplying ahead and spilling the sums.
  static Sums add_pair_products(Sums sums, Sums a, Sums b) {
    Sums products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(a), "x"(b));
    return sums;
  }

  static Ints widen(HalfBytes bytes) {
    return reinterpret_cast<Ints>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(reinterpret_cast<int64_t>(bytes))));
  }

  static Shorts widen(Bytes bytes) {
    return reinterpret_cast<Shorts>(_mm256_cvtepu8_epi16(reinterpret_cast<__m128i>(bytes)));
  }

  static Bytes round_to_bytes(Floats first, Floats second, int32_t addend) {
    // NaN converts to the lowest integer, and saturates to 0 from there.
    const __m256i rounded = _mm256_packs_epi32(_mm256_cvtps_epi32(first), _mm256_cvtps_epi32(second));
    const __m256i codes = _mm256_add_epi16(rounded, _mm256_set1_epi16(static_cast<int16_t>(addend)));
    const __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(codes), _mm256_extracti128_si256(codes, 1));
    return reinterpret_cast<Bytes>(_mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)));
  }
};

constexpr KernelSet kKernels = [] {
  KernelSet kernels = instantiate<Avx2>("avx2");
  kernels.byte_products = ByteProducts::kInLanes;
  kernels.shorts_per_cycle = 23;
  kernels.bytes_per_cycle = 40;
  kernels.dot_bytes = dot<LaneTiles>;
  return kernels;
}();

}  // namespace

const KernelSet& avx2_kernels() { return kKernels; }

}  // namespace edgewise::kernels

#endif
