#define EDGEWISE_512_BIT_VECTORS

#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>

#include "emulation.hpp"
#include "kernels/avx512/wide_set.hpp"
#include "kernels/portable/isa.hpp"

namespace edgewise::kernels {
namespace {

struct Pairs {
  [[gnu::noinline]] static Sums add(Sums sums, Sums inputs, Sums weights) {
    return emulate<simde__m512i>([](auto... all) { return simde_mm512_dpwssd_epi32(all...); }, sums, inputs, weights);
  }
};

struct Quads {
  [[gnu::noinline]] static Sums add(Sums sums, Sums inputs, Sums weights) {
    return emulate<simde__m512i>([](auto... all) { return simde_mm512_dpbusd_epi32(all...); }, sums, inputs, weights);
  }

  [[gnu::noinline]] static Sums stack(const std::byte* a, const std::byte* b, const std::byte* c) {
    const auto lanes = [](const std::byte* bytes) { return reinterpret_cast<Sums>(Portable::widen_to_ints(bytes)); };
    return lanes(a) | lanes(b) << 8 | lanes(c) << 16 | lanes(a) << 24;
  }
};

}  // namespace

KernelSet emulated_avx512_vnni() { return avx512_vnni_set<Portable, Portable, Pairs, Quads>(); }

}  // namespace edgewise::kernels
