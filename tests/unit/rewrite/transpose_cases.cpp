// Cases for the rules that merge and move transposes. Equal sizes keep shapes from hiding a wrong axis.

#include "rewrite/harness.hpp"

namespace edgewise::testing {

std::vector<RuleCase> transpose_cases() {
  return {
      {"merge-transposes", "cancel", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Transpose(t) {perm = [0, 3, 1, 2]}
          return y)",
       ""},
      {"merge-transposes", "compose", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Transpose(t) {perm = [1, 0, 2, 3]}
          return y)",
       "Transpose"},
      {"merge-transposes", "side by side", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Transpose(x) {perm = [0, 3, 1, 2]}
          return y, t)",
       kNearMiss},

      {"transpose-into-gemm", "both sides", "a: float32[3, 3], b: float32[3, 3]",
       R"(s = Transpose(a)
          t = Transpose(b)
          y = Gemm(s, t) {transB = 1}
          return y)",
       "Gemm"},
      {"transpose-into-gemm", "the addend", "a: float32[3, 3], b: float32[3, 3]",
       R"(t = Transpose(b)
          y = Gemm(a, a, t)
          return y)",
       kNearMiss},

      {"transpose-into-view", "before a flatten", "x: float32[N, 4, 1, 1]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Flatten(t)
          return y)",
       "Reshape"},
      {"transpose-into-view", "after a reshape", "x: float32[N, 4]",
       R"(a = Reshape(x, int64[4] {0, 4, 1, 1})
          y = Transpose(a) {perm = [0, 2, 3, 1]}
          return y)",
       "Reshape"},
      {"transpose-into-view", "alone", "x: float32[N, 4, 1, 1]",
       R"(y = Transpose(x) {perm = [0, 2, 3, 1]}
          return y)",
       kNearMiss},
      {"transpose-into-view", "moves data", "x: float32[N, 4, 2, 1]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Flatten(t)
          return y)",
       kNearMiss},

      {"sink-transpose", "until it cancels", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          a = Mul(t, float32[3] random(-1, 1))
          r = Clip(a, float32[] {-1}, float32[] {1})
          y = Transpose(r) {perm = [0, 3, 1, 2]}
          return y)",
       "Mul Clip"},
      {"sink-transpose", "two become one", "x: float32[N, 3, 3, 3], z: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          u = Transpose(z) {perm = [0, 2, 3, 1]}
          y = Concat(t, u) {axis = -1}
          return y)",
       "Concat Transpose"},
      {"sink-transpose", "read twice", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Mul(t, t)
          return y)",
       "Mul Transpose"},
      {"sink-transpose", "frees a bias", "x: float32[N, 3, 3, 3]",
       R"(c = Conv(x, float32[3, 3, 1, 1] random(-1, 1))
          t = Transpose(c) {perm = [0, 2, 3, 1]}
          y = Add(t, float32[3] random(-1, 1))
          return y)",
       "Conv Transpose"},
      {"sink-transpose", "second reader", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Relu(t)
          return y, t)",
       kNearMiss},
      {"sink-transpose", "computed operand", "x: float32[N, 3, 3, 3], z: float32[3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          y = Add(t, z)
          return y)",
       kNearMiss},
      {"sink-transpose", "constant of higher rank", "x: float32[3, 3]",
       R"(t = Transpose(x)
          y = Add(t, float32[2, 3, 3] random(-1, 1))
          return y)",
       kNearMiss},
      {"sink-transpose", "more outputs", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          a, b = Split(t, int64[2] {1, 2}) {axis = 1}
          return a, b)",
       kNearMiss},
      {"sink-transpose", "pool", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 3, 1, 2]}
          y = MaxPool(t) {kernel_shape = [2, 2]}
          return y)",
       kNearMiss},
      {"sink-transpose", "quantization", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          q = QuantizeLinear(t, float32[] {0.1})
          d = DequantizeLinear(q, float32[] {0.1})
          y = Relu(d)
          return y)",
       kNearMiss},

      {"hoist-transpose", "onto the other operand", "x: float32[N, 3, 3, 3], z: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          a = Add(t, z)
          r = Relu(a)
          y = Transpose(r) {perm = [0, 3, 1, 2]}
          return y)",
       "Transpose Add Relu"},
      {"hoist-transpose", "through a quantization pair", "x: float32[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          q = QuantizeLinear(t, float32[3] random(0.5, 2)) {axis = 3}
          d = DequantizeLinear(q, float32[3] random(0.5, 2)) {axis = 3}
          y = Transpose(d) {perm = [0, 3, 1, 2]}
          return y)",
       "QuantizeLinear DequantizeLinear"},
      {"hoist-transpose", "into quantized weights", "x: float32[N, 2]",
       R"(d = DequantizeLinear(int8[2, 2] {1, 2, 3, 4}, float32[2] random(0.5, 2)) {axis = 0}
          w = Transpose(d)
          y = MatMul(x, w)
          return y)",
       "DequantizeLinear MatMul"},
      {"hoist-transpose", "nothing to merge with", "x: float32[N, 3, 3, 3]",
       R"(r = Relu(x)
          y = Transpose(r) {perm = [0, 2, 3, 1]}
          return y)",
       kNearMiss},
      {"hoist-transpose", "would follow a dequantize", "x: float32[N, 3, 3, 3], z: int8[N, 3, 3, 3]",
       R"(t = Transpose(x) {perm = [0, 2, 3, 1]}
          d = DequantizeLinear(z, float32[] {0.1})
          a = Add(t, d)
          y = Transpose(a) {perm = [0, 3, 1, 2]}
          return y, d)",
       kNearMiss},
  };
}

}  // namespace edgewise::testing
