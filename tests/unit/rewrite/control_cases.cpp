// Cases for the rules on control flow.

#include "rewrite/harness.hpp"

namespace edgewise::testing {

std::vector<RuleCase> control_cases() {
  return {
      {"inline-if", "with the batch open", "x: float32[N, 1, 4]",
       R"(s = Shape(x)
          d = Gather(s, int64[1] {1})
          c = Equal(d, int64[1] {1})
          y = If(c, x) graph(p) { q = Squeeze(p, int64[1] {1})  return q } graph(p) { return p }
          return y)",
       "Squeeze"},
      {"inline-if", "else branch", "x: float32[N, 4]",
       R"(y = If(bool[] {0}, x) graph(p) { q = Neg(p)  return q } graph(p) { return p }
          return y)",
       ""},
      {"inline-if", "depends on the batch", "x: float32[N, 4]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          c = Equal(n, int64[1] {2})
          y = If(c, x) graph(p) { q = Neg(p)  return q } graph(p) { return p }
          return y)",
       kNearMiss},
  };
}

}  // namespace edgewise::testing
