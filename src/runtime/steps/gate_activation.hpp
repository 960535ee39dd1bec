#pragma once

#include "kernels/kernel_set.hpp"
#include "ops/recurrent/gate_function.hpp"

namespace edgewise::runtime {

/// Runs `job`, whose output is dense floats, with `function` as its activation.
void finish_with(const kernels::KernelSet& kernels, kernels::FinishJob job, const ops::GateFunction& function);

}  // namespace edgewise::runtime
