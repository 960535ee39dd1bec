#pragma once

#include "base/function_ref.hpp"
#include "engine/program.hpp"

// How an executor finds its device's code. That happens on loading, when the steps of bodies may still be invalid.

namespace edgewise::runtime {

/// Visits the steps that run on a device, those of bodies too, each with the program that holds it. Errors name the
/// step.
void for_each_device_step(const Program& program, FunctionRef<void(const Program& owner, const Step& step)> visit);

/// The bytes of an input of such a step. Fails unless the program stores them.
std::span<const std::byte> stored_code(const Program& owner, const Step& step, size_t input);

}  // namespace edgewise::runtime
