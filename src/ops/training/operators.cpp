#include "ops/registry.hpp"
#include "ops/training/optimizers.hpp"

namespace edgewise {

std::vector<Op> training_operators() { return {ops::Adagrad{}, ops::Adam{}, ops::Momentum{}}; }

}  // namespace edgewise
