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

      {"fold-equal-branches", "a capture and a constant", "c: bool[], x: float32[N, 4]",
       R"(y, z = If(c, x, x) graph(p, q) { return p, float32[] {2} } graph(p, q) { return q, float32[] {2} }
          m = Mul(y, z)
          return m)",
       "Mul"},
      {"fold-equal-branches", "other captures", "c: bool[], x: float32[4], z: float32[4]",
       R"(y = If(c, x, z) graph(p, q) { return p } graph(p, q) { return q }
          return y)",
       kNearMiss},

      {"drop-unused-outputs", "of an If", "c: bool[], x: float32[4]",
       R"(y, z = If(c, x) graph(p) { a = Neg(p)  b = Abs(p)  return a, b } graph(p) { a = Exp(p)  return a, p }
          return z)",
       "If Abs"},
      {"drop-unused-outputs", "a counter that only feeds itself", "x: float32[4]",
       R"(n, y, all = Loop(int64[] {3}, _, x, x) {carried = 2} graph(trip, count, sum) {
            more = Abs(count)  next = Add(sum, sum)  item = Neg(next)  return bool[] {1}, more, next, item
          }
          return y)",
       "Loop Add"},
      {"drop-unused-outputs", "with its axis and direction", "x: float32[3, 4]",
       R"(a, b = Scan(x) {num_scan_inputs = 1, scan_output_axes = [0, 1], scan_output_directions = [0, 1]} graph(row) {
            n = Neg(row)  m = Abs(row)  return n, m
          }
          return b)",
       "Scan Abs"},
      {"drop-unused-outputs", "a state that another depends on", "x: float32[4]",
       R"(step, y = Loop(int64[] {3}, _, x, x) {carried = 2} graph(trip, a, sum) {
            b = Neg(a)  next = Add(sum, a)  return bool[] {1}, b, next
          }
          return y)",
       kNearMiss},

      {"capture-loop-invariants", "weights", "x: float32[2, 4]",
       R"(w, y = Loop(int64[] {3}, _, float32[4, 4] random(-1, 1), x) {carried = 2} graph(trip, weights, h) {
            same = Identity(weights)  next = MatMul(h, weights)  return bool[] {1}, same, next
          }
          return y, w)",
       "Loop MatMul"},
      {"capture-loop-invariants", "two that swap", "x: float32[4], z: float32[4]",
       R"(a, b = Loop(int64[] {3}, _, x, z) {carried = 2} graph(trip, p, q) { return bool[] {1}, q, p }
          return a, b)",
       kNearMiss},

      {"drop-unused-captures", "with what computes them", "c: bool[], x: float32[4]",
       R"(e = Exp(x)
          y = If(c, e, x) graph(p, q) { a = Neg(q)  return a } graph(p, q) { return q }
          return y)",
       "If Neg"},
      {"drop-unused-captures", "read by one branch", "c: bool[], x: float32[4]",
       R"(e = Exp(x)
          y = If(c, e, x) graph(p, q) { return p } graph(p, q) { return q }
          return y)",
       kNearMiss},

      {"move-constants-into-bodies", "after folding", "x: float32[2, 4]",
       R"(w = Neg(float32[4, 4] random(-1, 1))
          y = Loop(int64[] {3}, _, x, w) {carried = 1} graph(trip, h, weights) {
            t = Transpose(weights)  next = MatMul(h, t)  return bool[] {1}, next
          }
          return y)",
       "Loop MatMul"},
      {"move-constants-into-bodies", "codes", "c: bool[], x: float32[2, 4]",
       R"(w = DequantizeLinear(int8[4, 4] random(-9, 9), float32[] {0.5})
          y = If(c, x, w) graph(p, q) { m = MatMul(p, q)  return m } graph(p, q) { return p }
          return y)",
       "If DequantizeLinear MatMul"},
      {"move-constants-into-bodies", "codes that both branches read", "c: bool[], x: float32[4, 4]",
       R"(w = DequantizeLinear(int8[4, 4] random(-9, 9), float32[] {0.5})
          y = If(c, x, w) graph(p, q) { m = MatMul(p, q)  return m } graph(p, q) { return q }
          return y)",
       kNearMiss},
  };
}

}  // namespace edgewise::testing
