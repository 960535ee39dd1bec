// Stands in for the processor's own list of instruction sets, with the two VNNI sets on SIMDe's emulation. So the
// kernel tests check their tiles and weight layouts anywhere. Only the five instructions themselves are not the shipped
// ones.

#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/fmadd.h>

#include <gtest/gtest.h>

#include "kernels/avx512/tiles.hpp"
#include "kernels/avxvnni/tiles.hpp"

namespace edgewise::kernels {
namespace {

template <class Register, class Vector, class Instruction>
Vector apply(Instruction instruction, Vector a, Vector b, Vector c) {
  const Register result = instruction(load<Register>(&a), load<Register>(&b), load<Register>(&c));
  return load<Vector>(&result);
}

struct Pairs {
  [[gnu::noinline]] static Sums add(Sums sums, Sums inputs, Sums weights) {
    return apply<simde__m256i>([](auto... all) { return simde_mm256_dpwssd_epi32(all...); }, sums, inputs, weights);
  }
};

struct Quads {
  [[gnu::noinline]] static Sums add(Sums sums, Sums inputs, Sums weights) {
    return apply<simde__m256i>([](auto... all) { return simde_mm256_dpbusd_epi32(all...); }, sums, inputs, weights);
  }
};

struct WideInstructions {
  template <Product kProduct>
  [[gnu::noinline]] static WideSums add(WideSums sums, WideSums inputs, WideSums weights) {
    if (kProduct == Product::kFloats) {
      return apply<simde__m512>([](auto... all) { return simde_mm512_fmadd_ps(all...); }, inputs, weights, sums);
    }
    if (kProduct == Product::kShorts) {
      return apply<simde__m512i>([](auto... all) { return simde_mm512_dpwssd_epi32(all...); }, sums, inputs, weights);
    }
    return apply<simde__m512i>([](auto... all) { return simde_mm512_dpbusd_epi32(all...); }, sums, inputs, weights);
  }
};

TEST(EmulatedVnni, TakesThePlaceOfTheProcessorsSets) {
  EXPECT_EQ(available_instruction_sets(), (std::vector<std::string>{"avx512-vnni", "avx-vnni", "portable"}));
}

}  // namespace

std::vector<const KernelSet*> native_kernel_sets() {
  static const KernelSet wide = with_avx512_vnni<WideInstructions>(avx2_kernels());
  static const KernelSet narrow = with_avx_vnni<Pairs, Quads>(avx2_kernels());
  return {&wide, &narrow};
}

}  // namespace edgewise::kernels
