#include "ops/work.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "ops/nn/pool.hpp"

namespace edgewise {

int64_t count_work(const Op& op, InputFacts inputs, const Fact& first_output) {
  if (!first_output.type.is_static()) return 0;
  if (const auto* pool = op.as<ops::Pool>(); pool != nullptr && inputs[0]->type.is_static()) {
    const int64_t taps = std::min(count_elements(pool->window.kernel_shape), product(*inputs[0]->type.shape).value());
    return checked_multiply(product(*first_output.type.shape).value(), taps);
  }
  const Dim macs = count_macs(op, inputs, first_output);
  return macs.is_static() ? macs.value() : 0;
}

}  // namespace edgewise
