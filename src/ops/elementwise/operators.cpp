#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/cast.hpp"
#include "ops/elementwise/clip.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/elementwise/where.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> elementwise_operators() {
  std::vector<Op> operators = {ops::Cast{}, ops::CastLike{}, ops::Clip{}, ops::Where{}};
  for (size_t kind = 0; kind < ops::kUnaryKinds; ++kind) {
    operators.emplace_back(ops::Unary::of(static_cast<ops::Unary::Kind>(kind)));
  }
  for (size_t kind = 0; kind < ops::kBinaryKinds; ++kind) {
    operators.emplace_back(ops::Binary{static_cast<ops::Binary::Kind>(kind)});
  }
  return operators;
}

}  // namespace edgewise
