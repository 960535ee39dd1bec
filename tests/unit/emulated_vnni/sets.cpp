#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>

#include <gtest/gtest.h>

#include "emulation.hpp"
#include "kernels/avxvnni/tiles.hpp"

namespace edgewise::kernels {
namespace {

struct Pairs {
  [[gnu::noinline]] static Sums add(Sums sums, Sums inputs, Sums weights) {
    return emulate<simde__m256i>([](auto... all) { return simde_mm256_dpwssd_epi32(all...); }, sums, inputs, weights);
  }
};

struct Quads {
  [[gnu::noinline]] static Sums add(Sums sums, Sums inputs, Sums weights) {
    return emulate<simde__m256i>([](auto... all) { return simde_mm256_dpbusd_epi32(all...); }, sums, inputs, weights);
  }
};

TEST(EmulatedVnni, TakesThePlaceOfTheProcessorsSets) {
  EXPECT_EQ(available_instruction_sets(), (std::vector<std::string>{"avx512-vnni", "avx-vnni", "portable"}));
}

}  // namespace

std::vector<const KernelSet*> native_kernel_sets() {
  static const KernelSet wide = emulated_avx512_vnni();
  static const KernelSet narrow = with_avx_vnni<Pairs, Quads>(avx2_kernels());
  return {&wide, &narrow};
}

}  // namespace edgewise::kernels
