// Recurrences, volumes and transposed convolutions: the same bits everywhere, and no allocation in a run.

#include <fmt/core.h>

#include "base/text.hpp"
#include "ops/recurrent/recurrent.hpp"
#include "runtime/allocations.hpp"
#include "runtime/harness.hpp"
#include "support/graphs.hpp"

namespace edgewise::testing {
namespace {

/// Returns the kernel of the one node in `body`.
std::string check(const std::string& inputs, const std::string& body, double tolerance = kRounding) {
  const Graph graph = graph_of(inputs, body);
  Random random(body.size());
  const std::vector<Tensor> tensors = random_inputs(random, graph);
  const std::vector<Datum> data(tensors.begin(), tensors.end());
  Context context(executable_of(graph), 3);
  context.execute(data);
  const int64_t before = allocations_so_far();
  context.execute(data);
  EXPECT_EQ(allocations_so_far(), before) << body;
  return checked_run(graph, tensors, tolerance);
}

/// A recurrence with all its inputs, and sequences of every length from 0 on.
std::string check_recurrence(const ops::Cell& cell, int64_t batch, int64_t hidden, const std::string& attributes) {
  constexpr int64_t kSteps = 4;
  const int64_t directions = cell.directions();
  const int64_t rows = cell.gates() * hidden;
  std::vector<int64_t> lengths;
  for (int64_t item = 0; item < batch; ++item) {
    lengths.push_back((kSteps + item) % (kSteps + 1));
  }
  const std::string state = fmt::format("float32[{}, {}, {}]", directions, batch, hidden);
  const std::string inputs = fmt::format("x: float32[{}, {}, {}], h: {}, c: {}, p: float32[{}, {}]", kSteps, batch,
                                         directions * rows, state, state, directions, 3 * hidden);
  const std::string_view results = cell.is_lstm() ? "y, last, memory" : "y, last";
  const std::string body = fmt::format(
      "r = float32[{0}, {1}, {2}] random(-0.1, 0.1)  b = float32[{0}, {3}] random(-1, 1)  n = int32[{4}] {{{5}}}\n"
      "{6} = {7}(x, r, b, n, h{8}) {{direction = {9}{10}}}  return {6}",
      directions, rows, hidden, 2 * rows, batch, join(lengths), results, ops::Recurrence{cell}.name(),
      cell.is_lstm() ? ", c, p" : "", directions == 2 ? "bidirectional" : "forward", attributes);
  return check(inputs, body);
}

TEST(HeavyKernels, Recurrences) {
  using Kind = ops::Cell::Kind;
  const std::vector<std::pair<Kind, std::string>> cells = {
      {Kind::kLstm, ""}, {Kind::kLstm, ", input_forget = true, clip = 0.7"},
      {Kind::kGru, ""},  {Kind::kGru, ", linear_before_reset = true"},
      {Kind::kRnn, ""},
  };
  // Threads share nothing in the first two, sequences in the next, and gates in the last.
  const std::vector<std::pair<int64_t, int64_t>> sizes = {{1, 1}, {3, 19}, {53, 33}, {1, 260}};
  for (const auto& [kind, attributes] : cells) {
    for (const auto& [batch, hidden] : sizes) {
      for (const auto direction : {ops::Cell::Direction::kForward, ops::Cell::Direction::kBidirectional}) {
        EXPECT_EQ(check_recurrence({.kind = kind, .direction = direction}, batch, hidden, attributes), "recurrence");
      }
    }
  }
}

TEST(HeavyKernels, VolumesOfCodes) {
  struct Case {
    std::string weights;
    std::string attributes;
    std::string kernel;
  };
  const std::vector<Case> cases = {
      {"20, 18, 3, 3, 3", "pads = [1, 1, 1, 1, 1, 1]", "conv"},
      {"6, 9, 2, 1, 3", "group = 2, strides = [2, 3, 1], dilations = [3, 1, 2], pads = [5, 0, 1, 2, 1, 0]", "conv"},
      {"18, 1, 3, 3, 3", "group = 18, strides = [1, 2, 1], pads = [1, 0, 2, 3, 1, 0]", "depthwise"},
      {"5, 18, 1, 1, 1", "strides = [2, 1, 1]", "conv"},
      {"5, 18, 1, 1, 1", "strides = [1, 1, 1]", "pointwise"},
  };
  for (const Case& entry : cases) {
    const std::string body = fmt::format(
        "y = ConvLayer(x, int8[{}] random(-128, 127)) {{channels_last = true, input_zero_point = 9, {}}}  return y",
        entry.weights, entry.attributes);
    EXPECT_EQ(check("x: uint8[2, 5, 14, 9, 18]", body, kExact), entry.kernel);
  }
}

TEST(HeavyKernels, TransposedConvolutions) {
  for (const char* attributes :
       {"strides = [2, 3], dilations = [2, 2], pads = [1, 0, 7, 2]", "strides = [5, 1], group = 2", "group = 6"}) {
    const std::string body = fmt::format("y = ConvTranspose(x, w) {{{}}}  return y", attributes);
    EXPECT_EQ(check("x: float32[1, 6, 23, 19], w: float32[6, 11, 3, 4]", body), "transposed conv");
  }
}

TEST(HeavyKernels, ComputedBiasesAndPlainOperators) {
  const std::string inputs = "x: float32[2, 5, 5, 5], w: float32[5, 5, 3, 3], b: float32[5]";
  EXPECT_EQ(check(inputs, "y = ConvLayer(x, w, _, b, b) {channels_last = true}  return y"), "conv");
  EXPECT_EQ(check(inputs, "y = Conv(x, w, b) {pads = [1, 0, 0, 2]}  return y"), "conv");
  EXPECT_EQ(check(inputs, "y = MatMul(x, b)  return y"), "matmul");
  EXPECT_EQ(check(inputs, "y = MatMul(b, b)  return y"), "matmul");
  EXPECT_EQ(check(inputs, "y = MatMul(b, x)  return y"), "batched matmul");
}

}  // namespace
}  // namespace edgewise::testing
