#include "ops/reduction/arg_extreme.hpp"
#include "ops/reduction/cumulative.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> reduction_operators() {
  using Kind = ops::Reduce::Kind;
  std::vector<Op> operators = {ops::ArgExtreme{.largest = true}, ops::ArgExtreme{.largest = false},
                               ops::Cumulative{.multiplies = false}, ops::Cumulative{.multiplies = true}};
  for (const Kind kind : {Kind::kL1, Kind::kL2, Kind::kLogSum, Kind::kLogSumExp, Kind::kMax, Kind::kMean, Kind::kMin,
                          Kind::kProd, Kind::kSum, Kind::kSumSquare}) {
    operators.emplace_back(ops::Reduce{.kind = kind});
  }
  return operators;
}

}  // namespace edgewise
