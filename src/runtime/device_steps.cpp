#include "runtime/device_steps.hpp"

#include "base/error.hpp"

namespace edgewise::runtime {

void for_each_device_step(const Program& program, FunctionRef<void(const Program& owner, const Step& step)> visit) {
  for (const Step& step : program.steps) {
    for (const Program& body : step.bodies) {
      for_each_device_step(body, visit);
    }
    if (!step.op.traits().runs_on_device) continue;
    try {
      visit(program, step);
    } catch (const Error& error) {
      throw error.within(step.describe());
    }
  }
}

std::span<const std::byte> stored_code(const Program& owner, const Step& step, size_t input) {
  const BufferId id = input < step.inputs.size() ? step.inputs[input] : kNoBuffer;
  if (id == kNoBuffer || !owner.buffers[id].constant) fail("its code is not stored; compile the model again");
  return owner.buffers[id].constant->bytes();
}

}  // namespace edgewise::runtime
