// Cases for the rules that turn several nodes into one.

#include "rewrite/harness.hpp"

namespace edgewise::testing {

std::vector<RuleCase> fusion_cases() {
  return {
      {"pad-into-conv", "adds to its pads", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 0, 0, 0, 2, 1})
          y = Conv(p, float32[3, 2, 3, 3] random(-1, 1)) {pads = [0, 1, 1, 0], strides = [2, 2]}
          return y)",
       "Conv"},
      {"pad-into-conv", "listed axes", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[2] {1, 2}, float32[] {0}, int64[1] {-1})
          y = Conv(p, float32[3, 2, 3, 3] random(-1, 1)) {auto_pad = "VALID"}
          return y)",
       "Conv"},
      {"pad-into-conv", "across a transpose", "x: float32[N, 5, 4, 2]",
       R"(p = Pad(x, int64[8] {0, 1, 0, 0, 0, 2, 1, 0})
          t = Transpose(p) {perm = [0, 3, 1, 2]}
          y = Conv(t, float32[3, 2, 3, 3] random(-1, 1))
          return y)",
       "Transpose Conv"},
      {"pad-into-conv", "second reader", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 0, 0, 0, 2, 1})
          y = Conv(p, float32[3, 2, 3, 3] random(-1, 1))
          return y, p)",
       "Pad Conv"},
      {"pad-into-conv", "other value", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 1, 0, 0, 1, 1}, float32[] {1})
          y = Conv(p, float32[3, 2, 3, 3] random(-1, 1))
          return y)",
       kNearMiss},
      {"pad-into-conv", "reflection", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 1, 0, 0, 1, 1}) {mode = "reflect"}
          y = Conv(p, float32[3, 2, 3, 3] random(-1, 1))
          return y)",
       kNearMiss},
      {"pad-into-conv", "channels", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 1, 0, 0, 0, 0, 0, 0})
          y = Conv(p, float32[3, 3, 3, 3] random(-1, 1))
          return y)",
       kNearMiss},
      {"pad-into-conv", "crop", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, -1, 0, 0, 0, 1, 0})
          y = Conv(p, float32[3, 2, 3, 3] random(-1, 1))
          return y)",
       kNearMiss},
      {"pad-into-conv", "automatic pads", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 0, 0, 0, 2, 1})
          y = Conv(p, float32[3, 2, 3, 3] random(-1, 1)) {auto_pad = "SAME_UPPER"}
          return y)",
       kNearMiss},

      {"pad-into-pool", "average with unequal pads", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 0, 0, 0, 2, 1})
          y = AveragePool(p) {kernel_shape = [3, 3]}
          return y)",
       kNearMiss},
      {"pad-into-pool", "average", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 2, 2, 0, 0, 2, 2})
          y = AveragePool(p) {kernel_shape = [3, 3]}
          return y)",
       "AveragePool"},
      {"pad-into-pool", "maximum after relu", "x: float32[N, 2, 5, 5]",
       R"(r = Relu(x)
          p = Pad(r, int64[8] {0, 0, 1, 1, 0, 0, 1, 1})
          y = MaxPool(p) {kernel_shape = [3, 3], strides = [2, 2]}
          return y)",
       "Relu MaxPool"},
      {"pad-into-pool", "maximum of negatives", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 0, 0, 0, 2, 1})
          y = MaxPool(p) {kernel_shape = [3, 3]}
          return y)",
       kNearMiss},
      {"pad-into-pool", "as wide as the kernel", "x: float32[N, 2, 5, 5]",
       R"(r = Relu(x)
          p = Pad(r, int64[8] {0, 0, 1, 1, 0, 0, 1, 1})
          y = MaxPool(p) {kernel_shape = [1, 1]}
          return y)",
       kNearMiss},
      {"pad-into-pool", "uncounted pads", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 0, 0, 0, 2, 1})
          y = AveragePool(p) {kernel_shape = [3, 3], pads = [1, 1, 0, 0]}
          return y)",
       kNearMiss},
      {"pad-into-pool", "ceil mode", "x: float32[N, 2, 5, 5]",
       R"(p = Pad(x, int64[8] {0, 0, 1, 1, 0, 0, 1, 1})
          y = AveragePool(p) {kernel_shape = [3, 3], strides = [3, 3], ceil_mode = 1}
          return y)",
       kNearMiss},

      {"pool-to-global", "average", "x: float32[N, 2, 5, 5]",
       R"(y = AveragePool(x) {kernel_shape = [5, 5]}
          return y)",
       "GlobalAveragePool"},
      {"pool-to-global", "maximum", "x: float32[N, 2, 5, 5]",
       R"(y = MaxPool(x) {kernel_shape = [5, 5]}
          return y)",
       "GlobalMaxPool"},
      {"pool-to-global", "one window over a part", "x: float32[N, 2, 5, 5]",
       R"(y = AveragePool(x) {kernel_shape = [4, 4], strides = [4, 4]}
          return y)",
       kNearMiss},
      {"pool-to-global", "padded", "x: float32[N, 2, 5, 5]",
       R"(y = MaxPool(x) {kernel_shape = [5, 5], pads = [1, 1, 1, 1]}
          return y)",
       kNearMiss},

      {"mean-to-global-pool", "open map", "x: float32[N, 2, H, W]",
       R"(y = ReduceMean(x, int64[2] {-1, 2})
          return y)",
       "GlobalAveragePool"},
      {"mean-to-global-pool", "one axis", "x: float32[N, 2, 5, 5]",
       R"(y = ReduceMean(x, int64[1] {3})
          return y)",
       kNearMiss},
      {"mean-to-global-pool", "drops the axes", "x: float32[N, 2, 5, 5]",
       R"(y = ReduceMean(x, int64[2] {2, 3}) {keepdims = 0}
          return y)",
       kNearMiss},

      {"sum-to-add", "two", "x: float32[N, 4]",
       R"(y = Sum(x, float32[4] random(-1, 1))
          return y)",
       "Add"},
      {"sum-to-add", "three", "x: float32[N, 4]",
       R"(y = Sum(x, x, float32[4] random(-1, 1))
          return y)",
       kNearMiss},

      {"batch-norm-into-weights", "conv", "x: float32[N, 2, 5, 5]",
       R"(c = Conv(x, float32[3, 2, 3, 3] random(-1, 1), float32[3] random(-1, 1))
          y = BatchNormalization(c, float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(0.5, 2))
          return y)",
       "Conv"},
      {"batch-norm-into-weights", "grouped conv transpose", "x: float32[N, 4, 3, 3]",
       R"(c = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1)) {group = 2}
          y = BatchNormalization(c, float32[6] random(-1, 1), float32[6] random(-1, 1), float32[6] random(-1, 1), float32[6] random(0.5, 2))
          return y)",
       "ConvTranspose"},
      {"batch-norm-into-weights", "gemm", "x: float32[N, 4]",
       R"(c = Gemm(x, float32[4, 4] random(-1, 1), float32[1, 4] random(-1, 1)) {transB = 1}
          y = BatchNormalization(c, float32[4] random(-1, 1), float32[4] random(-1, 1), float32[4] random(-1, 1), float32[4] random(0.5, 2))
          return y)",
       "Gemm"},
      {"batch-norm-into-weights", "shared weights", "x: float32[N, 2, 5, 5]",
       R"(w = float32[3, 2, 3, 3] random(-1, 1)
          c = Conv(x, w)
          y = BatchNormalization(c, float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(0.5, 2))
          z = Conv(x, w) {strides = [2, 2]}
          return y, z)",
       "Conv Conv"},
      {"batch-norm-into-weights", "second reader", "x: float32[N, 2, 5, 5]",
       R"(c = Conv(x, float32[3, 2, 3, 3] random(-1, 1), float32[3] random(-1, 1))
          y = BatchNormalization(c, float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(0.5, 2))
          return y, c)",
       kNearMiss},
      {"batch-norm-into-weights", "quantized weights", "x: float32[N, 2, 5, 5]",
       R"(w = DequantizeLinear(int8[3, 2, 1, 1] {1, -2, 3, 4, 5, -6}, float32[] {0.5})
          c = Conv(x, w)
          y = BatchNormalization(c, float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(-1, 1), float32[3] random(0.5, 2))
          return y)",
       kNearMiss},

      {"arithmetic-into-weights", "of each kind", "x: float32[N, 2, 5, 5]",
       R"(c = Conv(x, float32[3, 2, 3, 3] random(-1, 1), float32[3] random(-1, 1))
          a = Mul(float32[3, 1, 1] random(-1, 1), c)
          b = Sub(float32[] {2}, a)
          d = Div(b, float32[1, 3, 1, 1] random(0.5, 2))
          e = Sub(d, float32[3, 1, 1] random(-1, 1))
          y = Add(e, float32[3, 1, 1] random(-1, 1))
          return y)",
       "Conv"},
      {"arithmetic-into-weights", "gemm with computed weights", "x: float32[N, 4], w: float32[4, 3]",
       R"(c = Gemm(x, w, float32[3] random(-1, 1)) {alpha = 2.0}
          y = Add(c, float32[3] random(-1, 1))
          return y)",
       "Gemm"},
      {"arithmetic-into-weights", "gemm columns", "x: float32[N, 4]",
       R"(c = Gemm(x, float32[4, 4] random(-1, 1))
          y = Mul(c, float32[4] random(-1, 1))
          return y)",
       "Gemm"},
      {"arithmetic-into-weights", "bias beside quantized weights", "x: float32[N, 2, 5, 5]",
       R"(w = DequantizeLinear(int8[3, 2, 1, 1] {1, -2, 3, 4, 5, -6}, float32[] {0.5})
          c = Conv(x, w)
          y = Add(c, float32[3, 1, 1] random(-1, 1))
          return y)",
       "DequantizeLinear Conv"},
      {"arithmetic-into-weights", "along the width", "x: float32[N, 2, 5, 5]",
       R"(c = Conv(x, float32[3, 2, 3, 3] random(-1, 1), float32[3] random(-1, 1))
          y = Mul(c, float32[3] random(-1, 1))
          return y)",
       kNearMiss},
      {"arithmetic-into-weights", "enlarges the channels", "x: float32[N, 2, 5, 5]",
       R"(c = Conv(x, float32[1, 2, 3, 3] random(-1, 1))
          y = Add(c, float32[3, 1, 1] random(-1, 1))
          return y)",
       kNearMiss},
      {"arithmetic-into-weights", "divides by the result", "x: float32[N, 2, 5, 5]",
       R"(c = Conv(x, float32[3, 2, 3, 3] random(-1, 1), float32[3] random(-1, 1))
          y = Div(float32[] {2}, c)
          return y)",
       kNearMiss},
      {"arithmetic-into-weights", "bias for each row", "x: float32[3, 4]",
       R"(c = Gemm(x, float32[4, 3] random(-1, 1), float32[3, 1] random(-1, 1))
          y = Mul(c, float32[3] random(-1, 1))
          return y)",
       kNearMiss},
      {"arithmetic-into-weights", "overflows float16", "x: float16[1, 1, 2, 2]",
       R"(c = Conv(x, float16[1, 1, 1, 1] {300})
          y = Mul(c, float16[] {300})
          return y)",
       kNearMiss},

      {"channel-order-into-conv", "rotated", "x: float32[N, 3, 5, 5]",
       R"(a = Gather(x, int64[3] {2, 0, 1}) {axis = -3}
          y = Conv(a, float32[2, 3, 3, 3] random(-1, 1))
          return y)",
       "Conv"},
      {"channel-order-into-conv", "last", "x: float32[N, 5, 5, 3]",
       R"(a = Gather(x, int64[3] {2, 0, 1}) {axis = 3}
          t = Transpose(a) {perm = [0, 3, 1, 2]}
          y = Conv(t, float32[2, 3, 3, 3] random(-1, 1))
          return y)",
       "Transpose Conv"},
      {"channel-order-into-conv", "repeated", "x: float32[N, 3, 5, 5]",
       R"(a = Gather(x, int64[3] {2, 0, 0}) {axis = 1}
          y = Conv(a, float32[2, 3, 3, 3] random(-1, 1))
          return y)",
       kNearMiss},
      {"channel-order-into-conv", "rows", "x: float32[N, 3, 3, 3]",
       R"(a = Gather(x, int64[3] {2, 0, 1}) {axis = 2}
          y = Conv(a, float32[2, 3, 3, 3] random(-1, 1))
          return y)",
       kNearMiss},

      {"input-scale-into-conv", "padded", "x: float32[N, 2, 5, 5]",
       R"(a = Div(x, float32[] {255})
          y = Conv(a, float32[3, 2, 3, 3] random(-1, 1), float32[3] random(-1, 1)) {pads = [1, 1, 1, 1]}
          return y)",
       "Conv"},
      {"input-scale-into-conv", "shift", "x: float32[N, 2, 5, 5]",
       R"(a = Sub(x, float32[] {2})
          y = Conv(a, float32[3, 2, 3, 3] random(-1, 1)) {pads = [1, 1, 1, 1]}
          return y)",
       kNearMiss},

      {"matmul-add-to-gemm", "bias first", "x: float32[N, 4]",
       R"(m = MatMul(x, float32[4, 3] random(-1, 1))
          y = Add(float32[3] random(-1, 1), m)
          return y)",
       "Gemm"},
      {"matmul-add-to-gemm", "batched", "x: float32[N, 3, 4]",
       R"(m = MatMul(x, float32[4, 3] random(-1, 1))
          y = Add(m, float32[3] random(-1, 1))
          return y)",
       kNearMiss},
      {"matmul-add-to-gemm", "enlarges", "x: float32[1, 4]",
       R"(m = MatMul(x, float32[4, 3] random(-1, 1))
          y = Add(m, float32[2, 3] random(-1, 1))
          return y)",
       kNearMiss},

      {"gemm-factors-into-constants", "both", "x: float32[N, 4]",
       R"(y = Gemm(x, float32[4, 3] random(-1, 1), float32[3] random(-1, 1)) {alpha = 0.5, beta = 3.0}
          return y)",
       "Gemm"},
      {"gemm-factors-into-constants", "computed weights", "x: float32[N, 4], w: float32[4, 3]",
       R"(y = Gemm(x, w) {alpha = 0.5}
          return y)",
       kNearMiss},

      {"recognise-layer-norm", "with scale and bias", "x: float32[N, 3, 4]",
       R"(m = ReduceMean(x, int64[1] {-1})
          d = Sub(x, m)
          q = Pow(d, float32[] {2})
          v = ReduceMean(q, int64[1] {-1})
          e = Add(v, float32[] {0.01})
          s = Sqrt(e)
          n = Div(d, s)
          g = Mul(n, float32[4] random(-1, 1))
          y = Add(g, float32[4] random(-1, 1))
          return y)",
       "LayerNormalization"},
      {"recognise-layer-norm", "product and reciprocal", "x: float32[N, 3, 4]",
       R"(m = ReduceMean(x, int64[1] {-1})
          d = Sub(x, m)
          q = Mul(d, d)
          v = ReduceMean(q, int64[1] {-1})
          e = Add(v, float32[] {0.01})
          s = Sqrt(e)
          r = Reciprocal(s)
          y = Mul(r, d)
          return y)",
       "LayerNormalization"},
      {"recognise-layer-norm", "over the map", "x: float32[N, 2, 5, 5]",
       R"(m = ReduceMean(x, int64[2] {2, 3})
          d = Sub(x, m)
          q = Pow(d, float32[] {2})
          v = ReduceMean(q, int64[2] {2, 3})
          e = Add(v, float32[] {0.01})
          s = Sqrt(e)
          y = Div(d, s)
          return y)",
       "LayerNormalization"},
      {"recognise-layer-norm", "middle axis", "x: float32[N, 3, 4]",
       R"(m = ReduceMean(x, int64[1] {1})
          d = Sub(x, m)
          q = Pow(d, float32[] {2})
          v = ReduceMean(q, int64[1] {1})
          e = Add(v, float32[] {0.01})
          s = Sqrt(e)
          y = Div(d, s)
          return y)",
       kNearMiss},
      {"recognise-layer-norm", "two different axes", "x: float32[N, 3, 4]",
       R"(m = ReduceMean(x, int64[1] {2})
          d = Sub(x, m)
          q = Pow(d, float32[] {2})
          v = ReduceMean(q, int64[2] {1, 2})
          e = Add(v, float32[] {0.01})
          s = Sqrt(e)
          y = Div(d, s)
          return y)",
       kNearMiss},
      {"recognise-layer-norm", "fourth power", "x: float32[N, 3, 4]",
       R"(m = ReduceMean(x, int64[1] {-1})
          d = Sub(x, m)
          q = Pow(d, float32[] {4})
          v = ReduceMean(q, int64[1] {-1})
          e = Add(v, float32[] {0.01})
          s = Sqrt(e)
          y = Div(d, s)
          return y)",
       kNearMiss},
      {"recognise-layer-norm", "open size", "x: float32[3, N]",
       R"(m = ReduceMean(x, int64[1] {-1})
          d = Sub(x, m)
          q = Pow(d, float32[] {2})
          v = ReduceMean(q, int64[1] {-1})
          e = Add(v, float32[] {0.01})
          s = Sqrt(e)
          y = Div(d, s)
          return y)",
       kNearMiss},

      {"arithmetic-into-layer-norm", "after a bias", "x: float32[N, 3, 4]",
       R"(n = LayerNormalization(x, float32[4] random(-1, 1), float32[4] random(-1, 1))
          a = Mul(n, float32[1, 1, 4] random(-1, 1))
          y = Sub(a, float32[] {2})
          return y)",
       "LayerNormalization"},
      {"arithmetic-into-layer-norm", "for each token", "x: float32[N, 3, 4]",
       R"(n = LayerNormalization(x, float32[4] random(-1, 1))
          y = Mul(n, float32[3, 1] random(-1, 1))
          return y)",
       kNearMiss},

      {"clip-to-relu", "no ceiling", "x: float32[N, 4]",
       R"(y = Clip(x, float32[] {0})
          return y)",
       "Relu"},
      {"clip-to-relu", "ceiling", "x: float32[N, 4]",
       R"(y = Clip(x, float32[] {0}, float32[] {1.5})
          return y)",
       kNearMiss},

      {"merge-clips", "relu and clip", "x: float32[N, 4]",
       R"(r = Relu(x)
          y = Clip(r, float32[] {-1}, float32[] {1.5})
          return y)",
       "Clip"},
      {"merge-clips", "two relus", "x: float32[N, 4]",
       R"(r = Relu(x)
          y = Relu(r)
          return y)",
       "Relu"},
      {"merge-clips", "disjoint ranges", "x: int8[N, 9]",
       R"(r = Clip(x, _, int8[] {-5})
          y = Clip(r, int8[] {7})
          return y)",
       "Clip"},
      {"merge-clips", "crossed bounds", "x: float32[N, 4]",
       R"(r = Clip(x, float32[] {1}, float32[] {-1})
          y = Relu(r)
          return y)",
       kNearMiss},

      {"recognise-gelu", "half last", "x: float32[N, 4]",
       R"(a = Div(x, float32[] {1.4142135})
          e = Erf(a)
          g = Add(e, float32[] {1})
          p = Mul(x, g)
          y = Mul(p, float32[] {0.5})
          return y)",
       "Gelu"},
      {"recognise-gelu", "half first", "x: float32[N, 4]",
       R"(a = Div(x, float32[] {1.4142135})
          e = Erf(a)
          g = Add(e, float32[] {1})
          h = Mul(float32[] {0.5}, x)
          y = Mul(h, g)
          return y)",
       "Gelu"},
      {"recognise-gelu", "half inside", "x: float32[N, 4]",
       R"(a = Mul(x, float32[] {0.70710678})
          e = Erf(a)
          h = Div(e, float32[] {2})
          g = Add(float32[] {0.5}, h)
          y = Mul(g, x)
          return y)",
       "Gelu"},
      {"recognise-gelu", "tanh with a power", "x: float32[N, 4]",
       R"(c = Pow(x, float32[] {3})
          k = Mul(c, float32[] {0.044715})
          u = Add(x, k)
          a = Mul(u, float32[] {0.7978846})
          t = Tanh(a)
          g = Add(t, float32[] {1})
          h = Mul(x, float32[] {0.5})
          y = Mul(h, g)
          return y)",
       "Gelu"},
      {"recognise-gelu", "tanh factored", "x: float32[N, 4]",
       R"(k = Mul(x, float32[] {0.044715})
          q = Mul(k, x)
          u = Add(q, float32[] {1})
          s = Mul(x, float32[] {0.7978846})
          a = Mul(s, u)
          t = Tanh(a)
          g = Add(t, float32[] {1})
          h = Mul(g, float32[] {0.5})
          y = Mul(x, h)
          return y)",
       "Gelu"},
      {"recognise-gelu", "other factor", "x: float32[N, 4]",
       R"(a = Div(x, float32[] {1.4142135})
          e = Erf(a)
          g = Add(e, float32[] {1})
          p = Mul(x, g)
          y = Mul(p, float32[] {0.51})
          return y)",
       kNearMiss},
      {"recognise-gelu", "other input", "x: float32[N, 4], z: float32[N, 4]",
       R"(a = Div(x, float32[] {1.4142135})
          e = Erf(a)
          g = Add(e, float32[] {1})
          p = Mul(z, g)
          y = Mul(p, float32[] {0.5})
          return y)",
       kNearMiss},
      {"recognise-gelu", "adds an axis", "x: float32[N, 4]",
       R"(a = Div(x, float32[] {1.4142135})
          e = Erf(a)
          g = Add(e, float32[] {1})
          p = Mul(x, g)
          y = Mul(p, float32[1, 1, 1] {0.5})
          return y)",
       kNearMiss},

      {"recognise-swish", "silu", "x: float32[N, 4]",
       R"(s = Sigmoid(x)
          y = Mul(s, x)
          return y)",
       "Swish"},
      {"recognise-swish", "with a slope", "x: float32[N, 4]",
       R"(a = Mul(x, float32[] {1.702})
          s = Sigmoid(a)
          y = Mul(x, s)
          return y)",
       "Swish"},
      {"recognise-swish", "gate of another value", "x: float32[N, 4], z: float32[N, 4]",
       R"(s = Sigmoid(z)
          y = Mul(x, s)
          return y)",
       kNearMiss},
      {"recognise-swish", "gate is read", "x: float32[N, 4]",
       R"(s = Sigmoid(x)
          y = Mul(x, s)
          return y, s)",
       kNearMiss},

      {"recognise-hard-swish", "sixth last", "x: float32[N, 4]",
       R"(a = Add(x, float32[] {3})
          c = Clip(a, float32[] {0}, float32[] {6})
          p = Mul(x, c)
          y = Div(p, float32[] {6})
          return y)",
       "HardSwish"},
      {"recognise-hard-swish", "sixth on the gate", "x: float32[N, 4]",
       R"(a = Add(x, float32[] {3})
          c = Clip(a, float32[] {0}, float32[] {6})
          g = Mul(float32[] {0.16666667}, c)
          y = Mul(x, g)
          return y)",
       "HardSwish"},
      {"recognise-hard-swish", "sixth on the input", "x: float32[N, 4]",
       R"(a = Add(x, float32[] {3})
          c = Clip(a, float32[] {0}, float32[] {6})
          h = Div(x, float32[] {6})
          y = Mul(c, h)
          return y)",
       "HardSwish"},
      {"recognise-hard-swish", "default hard sigmoid", "x: float32[N, 4]",
       R"(g = HardSigmoid(x)
          y = Mul(x, g)
          return y)",
       kNearMiss},

      {"recognise-hard-sigmoid", "relu6", "x: float32[N, 4]",
       R"(k = Mul(x, float32[] {3})
          a = Add(k, float32[] {3})
          c = Clip(a, float32[] {0}, float32[] {6})
          y = Div(c, float32[] {6})
          return y)",
       "HardSigmoid"},
      {"recognise-hard-sigmoid", "unit clip", "x: float32[N, 4]",
       R"(k = Mul(x, float32[] {0.4})
          a = Add(k, float32[] {0.5})
          y = Clip(a, float32[] {0}, float32[] {1})
          return y)",
       "HardSigmoid"},
      {"recognise-hard-sigmoid", "after a conv", "x: float32[N, 2, 5, 5]",
       R"(k = Conv(x, float32[3, 2, 3, 3] random(-1, 1))
          a = Add(k, float32[] {3})
          c = Clip(a, float32[] {0}, float32[] {6})
          y = Div(c, float32[] {6})
          return y)",
       "Conv HardSigmoid"},
      {"recognise-hard-sigmoid", "other height", "x: float32[N, 4]",
       R"(a = Add(x, float32[] {3})
          c = Clip(a, float32[] {0}, float32[] {6})
          y = Div(c, float32[] {5})
          return y)",
       kNearMiss},
      {"recognise-hard-sigmoid", "integers", "x: int32[N, 4]",
       R"(c = Clip(x, int32[] {0}, int32[] {6})
          y = Div(c, int32[] {6})
          return y)",
       kNearMiss},

      {"recognise-pixel-shuffle", "crd", "x: float32[N, 8, 3, 2]",
       R"(a = Reshape(x, int64[6] {-1, 2, 2, 2, 3, 2})
          t = Transpose(a) {perm = [0, 1, 4, 2, 5, 3]}
          y = Reshape(t, int64[4] {-1, 2, 6, 4})
          return y)",
       "DepthToSpace"},
      {"recognise-pixel-shuffle", "dcr", "x: float32[N, 12, 3, 2]",
       R"(a = Reshape(x, int64[6] {0, 2, 2, 3, 3, 2})
          t = Transpose(a) {perm = [0, 3, 4, 1, 5, 2]}
          y = Reshape(t, int64[4] {0, 3, 6, 4})
          return y)",
       "DepthToSpace"},
      {"recognise-pixel-shuffle", "oblong blocks", "x: float32[N, 6, 2, 2]",
       R"(a = Reshape(x, int64[6] {0, 1, 2, 3, 2, 2})
          t = Transpose(a) {perm = [0, 1, 4, 2, 5, 3]}
          y = Reshape(t, int64[4] {0, 1, 4, 6})
          return y)",
       kNearMiss},
      {"recognise-pixel-shuffle", "other result", "x: float32[N, 8, 3, 2]",
       R"(a = Reshape(x, int64[6] {0, 2, 2, 2, 3, 2})
          t = Transpose(a) {perm = [0, 1, 4, 2, 5, 3]}
          y = Reshape(t, int64[4] {0, 2, 4, 6})
          return y)",
       kNearMiss},
  };
}

}  // namespace edgewise::testing
