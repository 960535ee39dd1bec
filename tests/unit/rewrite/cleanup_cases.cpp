// Cases for the rules that fold constants and shapes, and drop what does nothing.

#include "rewrite/harness.hpp"

namespace edgewise::testing {

std::vector<RuleCase> cleanup_cases() {
  return {
      {"drop-identity", "between nodes", "x: float32[N, 4]",
       R"(a = Identity(x)
          y = Relu(a)
          return y)",
       "Relu"},
      {"drop-identity", "from input to output", "x: float32[N, 4]",
       R"(y = Identity(x)
          return y, x)",
       ""},
      {"drop-identity", "another operator", "x: float32[N, 4]",
       R"(y = Abs(x)
          return y)",
       kNearMiss},

      {"drop-dropout", "with an unread mask", "x: float32[N, 4]",
       R"(a, mask = Dropout(x, float32[] {0.5})
          y = Relu(a)
          return y)",
       "Relu"},
      {"drop-dropout", "mask is read", "x: float32[N, 4]",
       R"(y, mask = Dropout(x)
          return y, mask)",
       kNearMiss},

      {"drop-cast", "same type", "x: float32[N, 4]",
       R"(y = Cast(x) {to = 1}
          return y)",
       ""},
      {"drop-cast", "there and back", "x: float32[N, 4]",
       R"(a = Cast(x) {to = 6}
          y = Cast(a) {to = 1}
          return y)",
       kNearMiss},

      {"drop-pad", "zero amounts", "x: float32[N, 4]",
       R"(y = Pad(x, int64[4] {0, 0, 0, 0}, float32[] {3})
          return y)",
       ""},
      {"drop-pad", "shift", "x: float32[N, 4]",
       R"(y = Pad(x, int64[4] {0, 1, 0, -1})
          return y)",
       kNearMiss},

      {"drop-slice", "everything", "x: float32[N, 4]",
       R"(y = Slice(x, int64[1] {0}, int64[1] {9223372036854775807}, int64[1] {0})
          return y)",
       ""},
      {"drop-slice", "reversal", "x: float32[N, 4]",
       R"(y = Slice(x, int64[1] {-1}, int64[1] {-9}, int64[1] {1}, int64[1] {-1})
          return y)",
       kNearMiss},
      {"drop-slice", "open size", "x: float32[N, 4]",
       R"(y = Slice(x, int64[1] {0}, int64[1] {2}, int64[1] {0})
          return y)",
       kNearMiss},

      {"drop-reshaping", "views and copies", "x: float32[N, 4]",
       R"(a = Reshape(x, int64[2] {-1, 4})
          b = Flatten(a)
          c = Expand(b, int64[2] {1, 4})
          y = Tile(c, int64[2] {1, 1})
          return y)",
       ""},
      {"drop-reshaping", "to its own shape", "x: float32[N, M]",
       R"(s = Shape(x)
          y = Reshape(x, s)
          return y)",
       ""},
      {"drop-reshaping", "new axis", "x: float32[N, 4]",
       R"(y = Expand(x, int64[3] {1, 1, 4})
          return y)",
       kNearMiss},

      {"drop-join-of-one", "of each kind", "x: float32[N, 4]",
       R"(a = Concat(x) {axis = 1}
          b = Sum(a)
          y = Split(b)
          return y)",
       ""},
      {"drop-join-of-one", "two inputs", "x: float32[N, 4]",
       R"(y = Concat(x, x) {axis = 1}
          return y)",
       kNearMiss},

      {"drop-transpose", "identity", "x: float32[N, 4]",
       R"(y = Transpose(x) {perm = [0, 1]}
          return y)",
       ""},
      {"drop-transpose", "square", "x: float32[3, 3]",
       R"(y = Transpose(x)
          return y)",
       kNearMiss},

      {"drop-resize", "unit scales", "x: float32[N, 2, 5, 5]",
       R"(y = Resize(x, _, float32[4] {1}) {mode = "linear"}
          return y)",
       ""},
      {"drop-resize", "same sizes", "x: float32[1, 2, 5, 5]",
       R"(y = Resize(x, _, _, int64[4] {1, 2, 5, 5}) {mode = "linear"}
          return y)",
       ""},
      {"drop-resize", "scale that keeps the shape", "x: float32[1, 1, 4, 4]",
       R"(y = Resize(x, _, float32[4] {1, 1, 1.2, 1.2}) {mode = "linear"}
          return y)",
       kNearMiss},

      {"drop-neutral-operand", "of each kind", "x: float32[N, 4]",
       R"(a = Add(float32[] {0}, x)
          b = Mul(a, float32[4] {1})
          c = Div(b, float32[] {1})
          y = Sub(c, float32[] {0})
          return y)",
       ""},
      {"drop-neutral-operand", "integers", "x: int32[N]",
       R"(y = Mul(x, int32[] {1})
          return y)",
       ""},
      {"drop-neutral-operand", "enlarges", "x: float32[N, 1]",
       R"(y = Add(x, float32[4] {0})
          return y)",
       kNearMiss},
      {"drop-neutral-operand", "adds an axis", "x: float32[N, 4]",
       R"(y = Mul(x, float32[1, 1, 1] {1})
          return y)",
       kNearMiss},
      {"drop-neutral-operand", "wrong side", "x: float32[N, 4]",
       R"(a = Sub(float32[] {0}, x)
          y = Div(float32[] {1}, a)
          return y)",
       kNearMiss},

      {"fold-known-outputs", "static size", "x: float32[N, 4]",
       R"(s = Shape(x)
          y = Gather(s, int64[1] {1})
          return y)",
       ""},
      {"fold-known-outputs", "open size", "x: float32[N, 4]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          return n)",
       kNearMiss},

      {"fold-constants", "large weights", "x: float32[N, 20]",
       R"(w = Transpose(float32[30, 20] random(-1, 1))
          y = MatMul(x, w)
          return y)",
       "MatMul"},
      {"fold-constants", "growth", "x: float32[1]",
       R"(w = Expand(float32[] {2}, int64[2] {600, 600})
          y = Add(x, w)
          return y)",
       kNearMiss},
      {"fold-constants", "quantized weights", "x: float32[N, 20]",
       R"(w = DequantizeLinear(int8[20, 30] {3}, float32[] {0.5})
          y = MatMul(x, w)
          return y)",
       kNearMiss},

      {"merge-views", "chain", "x: float32[N, 2, 3]",
       R"(a = Unsqueeze(x, int64[1] {1})
          b = Flatten(a)
          y = Reshape(b, int64[3] {0, 3, 2})
          return y)",
       "Reshape"},
      {"merge-views", "round trip with a second reader", "x: float32[N, 4]",
       R"(a = Unsqueeze(x, int64[1] {1})
          y = Squeeze(a, int64[1] {1})
          return y, a)",
       "Unsqueeze"},
      {"merge-views", "two open sizes move", "x: float32[N, M, 4]",
       R"(a = Reshape(x, int64[4] {0, 0, 2, 2})
          y = Unsqueeze(a, int64[1] {0})
          return y)",
       kNearMiss},

      {"fold-reshape-target", "copies the batch", "x: float32[N, 2, 3]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          t = Concat(n, int64[1] {6})
          y = Reshape(x, t)
          return y)",
       "Reshape"},
      {"fold-reshape-target", "infers a product", "x: float32[N, 2, 3]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          m = Mul(n, int64[1] {2})
          t = Concat(m, int64[1] {3})
          y = Reshape(x, t)
          return y)",
       "Reshape"},
      {"fold-reshape-target", "keeps the minus one", "x: float32[N, H, W]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          t = Concat(n, int64[1] {-1})
          y = Reshape(x, t)
          return y)",
       "Reshape"},
      {"fold-reshape-target", "with allowzero", "x: float32[N, 2, 3]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          t = Concat(n, int64[1] {6})
          y = Reshape(x, t) {allowzero = 1}
          return y)",
       "Reshape"},
      {"fold-reshape-target", "swaps open sizes", "x: float32[N, M]",
       R"(s = Shape(x)
          t = Gather(s, int64[2] {1, 0})
          y = Reshape(x, t)
          return y)",
       kNearMiss},
      {"fold-reshape-target", "would fail on an empty batch", "x: float32[N, M, 2]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          m = Gather(s, int64[1] {1})
          k = Mul(m, int64[1] {2})
          t = Concat(n, k)
          y = Reshape(x, t)
          return y)",
       kNearMiss},

      {"fold-expand-target", "keeps the batch", "x: float32[N, 1]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          t = Concat(int64[1] {2}, n, int64[1] {3})
          y = Expand(x, t)
          return y)",
       "Expand"},
      {"fold-expand-target", "to the batch", "x: float32[N, 4], z: float32[1, 3]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          t = Concat(n, int64[1] {3})
          y = Expand(z, t)
          return y)",
       kNearMiss},

      {"reuse-shape", "rebuilt", "x: float32[N, 4]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          y = Concat(n, int64[1] {4})
          return y)",
       "Shape"},
      {"reuse-shape", "reordered", "x: float32[N, 4]",
       R"(s = Shape(x)
          n = Gather(s, int64[1] {0})
          y = Concat(int64[1] {4}, n)
          return y)",
       kNearMiss},
  };
}

}  // namespace edgewise::testing
