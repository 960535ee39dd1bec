#include "driver/statistics.hpp"

#include <cmath>

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "driver/run.hpp"
#include "driver/scores.hpp"

namespace edgewise {
namespace {

const double kNan = std::nan("");

TEST(Distribution, InterpolatesAsNumPyDoes) {
  const Distribution five = distribution_of({50, 10, 40, 20, 130});
  EXPECT_DOUBLE_EQ(five.min, 10);
  EXPECT_DOUBLE_EQ(five.p10, 14);
  EXPECT_DOUBLE_EQ(five.median, 40);
  EXPECT_DOUBLE_EQ(five.p90, 98);
  EXPECT_DOUBLE_EQ(five.p99, 126.8);
  EXPECT_DOUBLE_EQ(five.mean, 50);
  EXPECT_EQ(distribution_of({1, 2}).median, 1.5);
  EXPECT_EQ(distribution_of({7}).p99, 7);
}

TEST(RunningSummary, CountsNansApart) {
  RunningSummary summary;
  summary.add(std::vector{kNan, -1.0});
  summary.add(std::vector{2.0, 8.0});
  EXPECT_EQ(summary.nans, 1);
  EXPECT_EQ(summary.min, -1);
  EXPECT_EQ(summary.max, 8);
  EXPECT_EQ(summary.mean(), 3);
}

TEST(BestClasses, KeepsTiesInOrderAndNanLast) {
  const std::vector<double> scores = {kNan, 1, 5, -HUGE_VAL, 5};
  std::vector<int64_t> order;
  for (const ScoredClass& scored : best_classes(scores, 9)) {
    order.push_back(scored.index);
  }
  EXPECT_EQ(order, (std::vector<int64_t>{2, 4, 1, 3, 0}));
  EXPECT_EQ(best_classes(scores, 2).size(), 2U);
}

TEST(IsAmongBest, NeverCountsATieOrANanAsAHit) {
  struct Case {
    std::vector<double> scores;
    int64_t label;
    int64_t count;
    bool is_hit;
  };
  const std::vector<Case> cases = {
      {{1, 3, 2}, 1, 1, true},     {{1, 3, 2}, 2, 1, false},    {{1, 3, 2}, 2, 2, true},
      {{1, 3, 2}, 0, 5, true},     {{0, 0, 0}, 0, 1, false},    {{3, 3, 1}, 1, 2, true},
      {{kNan, 1, 2}, 0, 5, false}, {{kNan, 1, 2}, 2, 1, false}, {{1, 3, 2}, 3, 5, false},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(is_among_best(cases[i].scores, cases[i].label, cases[i].count), cases[i].is_hit) << "case " << i;
  }
}

TEST(FindScores, TakesTheFirstFloatOutputWithOneAxisOfClasses) {
  const std::vector<Port> ports = {{"label"}, {"boxes"}, {"codes"}, {"logits"}, {"flat"}};
  const std::vector<Tensor> outputs = {Tensor::zeros(DType::kInt64, {1}), Tensor::zeros(DType::kFloat32, {1, 9, 4}),
                                       Tensor::zeros(DType::kUint8, {1, 7}),
                                       Tensor::zeros(DType::kFloat32, {2, 5, 1, 1}), Tensor::list<float>({4, 5, 6})};
  const ClassScores found = find_scores(ports, outputs, "");
  EXPECT_EQ(found.output, "logits");
  EXPECT_EQ(found.rows, 2);
  EXPECT_EQ(found.classes, 5);
  EXPECT_EQ(find_scores(ports, outputs, "flat").row(0)[2], 6);
  EXPECT_EQ(find_scores(ports, std::span(outputs).first(3), "").output, "codes");
  EXPECT_THROW(find_scores(ports, outputs, "boxes"), Error);
  EXPECT_THROW(find_scores(ports, std::span(outputs).first(2), ""), Error);
}

TEST(StackResults, JoinsBatchesOfOneAndStacksTheRest) {
  const auto stacked = [](const Extents& extents) {
    const int64_t count = count_elements(extents);
    return stack_results(std::vector{Tensor::of(extents, std::vector<float>(count, 1)),
                                     Tensor::of(extents, std::vector<float>(count, 2))});
  };
  EXPECT_EQ(stacked({1, 2}), Tensor::of<float>({2, 2}, {1, 1, 2, 2}));
  EXPECT_EQ(stacked({3}), Tensor::of<float>({2, 3}, {1, 1, 1, 2, 2, 2}));
  EXPECT_EQ(stacked({}), Tensor::list<float>({1, 2}));
  EXPECT_EQ(stacked({0, 4}).extents(), (Extents{2, 0, 4}));
  EXPECT_EQ(stack_results(std::vector{Tensor::scalar(3.0F)}), Tensor::scalar(3.0F));
  EXPECT_THROW(stack_results(std::vector{Tensor::list<float>({1}), Tensor::list<float>({1, 2})}), Error);
}

}  // namespace
}  // namespace edgewise
