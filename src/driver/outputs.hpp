#pragma once

#include <span>
#include <vector>

#include "tensor/datum.hpp"

namespace edgewise {

class Context;

/// Copies of the first `count` outputs of its last run, whose inputs must still be alive.
std::vector<Datum> copy_outputs(const Context& context, size_t count);

/// A tensor itself, the items of a sequence, or none.
std::span<const Tensor> tensors_in(const Datum& datum);

}  // namespace edgewise
