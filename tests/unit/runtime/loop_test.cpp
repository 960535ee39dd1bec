#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ir/interpreter.hpp"
#include "runtime/allocations.hpp"
#include "runtime/harness.hpp"
#include "support/graphs.hpp"

namespace edgewise::testing {
namespace {

/// A loop whose body is `first`, which gives `v0`, and then `length` additions.
Graph loop_of(const std::string& first, int length) {
  std::string body = first;
  for (int i = 0; i < length; ++i) {
    body += fmt::format("  v{} = Add(v{}, v{})", i + 1, i, i);
  }
  return graph_of("n: int64[], x: float32[N, 4]", fmt::format(R"(
      sizes = Shape(x)
      y = Loop(n, _, x, sizes) {{carried = 1}} graph(trip, h, shape) {{ {}  return bool[] {{1}}, v{} }}
      return y)",
                                                              body, length));
}

std::vector<Tensor> inputs_for(int64_t trips) {
  return {Tensor::scalar(trips), Tensor::zeros(DType::kFloat32, {3, 4})};
}

int64_t allocations_of_run(Context& context, const std::vector<Tensor>& inputs) {
  const int64_t before = allocations_so_far();
  context.run(inputs);
  return allocations_so_far() - before;
}

TEST(Loops, ATripPlansNothingWhenShapesRepeat) {
  std::vector<int64_t> allocations;
  for (const int length : {1, 20}) {
    Context context(executable_of(loop_of("v0 = Reshape(h, shape)", length)), 1);
    context.run(inputs_for(1));
    allocations.push_back(allocations_of_run(context, inputs_for(10)));
    EXPECT_EQ(context.steps()[2].method, StepReport::Method::kView);
    EXPECT_EQ(context.steps().back().method, StepReport::Method::kKernel);
  }
  EXPECT_EQ(allocations[0], allocations[1]);
}

TEST(Loops, ALatePlanLastsUntilItsShapeOrSteeringChanges) {
  const Graph graph = graph_of("shape: int64[2], x: float32[12]", R"(
      r = Reshape(x, shape)
      t = Transpose(r)
      y = Add(t, t)
      return y)");
  const Tensor x = Tensor::list<float>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  const std::vector<Tensor> wide = {Tensor::list<int64_t>({2, 6}), x};
  const std::vector<Tensor> tall = {Tensor::list<int64_t>({4, 3}), x};
  Context context(executable_of(graph), 1);
  context.run(wide);
  const int64_t after_a_change = allocations_of_run(context, tall);
  EXPECT_LT(2 * allocations_of_run(context, tall), after_a_change);
  for (const std::vector<Tensor>& inputs : {tall, wide, wide, tall}) {
    EXPECT_TRUE(context.run(inputs) == interpret(graph, inputs));
  }
}

}  // namespace
}  // namespace edgewise::testing
