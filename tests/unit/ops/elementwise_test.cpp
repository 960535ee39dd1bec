#include <gtest/gtest.h>

#include "ops/operator_cases.hpp"

namespace edgewise::testing {
namespace {

TEST(Unary, ComputesFloats) {
  expect_values({
      {"Abs(float32[2] {-1.5, 2})", {"float32[2] {1.5, 2}"}},
      {"Ceil(float32[2] {-1.5, 1.2})", {"float32[2] {-1, 2}"}},
      {"Cos(float32[2] {0, 1})", {"float32[2] {1, 0.5403023}"}},
      {"Elu(float32[2] {-1, 2}) {alpha = 2}", {"float32[2] {-1.2642411, 2}"}},
      {"Erf(float32[2] {-1, 0.5})", {"float32[2] {-0.8427008, 0.5204999}"}},
      {"Exp(float32[2] {0, 1})", {"float32[2] {1, 2.7182818}"}},
      {"Floor(float32[2] {-1.5, 1.2})", {"float32[2] {-2, 1}"}},
      {"Gelu(float32[2] {-1, 1})", {"float32[2] {-0.15865525, 0.8413447}"}},
      {"Gelu(float32[2] {-1, 1}) {approximate = tanh}", {"float32[2] {-0.158808, 0.841192}"}},
      {"HardSigmoid(float32[3] {-3, 1, 3})", {"float32[3] {0, 0.7, 1}"}},
      {"HardSwish(float32[3] {-4, -1.5, 4})", {"float32[3] {0, -0.375, 4}"}},
      {"LeakyRelu(float32[2] {-2, 3})", {"float32[2] {-0.02, 3}"}},
      {"Log(float32[2] {1, 2})", {"float32[2] {0, 0.6931472}"}},
      {"Mish(float32[2] {-1, 1})", {"float32[2] {-0.30340146, 0.8650984}"}},
      {"Neg(float32[2] {-1, 2})", {"float32[2] {1, -2}"}},
      {"Reciprocal(float32[2] {4, 0})", {"float32[2] {0.25, inf}"}},
      {"Relu(float32[3] {-1, 2, nan})", {"float32[3] {0, 2, nan}"}},
      {"Round(float32[4] {0.5, 1.5, 2.5, -2.6})", {"float32[4] {0, 2, 2, -3}"}},
      {"Selu(float32[2] {-1, 1})", {"float32[2] {-1.1113307, 1.050701}"}},
      {"Sigmoid(float32[3] {-1000, 1, 1000})", {"float32[3] {0, 0.7310586, 1}"}},
      {"Sign(float32[3] {-3, 0, 0.1})", {"float32[3] {-1, 0, 1}"}},
      {"Sin(float32[2] {0, 1})", {"float32[2] {0, 0.841471}"}},
      {"Softplus(float32[2] {0, 1})", {"float32[2] {0.6931472, 1.3132617}"}},
      {"Softplus(float32[2] {-1000, 1000})", {"float32[2] {0, 1000}"}},
      {"Sqrt(float16[2] {9, -1})", {"float16[2] {3, nan}"}},
      {"Swish(float32[2] {-1, 1}) {alpha = 2}", {"float32[2] {-0.11920292, 0.8807971}"}},
      {"Tanh(float32[2] {-1, 0})", {"float32[2] {-0.7615942, 0}"}},
  });
}

TEST(Unary, WrapsIntegers) {
  expect_values({
      {"Abs(int8[2] {-128, -5})", {"int8[2] {-128, 5}"}},
      {"Abs(uint64[] {18446744073709551615})", {"uint64[] {18446744073709551615}"}},
      {"Neg(int64[2] {-9223372036854775808, 3})", {"int64[2] {-9223372036854775808, -3}"}},
      {"Not(bool[2] {1, 0})", {"bool[2] {0, 1}"}},
      {"Relu(int32[2] {-4, 4})", {"int32[2] {0, 4}"}},
      {"Sign(int64[3] {-7, 0, 7})", {"int64[3] {-1, 0, 1}"}},
      {"Sign(uint64[] {18446744073709551615})", {"uint64[] {1}"}},
  });
}

TEST(Binary, BroadcastsFloats) {
  expect_values({
      {"Add(float32[2, 1] {10, 20}, float32[2] {1, 2})", {"float32[2, 2] {11, 12, 21, 22}"}},
      {"Add(float32[0, 1] {}, float32[2] {1, 2})", {"float32[0, 2] {}"}},
      {"Sub(float32[] {1}, float32[2] {1, 3})", {"float32[2] {0, -2}"}},
      {"Mul(float32[2] {2, 3}, float32[2] {4, -1})", {"float32[2] {8, -3}"}},
      {"Div(float32[2] {1, 1}, float32[2] {4, 0})", {"float32[2] {0.25, inf}"}},
      {"Mod(float32[2] {-5, 5}, float32[2] {3, -3}) {fmod = 1}", {"float32[2] {-2, 2}"}},
      {"Pow(float32[2] {2, -3}, int64[2] {-1, 3})", {"float32[2] {0.5, -27}"}},
      {"PRelu(float32[2, 2] {-1, -1, 1, 1}, float32[2] {2, 3})", {"float32[2, 2] {-2, -3, 1, 1}"}},
      {"Max(float32[3] {1, nan, 1}, float32[3] {2, 0, nan})", {"float32[3] {2, nan, nan}"}},
      {"Min(float32[2] {1, 5}, float32[] {3}, float32[2] {0, 9})", {"float32[2] {0, 3}"}},
      {"Sum(float32[2] {1, 2})", {"float32[2] {1, 2}"}},
      {"Mean(float32[2] {1, 2}, float32[2] {2, 4}, float32[1] {6})", {"float32[2] {3, 4}"}},
      {"Equal(float32[2] {1, nan}, float32[2] {1, nan})", {"bool[2] {1, 0}"}},
      {"Greater(float32[3] {1, 2, 3}, float32[1] {2})", {"bool[3] {0, 0, 1}"}},
      {"GreaterOrEqual(float32[3] {nan, 2, 3}, float32[1] {2})", {"bool[3] {0, 1, 1}"}},
      {"Less(float32[3] {1, 2, 3}, float32[1] {2})", {"bool[3] {1, 0, 0}"}},
      {"LessOrEqual(float32[3] {1, 2, 3}, float32[1] {2})", {"bool[3] {1, 1, 0}"}},
  });
}

TEST(Binary, IsExactOnIntegers) {
  expect_values({
      {"Add(int64[1] {9223372036854775807}, int64[1] {1})", {"int64[1] {-9223372036854775808}"}},
      {"Sub(uint8[] {1}, uint8[] {2})", {"uint8[] {255}"}},
      {"Mul(int8[] {100}, int8[] {3})", {"int8[] {44}"}},
      {"Div(int64[3] {-7, 7, -9223372036854775808}, int64[3] {2, -2, -1})",
       {"int64[3] {-3, -3, -9223372036854775808}"}},
      {"Div(uint64[] {18446744073709551615}, uint64[] {2})", {"uint64[] {9223372036854775807}"}},
      {"Mod(int64[4] {-7, 7, 6, -9223372036854775808}, int64[4] {3, -3, -3, -1})", {"int64[4] {2, -2, 0, 0}"}},
      {"Mod(int64[2] {-7, 7}, int64[2] {3, -3}) {fmod = 1}", {"int64[2] {-1, 1}"}},
      {"Mod(uint64[] {18446744073709551615}, uint64[] {10})", {"uint64[] {5}"}},
      {"Pow(int64[4] {3, 2, -1, 0}, int64[4] {39, -1, -3, 0})", {"int64[4] {4052555153018976267, 0, -1, 1}"}},
      {"Pow(int32[] {10}, float32[] {0.5})", {"int32[] {3}"}},
      {"PRelu(int64[2] {-2, 2}, int64[1] {3})", {"int64[2] {-6, 2}"}},
      {"Max(uint64[] {18446744073709551615}, uint64[] {1})", {"uint64[] {18446744073709551615}"}},
      {"Min(int64[2] {-1, 4}, int64[1] {2})", {"int64[2] {-1, 2}"}},
      {"Less(uint64[] {1}, uint64[] {18446744073709551615})", {"bool[] {1}"}},
      {"Greater(int64[3] {1, 2, 3}, int64[1] {2})", {"bool[3] {0, 0, 1}"}},
      {"GreaterOrEqual(int64[3] {1, 2, 3}, int64[1] {2})", {"bool[3] {0, 1, 1}"}},
      {"LessOrEqual(int64[3] {1, 2, 3}, int64[1] {2})", {"bool[3] {1, 1, 0}"}},
      {"Equal(int64[1] {9007199254740993}, int64[1] {9007199254740992})", {"bool[1] {0}"}},
      {"And(bool[2, 1] {0, 1}, bool[2] {0, 1})", {"bool[2, 2] {0, 0, 0, 1}"}},
      {"Or(bool[2, 1] {0, 1}, bool[2] {0, 1})", {"bool[2, 2] {0, 1, 1, 1}"}},
      {"Xor(bool[2, 1] {0, 1}, bool[2] {0, 1})", {"bool[2, 2] {0, 1, 1, 0}"}},
  });
}

TEST(Elementwise, ClipsCastsAndSelects) {
  expect_values({
      {"Clip(float32[4] {-1, 3, 7, nan}, float32[] {0}, float32[] {6})", {"float32[4] {0, 3, 6, nan}"}},
      {"Clip(int8[2] {-9, 9}, _, int8[] {2})", {"int8[2] {-9, 2}"}},
      {"Clip(int64[2] {0, 9}, int64[] {5}, int64[] {3})", {"int64[2] {3, 3}"}},
      {"Clip(uint64[2] {0, 18446744073709551615}, uint64[] {1})", {"uint64[2] {1, 18446744073709551615}"}},
      {"Cast(float32[2] {-1.9, 2.9}) {to = int32}", {"int32[2] {-1, 2}"}},
      {"CastLike(int64[2] {0, 256}, bool[0] {})", {"bool[2] {0, 1}"}},
      {"Where(bool[2, 1] {1, 0}, int16[2] {1, 2}, int16[] {-1})", {"int16[2, 2] {1, 2, -1, -1}"}},
  });
}

TEST(Elementwise, RejectsWhatCannotRun) {
  expect_rejections({
      {"Add(float32[2] {1, 2}, float32[3] {1, 2, 3})", "[2] and [3] cannot be broadcast"},
      {"Add(float32[1] {1}, int64[1] {1})", "must be float32"},
      {"Add(bool[] {1}, bool[] {1})", "not defined for bool"},
      {"And(float32[1] {1}, float32[1] {1})", "not defined for float32"},
      {"Sum(float32[1] {1}, _, float32[1] {1})", "input 1 is missing"},
      {"Div(int64[1] {1}, int64[1] {0})", "divided by zero"},
      {"Mod(int64[1] {1}, int64[1] {0})", "divided by zero"},
      {"Pow(int64[1] {0}, int64[1] {-1})", "divided by zero"},
      {"Mod(float32[1] {1}, float32[1] {2})", "fmod = 1"},
      {"PRelu(float32[1] {1}, float32[2] {1, 2})", "does not fit"},
      {"Sqrt(int64[1] {4})", "not defined for int64"},
      {"Neg(uint8[] {4})", "not defined for uint8"},
      {"Clip(float32[1] {1}, float32[0] {})", "'min' must be one number"},
      {"Cast(float32[1] {1})", "'to' is missing"},
      {"Where(float32[1] {1}, float32[1] {1}, float32[1] {1})", "must be bool"},
  });
}

TEST(Elementwise, FollowsSizesWhereProvable) {
  const std::string x = "x: float32[N, 6]";
  const std::string shape = "s = Shape(x)\n";
  const std::string negated = shape + "n = Neg(s)\n";
  expect_facts({
      {"a: float32[N, 1], b: float32[3]", "y = Less(a, b)", "bool[N, 3]"},
      {"a: float32[*]", "y = Equal(a, a)", "bool[*]"},
      {x, shape + "y = Add(s, int64[1] {1})", "int64[2] {N + 1, 7}"},
      {x, shape + "t = Mul(s, int64[1] {4})  y = Div(t, int64[2] {4, -5})", "int64[2] {N, -4}"},
      {x, shape + "t = Mul(s, int64[1] {4})  y = Mod(t, int64[2] {2, 5})", "int64[2] {0, 4}"},
      {x, shape + "y = Sub(s, s)", "int64[2] {0, 0}"},
      {x, shape + "y = Max(s, int64[1] {0})", "int64[2] {N, 6}"},
      {x, shape + "y = Min(s, int64[2] {9223372036854775807, 2})", "int64[2] {N, 2}"},
      {x, negated + "y = Neg(n)", "int64[2] {N, 6}"},
      {x, shape + "y = Cast(s) {to = int32}", "int32[2] {N, 6}"},
      {x, shape + "y = Equal(s, int64[2] {-1, 6})", "bool[2] {0, 1}"},
      {x, shape + "y = GreaterOrEqual(s, int64[2] {0, 7})", "bool[2] {1, 0}"},
      {x, shape + "y = Where(bool[2] {1, 0}, s, int64[1] {1})", "int64[2] {N, 1}"},
      {x, "y = CastLike(float32[1] {2}, int64[0] {})", "int64[1] {2}"},
  });
  // Each of these depends on N in a way that a size cannot express.
  expect_facts({
      {x, shape + "y = Equal(s, int64[2] {1, 6})", "bool[2]"},
      {x, shape + "y = Greater(s, int64[1] {0})", "bool[2]"},
      {x, negated + "y = Div(n, int64[1] {2})", "int64[2]"},
      {x, negated + "y = Cast(n) {to = uint32}", "uint32[2]"},
      {x, shape + "y = Cast(s) {to = int8}", "int8[2]"},
      {x, shape + "y = Cast(s) {to = bool}", "bool[2]"},
      {x, shape + "t = Add(s, s)  y = Mul(t, int64[1] {9223372036854775807})", "int64[2]"},
      {x, shape + "t = Add(s, int64[2] {4294967296, 0})  y = Cast(t) {to = int32}", "int32[2]"},
  });
}

TEST(Elementwise, ReadsOldOpsets) {
  const Field broadcasts = {"broadcast", int64_t{1}};
  const Field consumed = {"consumed_inputs", std::vector<int64_t>{0}};
  expect_reads({
      {6,
       "Add",
       {broadcasts, {"axis", int64_t{0}}},
       {"float32[2, 2] {0}", "float32[2] {1, 2}"},
       {"float32[2, 2] {1, 1, 2, 2}"}},
      {1, "Add", {broadcasts, consumed}, {"float32[2, 2] {0}", "float32[2] {1, 2}"}, {"float32[2, 2] {1, 2, 1, 2}"}},
      {6, "PRelu", {}, {"float32[1, 2, 2] {-1}", "float32[2] {1, 2}"}, {"float32[1, 2, 2] {-1, -1, -2, -2}"}},
      {7, "PRelu", {}, {"float32[1, 2, 2] {-1}", "float32[2] {1, 2}"}, {"float32[1, 2, 2] {-1, -2, -1, -2}"}},
      {1, "Selu", {consumed}, {"float32[1] {-100}"}, {"float32[1] {-1.7580312}"}},
      {1, "Selu", {{"gamma", 2.0F}}, {"float32[1] {1}"}, {"float32[1] {2}"}},
      {6, "Clip", {{"max", 6.0F}}, {"float64[2] {-7, 7}"}, {"float64[2] {-7, 6}"}},
      {1, "Cast", {{"to", std::string("FLOAT")}}, {"int64[1] {3}"}, {"float32[1] {3}"}},
      {1, "Cast", {{"to", std::string("INT64")}}, {"float32[1] {3}"}, {"int64[1] {3}"}},
      {24,
       "Cast",
       {{"to", int64_t{7}}, {"saturate", int64_t{0}}, {"round_mode", std::string("up")}},
       {"float32[1] {3}"},
       {"int64[1] {3}"}},
  });
}

TEST(Elementwise, WritesOldOpsets) {
  const std::string floats = "x: float32[2], s: float32[]";
  expect_writes({
      {7, floats, "Clip(x, float32[] {0}, float32[] {6})", "Clip(x) max=6.00 min=0.00"},
      {11, floats, "Clip(x, _, float32[] {6})", "Clip(x, _, [6])"},
      {7, floats, "Clip(x, s)", "needs 11"},
      {7, "x: float64[2]", "Clip(x, float64[] {0.1})", "needs 11"},
      {11, "x: int8[2]", "Clip(x)", "needs 12"},
      {13, "x: int8[2]", "Relu(x)", "needs 14"},
      {13, "x: int8[2]", "Add(x, x)", "needs 14"},
      {7, "x: int64[2]", "Add(x, x)", "Add(x, x)"},
      {11, "x: int64[2]", "Min(x, x)", "needs 12"},
      {7, "x: int64[2]", "Less(x, x)", "needs 9"},
      {7, floats, "Equal(x, x)", "needs 11"},
      {7, floats, "Sum(x, s)", "needs 8"},
      {7, floats, "Sum(x, x)", "Sum(x, x)"},
      {11, floats, "Pow(x, int64[1] {2})", "needs 12"},
      {13, "x: bfloat16[2]", "Elu(x)", "needs 22"},
      {7, floats, "Cast(x) {to = float32}", "Cast(x) to=1"},
      {19, floats, "Gelu(x)", "needs 20"},
      {20, floats, "Gelu(x) {approximate = tanh}", "Gelu(x) approximate=tanh"},
      {14, floats, "HardSwish(x)", "HardSwish(x)"},
  });
}

TEST(Elementwise, ExpandsToOlderOperators) {
  const std::string x = "x: float32[N, 50]";
  expect_expansions({
      {x, "Swish(x)", 2},
      {x, "Swish(x) {alpha = 1.702}", 3},
      {x, "HardSwish(x)", 2},
      {x, "Gelu(x)", 5},
      {x, "Gelu(x) {approximate = tanh}", 8},
      {x, "Mish(x)", 3},
      {x, "CastLike(x, int64[0] {})", 1},
      {"", "GreaterOrEqual(float32[4] {1, 2, 3, nan}, float32[1] {2})", 3},
      {"", "LessOrEqual(float32[4] {1, 2, 3, nan}, float32[1] {2})", 3},
      {"", "GreaterOrEqual(int64[3] {1, 2, 3}, int64[1] {2})", 2},
      {"", "LessOrEqual(int64[3] {1, 2, 3}, int64[1] {2})", 2},
  });
}

TEST(Elementwise, TransposesOnlyTheData) {
  const std::string x = "x: float32[2, 3, 4, 5]";
  expect_channels_last({{x, "Clip(x, float32[] {0}, float32[] {1})"}, {x, "CastLike(x, int64[0] {})"}});
}

}  // namespace
}  // namespace edgewise::testing
