#include <gtest/gtest.h>

#include "ops/control/if.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/operator_cases.hpp"
#include "support/scratch.hpp"

namespace edgewise::testing {
namespace {

const std::string kNegateOrDouble = " graph(p) { a = Neg(p)  return a } graph(q) { b = Concat(q, q)  return b }";

TEST(If, RunsTheTakenBranch) {
  expect_values({
      {"If(bool[] {1}, float32[2] {1, 2})" + kNegateOrDouble, {"float32[2] {-1, -2}"}},
      {"If(bool[1] {0}, float32[2] {1, 2})" + kNegateOrDouble, {"float32[4] {1, 2, 1, 2}"}},
      {"If(bool[] {1}, int64[1] {0}) graph(p) { return p } graph(q) { b = Div(q, q)  return b }", {"int64[1] {0}"}},
  });
}

TEST(If, InfersWhatHoldsInEitherBranch) {
  const std::string inputs = "c: bool[], x: float32[2, N]";
  const std::string squeezes = " graph(p) { a = Squeeze(p, int64[1] {0})  return a }";
  const std::string copies = " graph(q) { return q }";
  expect_facts({
      {inputs, "y = If(c, x)" + kNegateOrDouble, "float32[?, N]"},
      {inputs, "y = If(bool[] {0}, x)" + kNegateOrDouble, "float32[4, N]"},
      {inputs, "y = If(bool[] {1}, x) graph(p) { s = Shape(p)  return s }" + copies, "int64[2] {2, N}"},
      {inputs, "y = If(c, x) graph(p) { a = Unsqueeze(p, int64[1] {0})  return a }" + copies, "float32[*]"},
      {inputs, "y = If(c, x)" + squeezes + copies, "float32[2, N]"},
      {inputs, "y = If(c, x)" + copies + squeezes, "float32[2, N]"},
  });
}

TEST(If, RejectsWhatCannotRun) {
  expect_rejections({
      {"If(float32[] {1}, float32[1] {1})" + kNegateOrDouble, "must be one bool"},
      {"If(bool[2] {1}, float32[1] {1})" + kNegateOrDouble, "must be one bool"},
      {"If(bool[] {1}, float32[1] {1})" + kNegateOrDouble, "then branch has 1 results", 2},
      {"If(bool[] {1}, uint8[1] {1})" + kNegateOrDouble, "not defined for uint8"},
  });
}

/// Stands for a body in an engine, which no graph has checked.
class BodyWithoutResults : public Body {
 public:
  std::vector<Fact> infer(std::span<const Fact> /*inputs*/) override { return {}; }
  std::vector<Datum> run(std::span<const Datum> /*inputs*/) override { return {}; }
};

TEST(If, CountsResultsItselfOutsideAGraph) {
  BodyWithoutResults body;
  const std::vector<Body*> bodies = {&body, &body};
  const std::vector<Datum> inputs = {Datum(Tensor::scalar(false))};
  expect_refusal([&] { evaluate(ops::If{}, inputs, 1, bodies); }, {"else branch has 0 results"});

  const Fact condition = {inputs.front().type()};
  const std::vector<const Fact*> facts = {&condition};
  expect_refusal([&] { infer_types(ops::If{}, facts, 1, bodies); }, {"then branch has 0 results"});
}

}  // namespace
}  // namespace edgewise::testing
