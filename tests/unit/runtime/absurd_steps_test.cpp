// Steps that an engine with right checksums may hold, and that no planner may trust.

#include <fmt/core.h>

#include "ops/layers/dataflow_region.hpp"
#include "ops/layers/vta_region.hpp"
#include "runtime/harness.hpp"
#include "support/graphs.hpp"
#include "support/scratch.hpp"

namespace edgewise::testing {
namespace {

// Validation lets such a step through in a body, as that may be a branch that is never taken.
TEST(AbsurdSteps, ADeviceStepWithoutCodeIsRefused) {
  const std::vector<std::vector<BufferId>> input_lists = {{}, {kNoBuffer, kNoBuffer}, {0, 0}};
  for (const Op& op : {Op(ops::VtaRegion{}), Op(ops::DataflowRegion{})}) {
    for (const std::vector<BufferId>& inputs : input_lists) {
      Engine engine;
      engine.program.buffers.emplace_back();
      engine.program.steps.push_back({op, inputs});
      expect_refusal([&] { const Executable executable(engine); }, {"its code is not stored"});
    }
  }
}

TEST(AbsurdSteps, ComputedAxesSqueezeOnlyOneElementToAScalar) {
  Context context(executable_of(graph_of("x: float32[N], axes: int64[1]", "y = Squeeze(x, axes)  return y")), 1);
  const auto run = [&](int64_t count) {
    return context.run({Tensor::zeros(DType::kFloat32, {count}), Tensor::zeros(DType::kInt64, {1})});
  };
  expect_refusal([&] { run(0); }, {"cannot be removed"});
  expect_refusal([&] { run(3); }, {"cannot be removed"});
  EXPECT_EQ(run(1).at(0).rank(), 0U);
}

TEST(AbsurdSteps, HugeWindowsCostNoMoreThanTheirData) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"MaxPool(x) {kernel_shape = [2147483647, 2147483647], pads = [2147483646, 2147483646, 0, 0]", "max pool"},
      {"ConvLayer(x, float32[3, 2, 3, 3] {0.5}) {dilations = [999999, 999999], pads = [999999, 999999, 999999, 999999]",
       "reference"},
      {"ConvLayer(x, float32[3, 2, 1, 1] {0.5}) {strides = [1, 2147483647], pads = [0, 2147483647, 0, 2147483647]",
       "reference"},
      {"ConvLayer(x, float32[2, 1, 1, 1] {0.5}) {strides = [1, 2147483647], group = 2", "reference"},
  };
  for (const auto& [node, method] : cases) {
    const Graph graph =
        graph_of("x: float32[1, 9, 9, 2]", fmt::format("y = {}, channels_last = true}}  return y", node));
    Random random(1);
    EXPECT_EQ(checked_run(graph, random_inputs(random, graph)), method) << node;
  }
}

TEST(AbsurdSteps, AResultOfTerabytesIsRefusedBeforeItIsPlanned) {
  for (const char* node : {
           "ConvLayer(x, float32[400, 1, 1, 1] {1}) {pads = [2147483647, 0, 0, 0], channels_last = true}",
           "Expand(x, int64[2] {1000000, 1000000})",
       }) {
    Context context(executable_of(graph_of("x: float32[1, 1, 1, 1]", fmt::format("y = {}  return y", node))), 1);
    expect_refusal([&] { context.run({Tensor::zeros(DType::kFloat32, {1, 1, 1, 1})}); }, {"'y'", "out of memory"});
  }
}

}  // namespace
}  // namespace edgewise::testing
