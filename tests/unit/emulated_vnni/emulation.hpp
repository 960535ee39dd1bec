#pragma once

#include "kernels/generic/vectors.hpp"

// The two VNNI sets with SIMDe's emulation in place of the processor's list of instruction sets. So the kernel tests
// check their tiles, widths and weight layouts anywhere. Only their primitive operations are not the shipped ones.

namespace edgewise::kernels {

template <class Register, class Instruction>
static Sums emulate(Instruction instruction, Sums a, Sums b, Sums c) {
  const Register result = instruction(load<Register>(&a), load<Register>(&b), load<Register>(&c));
  return load<Sums>(&result);
}

KernelSet emulated_avx512_vnni();

}  // namespace edgewise::kernels
