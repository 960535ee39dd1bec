// From Q/DQ form to layers, and the rules that targets add to that.

#include "quant/lowering.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "ops/layers/layer.hpp"
#include "rewrite/simplify.hpp"
#include "support/graphs.hpp"
#include "support/tensors.hpp"
#include "targets/common/attention_fusion.hpp"
#include "targets/common/channel_selection.hpp"
#include "targets/common/layout.hpp"
#include "targets/common/respelling.hpp"
#include "targets/cpu/cpu_target.hpp"

namespace edgewise::testing {
namespace {

constexpr const char* kNearMiss = nullptr;

/// Statements that end in `y`, and the operators that a rule leaves of them when it runs with its stage.
struct Case {
  std::string_view rule;
  const char* operators;
  std::string_view body;
};

/// What the statements of every case may read. Nodes that they leave unread vanish.
Graph graph_with(std::string_view body) {
  return graph_of("x: float32[N, 4, 5, 5], m: float32[4, 4], c: uint8[N, 4, 5, 5], k: int8[4, 4], h: float16[4, 4]",
                  fmt::format(R"(
      s = float32[] {{0.03}}  z = uint8[] {{100}}  w = float32[4, 4, 1, 1] random(-1, 1)  v = float32[4, 4] random(-1, 1)
      scales = float32[4] {{0.01, 0.02, 0.03, 0.04}}
      dc = DequantizeLinear(c, s, z)
      dk = DequantizeLinear(k, s, int8[] {{-5}})
      dw = DequantizeLinear(int8[4, 4, 1, 1] random(-128, 127), scales, int8[4] {{0, 1, -128, 127}}) {{axis = 0}}
      dv = DequantizeLinear(int8[4, 4] random(-128, 127), scales) {{axis = 1}}
      {}
      return y)",
                              body));
}

void check_stage(const Rules& rules, const std::vector<Case>& cases) {
  for (const Case& example : cases) {
    SCOPED_TRACE(example.body);
    const Graph before = graph_with(example.body);
    Graph graph = before.clone();
    const RewriteReport report = rewrite(graph, rules);
    verify(graph);
    EXPECT_EQ(report.applied.contains(example.rule), example.operators != kNearMiss) << to_text(graph);
    if (example.operators != kNearMiss) {
      EXPECT_EQ(operators_of(graph), example.operators);
    }
    expect_same_function(before, graph, std::all_of(rules.begin(), rules.end(), [&](const Rule& rule) {
                           return rule.exactness == Exactness::kBitExact || !report.applied.contains(rule.name);
                         }));
    CpuTarget::lower(graph);
    expect_same_function(before, graph, false);
  }
  for (const Rule& rule : rules) {
    for (const bool fires : {true, false}) {
      const auto fits = [&](const Case& example) {
        return example.rule == rule.name && (example.operators != kNearMiss) == fires;
      };
      EXPECT_TRUE(std::any_of(cases.begin(), cases.end(), fits))
          << rule.name << (fires ? " never fires" : " lacks a near miss");
    }
  }
}

TEST(Lowering, CodeMovement) {
  const std::vector<Case> cases = {
      {"quantize-constant", "", "y = QuantizeLinear(v, s, z)"},
      {"quantize-constant", kNearMiss, "y = QuantizeLinear(m, s, z)"},
      {"cancel-round-trip", "Abs", "q = QuantizeLinear(dc, s, z)  y = Abs(q)"},
      {"cancel-round-trip", kNearMiss, "y = QuantizeLinear(dc, s, uint8[] {101})"},
      {"cancel-round-trip", kNearMiss, "y = QuantizeLinear(dc, s, int8[] {100})"},
      {"sink-dequantize", "MaxPool DequantizeLinear", "y = MaxPool(dc) {kernel_shape = [2, 2], pads = [1, 1, 1, 1]}"},
      {"sink-dequantize", "Pad DequantizeLinear", "y = Pad(dc, int64[8] {0, 0, 1, 1, 0, 0, 2, 0})"},
      {"sink-dequantize", "Concat DequantizeLinear", "y = Concat(dc, dc) {axis = 1}"},
      {"sink-dequantize", "Split DequantizeLinear", "a, y = Split(dc) {axis = 1}"},
      {"sink-dequantize", "Resize DequantizeLinear", "y = Resize(dc, _, float32[4] {1, 1, 2, 2})"},
      {"sink-dequantize", kNearMiss, "y = Resize(dc, _, float32[4] {1, 1, 2, 2}) {mode = linear}"},
      {"sink-dequantize", kNearMiss, "y = Pad(dk, int64[4] {1}, float32[] {0.5})"},
      {"sink-dequantize", kNearMiss, "d = DequantizeLinear(c, s)  y = Concat(dc, d) {axis = 1}"},
      {"sink-dequantize", kNearMiss, "d = DequantizeLinear(c, float32[] {-1})  y = MaxPool(d) {kernel_shape = [2, 2]}"},
      {"rectify-codes", "Clip DequantizeLinear", "y = Relu(dc)"},
      {"rectify-codes", kNearMiss, "y = Abs(dc)"},
      {"raise-quantize", "QuantizeLinear Pad", "p = Pad(m, int64[4] {1})  y = QuantizeLinear(p, s, z)"},
      {"raise-quantize", "QuantizeLinear Concat", "j = Concat(m, v) {axis = 0}  y = QuantizeLinear(j, s, z)"},
      {"raise-quantize", kNearMiss, "t = Transpose(m)  y = QuantizeLinear(t, scales)"},
      {"raise-quantize", kNearMiss,
       "t = Transpose(m)  q = QuantizeLinear(t, s)  d = DequantizeLinear(q, s)  y = Sub(d, t)"},
      {"spell-division", "Cast Div Cast Cast QuantizeLinear", "y = QuantizeLinear(h, float16[] {0.03}, z)"},
      {"spell-division", "Cast QuantizeLinear", "y = QuantizeLinear(m, scales) {precision = float16}"},
      {"spell-division", kNearMiss, "y = QuantizeLinear(m, s, z) {precision = float32}"},
      {"reshape-coded-weights", "DequantizeLinear", "y = Reshape(dw, int64[2] {8, 2})"},
      {"reshape-coded-weights", "DequantizeLinear", "y = Reshape(dv, int64[2] {2, 8})"},
      {"reshape-coded-weights", kNearMiss, "y = Reshape(dv, int64[2] {8, 2})"},
      {"transpose-coded-weights", "DequantizeLinear", "y = Transpose(dv) {perm = [1, 0]}"},
      {"transpose-coded-weights", kNearMiss, "d = DequantizeLinear(k, scales)  y = Transpose(d) {perm = [1, 0]}"},
  };
  check_stage(code_movement_rules(), cases);
}

// A layer that stands alone reads codes: its DequantizeLinear nodes are gone.
TEST(Lowering, Layers) {
  const std::vector<Case> cases = {
      {"conv-to-layer", "ConvLayer", "y = Conv(x, w, scales) {strides = [2, 1]}"},
      {"conv-to-layer", "ConvLayer", "y = Conv(x, dw)"},
      {"conv-to-layer", "ConvLayer",
       "b = DequantizeLinear(int32[4] {-9, 0, 7, 900}, s)  y = Conv(dc, dw, b) {pads = [1, 1, 0, 2]}"},
      {"conv-to-layer", "DequantizeLinear ConvLayer", "y = Conv(dc, w)"},
      {"conv-to-layer", "DequantizeLinear ConvLayer",
       "d = DequantizeLinear(int8[4, 4, 1, 1] random(-9, 9), scales)  y = Conv(dc, d)"},
      {"conv-to-layer", kNearMiss, "d = Cast(x) {to = float64}  y = Conv(d, float64[1, 4, 1, 1] {2})"},
      {"matmul-to-layer", "MatMulLayer", "y = MatMul(dk, dv)"},
      {"matmul-to-layer", "MatMulLayer", "y = MatMul(dc, dc)"},
      {"matmul-to-layer", "MatMulLayer", "y = Gemm(dk, dv, scales) {alpha = -2, beta = 0}"},
      {"matmul-to-layer", "DequantizeLinear MatMulLayer", "y = Gemm(dk, dv) {transB = true}"},
      {"matmul-to-layer", "Transpose MatMulLayer Mul Add",
       "y = Gemm(m, v, m) {transA = true, transB = true, alpha = 2, beta = 3}"},
      {"matmul-to-layer", kNearMiss, "y = MatMul(m, scales)"},
  };
  check_stage(layer_rules(), cases);
}

TEST(Lowering, Fusion) {
  const std::vector<Case> cases = {
      {"dequantize-constant", "AffineLayer", "y = Sub(m, dv)"},
      {"dequantize-constant", kNearMiss, "y = Sub(m, dk)"},
      {"fuse-constant-map", "ConvLayer",
       "a = ConvLayer(x, w, _, s, scales)  y = BatchNormalization(a, scales, scales, scales, scales)"},
      {"fuse-constant-map", "MatMulLayer", "a = MatMulLayer(m, v)  b = Sub(scales, a)  d = Div(b, s)  y = Neg(d)"},
      {"fuse-constant-map", "AffineLayer", "y = Add(dc, float32[5, 1] random(-1, 1))"},
      {"fuse-constant-map", "ConvLayer AffineLayer", "a = ConvLayer(x, w)  y = Mul(a, float32[5] random(-1, 1))"},
      {"fuse-constant-map", "MatMulLayer AffineLayer",
       "a = MatMulLayer(m, v)  y = Mul(a, float32[4, 1] random(-1, 1))"},
      {"fuse-constant-map", "MatMulLayer AffineLayer", "a = MatMulLayer(m, v) {activation = abs}  y = Sub(s, a)"},
      {"fuse-constant-map", "MatMulLayer AffineLayer", "a = MatMulLayer(m, v, _, _, _, m)  y = Sub(s, a)"},
      {"fuse-constant-map", "GlobalMaxPool AffineLayer AffineLayer",
       "g = GlobalMaxPool(x)  p = Mul(x, g)  y = Mul(p, float32[4, 1, 1] random(1, 2))"},
      {"fuse-factors", "MatMulLayer", "a = MatMulLayer(m, v) {activation = abs}  y = Neg(a)"},
      {"fuse-factors", "ConvLayer", "a = ConvLayer(x, w, _, _, _, x)  y = Mul(a, float32[4, 1, 1] random(1, 2))"},
      {"fuse-factors", kNearMiss, "a = ConvLayer(x, w) {activation = abs}  y = Mul(a, float32[5] random(1, 2))"},
      {"fuse-factors", kNearMiss, "a = Relu(m)  y = Mul(a, scales)"},
      {"fuse-constant-map", kNearMiss, "y = Add(m, float32[] {inf})"},
      {"fuse-constant-map", kNearMiss, "y = Add(m, float32[2, 1, 1] {1, 2})"},
      {"fuse-constant-map", kNearMiss, "y = Div(s, m)"},
      {"fuse-product", "GlobalMaxPool AffineLayer AffineLayer", "g = GlobalMaxPool(x)  y = Mul(g, dc)"},
      {"fuse-product", kNearMiss, "a = ReduceMax(m, int64[1] {0})  b = ReduceMax(m, int64[1] {1})  y = Mul(a, b)"},
      {"fuse-residual", "ConvLayer", "a = ConvLayer(x, w)  y = Add(dc, a)"},
      {"fuse-residual", "ConvLayer AffineLayer", "a = ConvLayer(x, w)  y = Add(a, a)"},
      {"fuse-residual", "ConvLayer AffineLayer", "a = ConvLayer(x, w) {activation = abs}  y = Add(a, x)"},
      {"fuse-residual", "ConvLayer", "r = Mul(dc, float32[4, 1, 1] random(1, 2))  a = ConvLayer(x, w)  y = Add(r, a)"},
      {"fuse-residual", "AffineLayer ConvLayer",
       "r = Mul(dc, float32[5] random(1, 2))  a = ConvLayer(x, w)  y = Add(r, a)"},
      {"fuse-residual", kNearMiss, "g = GlobalMaxPool(x)  y = Add(x, g)"},
      {"fuse-activation", "ConvLayer", "a = ConvLayer(x, w)  b = Add(a, x)  y = Clip(b, _, s)"},
      {"fuse-activation", "AffineLayer", "y = Clip(x, float32[] {1}, float32[] {-1})"},
      {"fuse-activation", "AffineLayer AffineLayer", "a = Relu(x)  y = Sqrt(a)"},
      {"fuse-activation", "AffineLayer AffineLayer",
       "a = LeakyRelu(x) {alpha = 3}  y = HardSigmoid(a) {alpha = 0.3, beta = 0.4}"},
      {"fuse-activation", "AffineLayer AffineLayer", "a = HardSwish(dc)  y = Sigmoid(a)"},
      {"fuse-activation", "AffineLayer AffineLayer", "a = Swish(x) {alpha = 2}  y = Tanh(a)"},
      {"fuse-activation", "AffineLayer AffineLayer", "a = Gelu(x) {approximate = tanh}  y = Gelu(a)"},
      {"fuse-activation", "AffineLayer AffineLayer AffineLayer", "a = Erf(x)  b = Abs(a)  y = Exp(b)"},
      {"fuse-activation", "MatMulLayer AffineLayer Sub", "a = MatMulLayer(m, v)  b = Relu(a)  y = Sub(a, b)"},
      {"fuse-activation", kNearMiss, "b = ReduceMax(m) {keepdims = false}  y = Clip(x, b)"},
      {"clamp-codes", "AffineLayer", "y = Clip(k, int8[] {-8}, int8[] {7})"},
      {"clamp-codes", kNearMiss, "i = Cast(k) {to = int32}  y = Clip(i, int32[] {-8})"},
      {"fuse-quantize", "ConvLayer", "a = ConvLayer(x, w)  b = Relu(a)  y = QuantizeLinear(b, s, z)"},
      {"fuse-quantize", "AffineLayer", "y = QuantizeLinear(dc, float32[] {0.07}, int8[] {3})"},
      {"fuse-quantize", kNearMiss, "y = QuantizeLinear(x, s, z)"},
      {"fuse-quantize", kNearMiss, "a = ConvLayer(x, w)  y = QuantizeLinear(a, scales)"},
  };
  check_stage(fusion_rules(), cases);
}

TEST(Lowering, Respelling) {
  const std::vector<Case> cases = {
      {"transposed-conv-to-conv", "Conv DepthToSpace",
       "y = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1), float32[3] {1, 2, 3}) {strides = [2, 2]}"},
      {"transposed-conv-to-conv", "Conv DepthToSpace Slice",
       "y = ConvTranspose(x, float32[4, 3, 3, 5] random(-1, 1)) {strides = [2, 2]}"},
      {"transposed-conv-to-conv", "Conv DepthToSpace Slice",
       "y = ConvTranspose(x, float32[4, 3, 4, 4] random(-1, 1)) {strides = [3, 3], pads = [1, 0, 5, 2]}"},
      {"transposed-conv-to-conv", "Conv Slice",
       "y = ConvTranspose(x, float32[4, 3, 3, 3] random(-1, 1)) {auto_pad = SAME_UPPER}"},
      {"transposed-conv-to-conv", "DequantizeLinear Conv DepthToSpace",
       "d = DequantizeLinear(int8[4, 4, 2, 2] random(-128, 127), scales)  y = ConvTranspose(x, d) {strides = [2, 2]}"},
      {"transposed-conv-to-conv", "Conv", "y = ConvTranspose(x, dw)"},
      // These have the size of a tiling, but are shifted by a pixel.
      {"transposed-conv-to-conv", "Conv DepthToSpace Slice",
       "y = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1)) {strides = [2, 2], pads = [1, 1, 0, 0], output_padding "
       "= [1, 1]}"},
      {"transposed-conv-to-conv", "Conv DepthToSpace Slice",
       "y = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1)) {strides = [2, 2], output_shape = [10, 10], "
       "output_padding = [1, 1]}"},
      {"transposed-conv-to-conv", "Conv DepthToSpace",
       "y = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1)) {strides = [2, 2], group = 2}"},
      {"transposed-conv-to-conv", kNearMiss,
       "y = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1)) {strides = [2, 2], group = 4}"},
      {"transposed-conv-to-conv", kNearMiss,
       "y = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1)) {strides = [3, 1]}"},
      {"transposed-conv-to-conv", kNearMiss,
       "y = ConvTranspose(x, float32[4, 3, 2, 2] random(-1, 1)) {strides = [2, 2], dilations = [1, 2]}"},
      {"global-pool-to-reduce", "ReduceMax", "y = GlobalMaxPool(x)"},
      {"global-pool-to-reduce", "ReduceMean", "y = GlobalAveragePool(x)"},
      {"global-pool-to-reduce", kNearMiss, "y = AveragePool(x) {kernel_shape = [2, 2]}"},
      {"widen-arithmetic", "Cast Abs Neg Cast", "a = Abs(h)  y = Neg(a)"},
      {"widen-arithmetic", "Cast Add Cast", "y = Add(h, float16[] {0.5})"},
      {"widen-arithmetic", kNearMiss, "y = Cast(h) {to = int32}"},
  };
  check_stage({transposed_conv_rule(), global_pool_rule(), widening_rule()}, cases);
}

TEST(Lowering, ChannelSelection) {
  const std::vector<Case> cases = {
      {"select-channels", "Gather",
       "a = Reshape(x, int64[5] {-1, 2, 2, 5, 5})  b = Transpose(a) {perm = [0, 2, 1, 3, 4]}"
       "y = Reshape(b, int64[4] {-1, 4, 5, 5})"},
      {"select-channels", "Gather",
       "a = Reshape(x, int64[3] {-1, 2, 25})  b = Transpose(a) {perm = [1, 0, 2]}"
       "d = Reshape(b, int64[5] {2, -1, 2, 5, 5})  y = Gather(d, int64[] {-1})"},
      {"select-channels", kNearMiss,
       "a = Reshape(x, int64[5] {-1, 2, 2, 5, 5})  b = Transpose(a) {perm = [0, 2, 1, 4, 3]}"
       "y = Reshape(b, int64[4] {-1, 4, 5, 5})"},
      {"select-channels", kNearMiss,
       "a = Reshape(x, int64[5] {-1, 2, 2, 5, 5})  b = Transpose(a) {perm = [1, 0, 2, 3, 4]}"
       "y = Reshape(b, int64[4] {-1, 4, 5, 5})"},
      {"select-channels", kNearMiss,
       "a = Reshape(x, int64[3] {-1, 10, 10})  b = Transpose(a) {perm = [0, 2, 1]}"
       "y = Reshape(b, int64[4] {-1, 4, 5, 5})"},
  };
  check_stage({channel_selection_rule()}, cases);
}

TEST(Lowering, Attention) {
  const std::vector<Case> cases = {
      {"fuse-attention", "AttentionLayer",
       "t = Transpose(x) {perm = [0, 1, 3, 2]}  a = MatMulLayer(x, t, _, float32[] {0.3})  p = Softmax(a)"
       "y = MatMulLayer(p, x) {transposed_weights = 1}"},
      {"fuse-attention", "AttentionLayer",
       "a = MatMulLayer(m, m)  b = Add(m, a)  p = Softmax(b)  n = IsNaN(p)  r = Where(n, float32[] {0}, p)"
       "y = MatMulLayer(r, m, _, scales)"},
      {"fuse-attention", "AttentionLayer",
       "a = MatMulLayer(m, m)  b = AffineLayer(a, _, _, _, v)  p = Softmax(b)  y = MatMulLayer(p, m)"},
      {"fuse-attention", "Transpose AttentionLayer",
       "t = Transpose(m) {perm = [1, 0]}  a = MatMulLayer(t, m, _, _, _, v)  p = Softmax(a)  y = MatMulLayer(p, m)"},
      {"fuse-attention", kNearMiss, "a = MatMulLayer(m, m)  p = Softmax(a) {axis = 0}  y = MatMulLayer(p, m)"},
      {"fuse-attention", kNearMiss, "a = MatMulLayer(m, m)  p = LogSoftmax(a)  y = MatMulLayer(p, m)"},
      {"fuse-attention", kNearMiss, "a = MatMulLayer(m, m, _, scales)  p = Softmax(a)  y = MatMulLayer(p, m)"},
      {"fuse-attention", kNearMiss, "a = MatMulLayer(m, v)  p = Softmax(a)  y = MatMulLayer(p, m)"},
      {"fuse-attention", kNearMiss, "a = MatMulLayer(m, m)  p = Softmax(a)  b = MatMulLayer(p, m)  y = Add(b, p)"},
      {"fuse-attention", kNearMiss,
       "a = MatMulLayer(m, m)  p = Softmax(a)  n = IsNaN(p)  r = Where(n, float32[] {1}, p)  y = MatMulLayer(r, m)"},
  };
  check_stage({attention_rule()}, cases);
}

TEST(Lowering, ASumThatCouldOverflowStaysInFloat) {
  for (const int64_t depth : {ops::kMostIntegerProducts, ops::kMostIntegerProducts + 1}) {
    Graph graph = graph_of(fmt::format("x: uint8[1, {}]", depth), fmt::format(R"(
        a = DequantizeLinear(x, float32[] {{1}})
        w = DequantizeLinear(int8[{}, 1] {{1}}, float32[] {{1}})
        y = MatMul(a, w)
        return y)",
                                                                              depth));
    const bool fits = depth == ops::kMostIntegerProducts;
    EXPECT_EQ(CpuTarget().broken_constraint(*graph.outputs()[0]->producer()) == nullptr, fits);
    CpuTarget::lower(graph);
    EXPECT_EQ(operators_of(graph), fits ? "MatMulLayer" : "DequantizeLinear MatMulLayer");
  }
}

TEST(Layout, AResidualNetworkKeepsOnlyItsBoundaryTransposes) {
  const Graph before = graph_with(R"(
      a = Conv(x, float32[4, 4, 3, 3] random(-1, 1)) {pads = [1, 1, 1, 1]}
      b = Relu(a)
      d = Conv(b, w, scales)
      e = Add(d, b)
      pooled = GlobalAveragePool(e)
      f = Conv(pooled, w)
      gate = Sigmoid(f)
      g = Mul(e, gate)
      p = MaxPool(g) {kernel_shape = [3, 3], pads = [1, 1, 1, 1]}
      j = Concat(p, b) {axis = 1}
      big = Resize(j, _, float32[4] {1, 1, 2, 2})
      y = Conv(big, float32[3, 8, 1, 1] random(-1, 1)))");
  Graph graph = before.clone();
  CpuTarget::lower(graph);
  verify(graph);
  EXPECT_EQ(operators_of(graph),
            "Transpose ConvLayer ConvLayer ReduceMean ConvLayer AffineLayer MaxPool Concat Resize ConvLayer Transpose");
  expect_same_function(before, graph, false);
}

}  // namespace
}  // namespace edgewise::testing
