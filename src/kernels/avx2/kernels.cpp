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

  static Ints widen_to_ints(const std::byte* bytes) {
    return reinterpret_cast<Ints>(_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(bytes))));
  }

  static Shorts widen_to_shorts(const std::byte* bytes) {
    return reinterpret_cast<Shorts>(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes))));
  }

  static Shorts widen_signed(const std::byte* bytes) {
    return reinterpret_cast<Shorts>(_mm256_cvtepi8_epi16(load<__m128i>(bytes)));
  }

  // NaN converts to the lowest integer, and saturates to 0 from there.
  static Bytes round_to_bytes(const Block<Avx2>& block, int32_t addend) { return saturate_to_bytes(block, addend); }

  static Bytes saturate_to_bytes(const Block<Avx2>& block, int32_t addend) {
    const auto codes = [offset = _mm256_set1_epi16(static_cast<int16_t>(addend))](Floats first, Floats second) {
      return _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(first), _mm256_cvtps_epi32(second)), offset);
    };
    const __m256i bytes = _mm256_packus_epi16(codes(block.a, block.b), codes(block.c, block.d));
    return reinterpret_cast<Bytes>(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
};

/// vpmaddwd is exact for any weights. A tile needs all sixteen registers, and only as one statement does the pair keep
/// the compiler from multiplying ahead and spilling the sums.
struct PairProducts {
  static Sums add(Sums sums, Sums a, Sums b) {
    Sums products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(a), "x"(b));
    return sums;
  }
};

/// The end goes through the generic code, which gives the same bits.
void widen_halves_at_once(const std::byte* input, int64_t count, std::byte* output) {
  int64_t i = 0;
  for (; i + kWidth <= count; i += kWidth) {
    store(output + i * sizeof(float), _mm256_cvtph_ps(load<__m128i>(input + i * sizeof(uint16_t))));
  }
  widen_halves<Avx2>(input + i * sizeof(uint16_t), count - i, output + i * sizeof(float));
}

constexpr KernelSet kKernels = [] {
  KernelSet kernels = instantiate<Avx2, IntegerProducts<PairProducts, Product::kShorts>>("avx2");
  kernels.byte_products = ByteProducts::kInLanes;
  kernels.shorts_per_cycle = 23;
  kernels.bytes_per_cycle = 40;
  kernels.dot_bytes = dot<LaneTiles>;
  kernels.widen_halves = widen_halves_at_once;
  return kernels;
}();

}  // namespace

const KernelSet& avx2_kernels() { return kKernels; }

}  // namespace edgewise::kernels

#endif
