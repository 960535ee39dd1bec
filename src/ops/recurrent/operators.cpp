#include "ops/recurrent/recurrent.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> recurrent_operators() {
  using Kind = ops::Cell::Kind;
  std::vector<Op> operators;
  for (const Kind kind : {Kind::kLstm, Kind::kGru, Kind::kRnn}) {
    operators.insert(operators.end(), {ops::Recurrent{{kind}}, ops::Recurrence{{kind}}});
  }
  return operators;
}

}  // namespace edgewise
