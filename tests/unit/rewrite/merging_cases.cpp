// Cases for the rules that say a few neighbouring nodes in fewer.

#include "rewrite/harness.hpp"

namespace edgewise::testing {

std::vector<RuleCase> merging_cases() {
  return {
      {"merge-slices", "two axes", "x: float32[N, 6, 4]",
       R"(a = Slice(x, int64[1] {1}, int64[1] {99}, int64[1] {1}, int64[1] {2})
          y = Slice(a, int64[1] {-1}, int64[1] {0}, int64[1] {-1}, int64[1] {-1})
          return y)",
       "Slice"},
      {"merge-slices", "one axis under two numbers", "x: float32[N, 6, 4]",
       R"(a = Slice(x, int64[1] {1}, int64[1] {99}, int64[1] {2})
          y = Slice(a, int64[1] {1}, int64[1] {99}, int64[1] {-1})
          return y)",
       kNearMiss},

      {"slice-of-concat", "second part", "x: float32[N, 2], z: float32[N, 3]",
       R"(a = Concat(x, z) {axis = 1}
          y = Slice(a, int64[1] {-3}, int64[1] {99}, int64[1] {1})
          return y)",
       ""},
      {"slice-of-concat", "across the seam", "x: float32[N, 2], z: float32[N, 3]",
       R"(a = Concat(x, z) {axis = 1}
          y = Slice(a, int64[1] {1}, int64[1] {4}, int64[1] {1})
          return y)",
       kNearMiss},

      {"slices-to-split", "out of order", "x: float32[N, 6, 4]",
       R"(b = Slice(x, int64[1] {2}, int64[1] {99}, int64[1] {1})
          a = Slice(x, int64[1] {0}, int64[1] {-4}, int64[1] {-2})
          return a, b)",
       "Split"},
      {"slices-to-split", "overlapping", "x: float32[N, 6, 4]",
       R"(b = Slice(x, int64[1] {2}, int64[1] {99}, int64[1] {1})
          a = Slice(x, int64[1] {0}, int64[1] {3}, int64[1] {1})
          return a, b)",
       kNearMiss},
      {"slices-to-split", "the end is left over", "x: float32[N, 6, 4]",
       R"(b = Slice(x, int64[1] {2}, int64[1] {5}, int64[1] {1})
          a = Slice(x, int64[1] {0}, int64[1] {2}, int64[1] {1})
          return a, b)",
       kNearMiss},

      {"concat-of-split", "in order", "x: float32[N, 6, 4]",
       R"(a, b = Split(x) {axis = 1}
          y = Concat(a, b) {axis = -2}
          return y)",
       ""},
      {"concat-of-split", "swapped", "x: float32[N, 6, 4]",
       R"(a, b = Split(x) {axis = 1}
          y = Concat(b, a) {axis = 1}
          return y)",
       kNearMiss},
      {"concat-of-split", "on another axis", "x: float32[N, 6, 4]",
       R"(a, b = Split(x) {axis = 1}
          y = Concat(a, b) {axis = 2}
          return y)",
       kNearMiss},

      {"flatten-concat", "three levels", "x: float32[N, 2], z: float32[N, 3]",
       R"(a = Concat(x, z) {axis = 1}
          b = Concat(z, a) {axis = -1}
          y = Concat(b, x) {axis = 1}
          return y)",
       "Concat"},
      {"flatten-concat", "an empty part", "x: float32[N, 2], z: float32[N, 0]",
       R"(y = Concat(x, z) {axis = 1}
          return y)",
       ""},
      {"flatten-concat", "on another axis", "x: float32[N, 6, 4]",
       R"(a = Concat(x, x) {axis = 1}
          y = Concat(a, a) {axis = 2}
          return y)",
       kNearMiss},

      {"drop-expansion", "to the other operand", "x: float32[N, 3], z: float32[1, 3]",
       R"(s = Shape(x)
          e = Expand(z, s)
          y = Sub(x, e)
          return y)",
       "Sub"},
      {"drop-expansion", "that gives the result its size", "x: float32[N, 3], z: float32[1, 3]",
       R"(s = Shape(x)
          e = Expand(z, s)
          y = Sub(z, e)
          return y)",
       kNearMiss},

      {"fold-before-expansion", "a mask of ones", "x: float32[N, 6, 4]",
       R"(s = Shape(x)
          m = ConstantOfShape(s) {value = bool[1] {1}}
          b = Where(m, float32[] {0}, float32[] {-9})
          y = Add(x, b)
          return y)",
       ""},
      {"fold-before-expansion", "of a computed value", "x: float32[N, 3], z: float32[1, 3]",
       R"(s = Shape(x)
          e = Expand(z, s)
          y = Neg(e)
          return y)",
       kNearMiss},

      {"drop-decided-choice", "where", "x: float32[N, 6, 4]",
       R"(n = Neg(x)
          y = Where(bool[4] {0}, x, n)
          return y)",
       "Neg"},
      {"drop-decided-choice", "and", "x: bool[N, 2]",
       R"(y = And(bool[2] {1}, x)
          return y)",
       ""},
      {"drop-decided-choice", "the other choice gives the size", "x: float32[N, 3], z: float32[1, 3]",
       R"(y = Where(bool[] {0}, x, z)
          return y)",
       kNearMiss},
      {"drop-decided-choice", "mixed", "x: bool[N, 2]",
       R"(y = Or(x, bool[2] {0, 1})
          return y)",
       kNearMiss},

      {"merge-casts", "there and back", "x: int32[N]",
       R"(a = Cast(x) {to = "int64"}
          y = Cast(a) {to = "int32"}
          return y)",
       ""},
      {"merge-casts", "through a narrower type", "x: float32[N, 6, 4]",
       R"(a = Cast(x) {to = "float16"}
          y = Cast(a) {to = "float32"}
          return y)",
       kNearMiss},
      {"merge-casts", "through an unsigned type", "x: int8[N]",
       R"(a = Cast(x) {to = "uint16"}
          y = Cast(a) {to = "int32"}
          return y)",
       kNearMiss},

      {"merge-factors", "a product and a quotient", "x: float32[N, 6, 4]",
       R"(a = Mul(float32[4] random(1, 2), x)
          y = Div(a, float32[] {3})
          return y)",
       "Mul"},
      {"merge-factors", "an outer product would be larger", "x: float32[N, 6, 4]",
       R"(a = Mul(x, float32[4] random(1, 2))
          y = Mul(a, float32[6, 1] random(1, 2))
          return y)",
       kNearMiss},
      {"merge-factors", "a reciprocal", "x: float32[N, 6, 4]",
       R"(a = Mul(x, float32[] {2})
          y = Div(float32[] {3}, a)
          return y)",
       kNearMiss},

      {"absorb-not", "into where", "c: bool[N, 4], x: float32[N, 4]",
       R"(n = Not(c)
          y = Where(n, x, float32[] {1})
          return y)",
       "Where"},
      {"absorb-not", "as a choice", "c: bool[N, 4], x: float32[N, 4]",
       R"(n = Not(c)
          y = Where(c, n, c)
          return y)",
       kNearMiss},

      {"factor-into-distant-weights", "attention scores", "x: float32[N, 6, 4]",
       R"(a = MatMul(x, float32[4, 4] random(-1, 1))
          b = Add(float32[4] random(-1, 1), a)
          t = Transpose(b) {perm = [0, 2, 1]}
          p = MatMul(x, t)
          y = Div(p, float32[] {8})
          return y)",
       "MatMul Add Transpose MatMul"},
      {"factor-into-distant-weights", "the keys are read again", "x: float32[N, 6, 4]",
       R"(a = MatMul(x, float32[4, 4] random(-1, 1))
          b = Add(float32[4] random(-1, 1), a)
          t = Transpose(b) {perm = [0, 2, 1]}
          p = MatMul(x, t)
          y = Div(p, float32[] {8})
          return y, b)",
       kNearMiss},
      {"factor-into-distant-weights", "a residual is added", "x: float32[N, 6, 4]",
       R"(a = MatMul(x, float32[4, 4] random(-1, 1))
          b = Add(x, a)
          y = Mul(b, float32[] {8})
          return y)",
       kNearMiss},

      {"sizes-from-input", "asked of two layers", "x: float32[N, L, 4]",
       R"(a = Neg(x)
          b = Abs(a)
          s = Shape(a)
          t = Shape(b)
          n = Gather(s, int64[] {1})
          m = Gather(t, int64[] {1})
          y = Add(n, m)
          return y)",
       "Shape Gather Add"},
      {"sizes-from-input", "a size that no input has", "x: float32[N, L, 4]",
       R"(a = Concat(x, x) {axis = 1}
          s = Shape(a)
          y = Gather(s, int64[] {1})
          return y)",
       kNearMiss},

      {"unsqueeze-into-gather", "of a list", "x: float32[5]",
       R"(a = Gather(x, int64[] {-2})
          y = Unsqueeze(a, int64[1] {0})
          return y)",
       "Gather"},
      {"unsqueeze-into-gather", "of a matrix", "x: float32[1, 5]",
       R"(a = Gather(x, int64[] {2}) {axis = 1}
          y = Unsqueeze(a, int64[1] {0})
          return y)",
       kNearMiss},

      {"merge-views", "unit axes between open sizes", "x: float32[N, L]",
       R"(a = Unsqueeze(x, int64[1] {1})
          y = Unsqueeze(a, int64[1] {0})
          return y)",
       "Unsqueeze"},

      {"transpose-between-views", "heads merged into the batch", "x: float32[N, 3, 4, 4]",
       R"(a = Reshape(x, int64[3] {-1, 4, 4})
          t = Transpose(a) {perm = [0, 2, 1]}
          y = Reshape(t, int64[4] {-1, 3, 4, 4})
          return y)",
       "Transpose"},
      {"transpose-between-views", "a channel shuffle", "x: float32[N, 6, 5]",
       R"(a = Reshape(x, int64[4] {0, 2, 3, 5})
          t = Transpose(a) {perm = [0, 2, 1, 3]}
          y = Reshape(t, int64[3] {0, 6, 5})
          return y)",
       kNearMiss},
  };
}

}  // namespace edgewise::testing
