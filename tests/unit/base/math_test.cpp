#include "base/math.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include <gtest/gtest.h>

#include "base/activation.hpp"
#include "base/function_ref.hpp"

namespace edgewise {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// The largest error over floats of every magnitude within the bounds, of either sign.
double worst_error(float lowest, float highest, FunctionRef<double(float)> error_at) {
  constexpr uint32_t kStep = 4099;  // a prime, so that the low bits vary
  double worst = 0;
  for (uint32_t bits = 0; bits < std::bit_cast<uint32_t>(kInfinity); bits += kStep) {
    for (const float x : {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)}) {
      if (x < lowest || x > highest) continue;
      const double error = std::fabs(error_at(x));
      worst = std::isnan(error) ? kInfinity : std::max(worst, error);
    }
  }
  return worst;
}

double units_in_last_place(float actual, double exact) {
  return (actual - exact) / std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
}

TEST(Math, ExpIsWithinTwoUnitsInTheLastPlace) {
  const auto error = [](float x) { return units_in_last_place(math::exp(x), std::exp(double{x})); };
  EXPECT_LE(worst_error(math::kExpLowest, 88.72F, error), 2);
}

TEST(Math, ExpAtTheEndsOfItsRange) {
  EXPECT_EQ(math::exp(0), 1);
  EXPECT_EQ(math::exp(-87.4F), 0);
  EXPECT_EQ(math::exp(-kInfinity), 0);
  EXPECT_LT(math::exp(88.72F), kInfinity);
  EXPECT_EQ(math::exp(88.73F), kInfinity);
  EXPECT_EQ(math::exp(kInfinity), kInfinity);
}

TEST(Math, ErfIsWithinItsBound) {
  EXPECT_LE(worst_error(-kInfinity, kInfinity, [](float x) { return math::erf(x) - std::erf(double{x}); }), 3e-7);
  EXPECT_EQ(math::erf(-kInfinity), -1);
}

TEST(Math, TanhAndSigmoidKeepTheirRelativePrecision) {
  const auto tanh_error = [](float x) { return units_in_last_place(math::tanh(x), std::tanh(double{x})); };
  EXPECT_LE(worst_error(-kInfinity, kInfinity, tanh_error), 4);
  const auto sigmoid_error = [](float x) {
    return units_in_last_place(math::sigmoid(x), 1 / (1 + std::exp(-double{x})));
  };
  EXPECT_LE(worst_error(-87, kInfinity, sigmoid_error), 4);
  EXPECT_EQ(math::sigmoid(-kInfinity), 0);
  EXPECT_EQ(math::tanh(kInfinity), 1);
}

TEST(Math, SwishIsWithinItsBound) {
  const auto error = [](float x) { return (math::swish(x, 1) - x / (1 + std::exp(-double{x}))) / std::fmax(1, x); };
  EXPECT_LE(worst_error(-kInfinity, kInfinity, error), 6e-7);
  EXPECT_EQ(math::swish(kInfinity, 1), kInfinity);
}

TEST(Math, GeluIsWithinItsBound) {
  const auto error = [](float x) {
    return (math::gelu(x) - x / 2.0 * std::erfc(-x / std::numbers::sqrt2)) / std::fmax(1, x);
  };
  EXPECT_LE(worst_error(-kInfinity, kInfinity, error), 5e-7);
  EXPECT_EQ(math::gelu(-13), 0);
  EXPECT_EQ(math::gelu(-kInfinity), 0);
  EXPECT_EQ(math::gelu(kInfinity), kInfinity);
}

TEST(Math, FusedMultiplyAddRoundsOnce) {
  const float near_one = 1 + 0x1p-23F;
  EXPECT_EQ(math::fused_multiply_add(near_one, near_one, -(1 + 0x1p-22F)), 0x1p-46F);
}

using Kind = Activation::Kind;

struct ActivationCase {
  Activation activation;
  double (*exact)(double);
};

double gelu_through_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

constexpr std::array<ActivationCase, Activation::kNames.size()> kActivations = {{
    {{Kind::kNone}, [](double x) { return x; }},
    {{Kind::kClamp, -1, 6}, [](double x) { return std::fmin(std::fmax(x, -1), 6); }},
    {{Kind::kLeakyRelu, 0.25F}, [](double x) { return std::fmax(x, x / 4); }},
    {{Kind::kHardSigmoid, 0.25F, 0.5F}, [](double x) { return std::fmin(std::fmax(x + 2, 0), 4) / 4; }},
    {{Kind::kHardSwish, 1.0F / 6, 0.5F}, [](double x) { return x * std::fmin(std::fmax(x + 3, 0), 6) / 6; }},
    {{Kind::kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {{Kind::kSwish, 2}, [](double x) { return x / (1 + std::exp(-2 * x)); }},
    {{Kind::kTanh}, [](double x) { return std::tanh(x); }},
    {{Kind::kGelu}, [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }},
    {{Kind::kGeluTanh}, gelu_through_tanh},
    {{Kind::kErf}, [](double x) { return std::erf(x); }},
    {{Kind::kExp}, [](double x) { return std::exp(x); }},
    {{Kind::kSqrt}, [](double x) { return std::sqrt(x); }},
    {{Kind::kAbs}, [](double x) { return std::fabs(x); }},
}};

TEST(Activation, MatchesItsFormulaAndKeepsNan) {
  for (const ActivationCase& test : kActivations) {
    SCOPED_TRACE(Activation::kNames.at(static_cast<size_t>(test.activation.kind)));
    for (int step = test.activation.kind == Kind::kSqrt ? 0 : -2000; step <= 2000; ++step) {
      const float x = static_cast<float>(step) / 101;
      const double exact = test.exact(x);
      ASSERT_NEAR(activate(test.activation, x), exact, 1e-6 * std::fmax(1, std::fabs(exact))) << "at " << x;
    }
    EXPECT_TRUE(std::isnan(activate(test.activation, kNan)));
  }
}

TEST(Activation, TheUpperBoundOfAClampWins) { EXPECT_EQ(activate({Kind::kClamp, 3, 1}, 0), 1); }

}  // namespace
}  // namespace edgewise
