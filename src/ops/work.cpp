#include "ops/work.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise {

int64_t count_work(const Op& op, InputFacts inputs, const Fact& first_output) {
  const auto is_sized = [](const Fact* input) { return input == nullptr || input->type.is_static(); };
  Fact output = first_output;
  const int64_t work = std::ranges::all_of(inputs, is_sized) ? op.work(Inference(inputs, {&output, 1}, {})) : 0;
  if (work > 0 || !output.type.is_static()) return work;
  const Dim macs = count_macs(op, inputs, output);
  return macs.is_static() ? macs.value() : 0;
}

int64_t work_of_outputs(const Inference& node, int64_t reads_per_output) {
  const Type& output = node.output().type;
  return output.is_static() ? checked_multiply(product(*output.shape).value(), reads_per_output) : 0;
}

}  // namespace edgewise
