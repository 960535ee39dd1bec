#include "tensor/dim.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "base/random.hpp"
#include "support/scratch.hpp"
#include "tensor/type.hpp"

namespace edgewise {
namespace {

/// The values of the symbols a, b and c.
using Point = std::array<int64_t, 3>;

/// An expression, and what plain integers make of it at one point.
struct Sample {
  Dim dim;
  int64_t value;
};

double quotient(const Sample& a, const Sample& b) {
  return static_cast<double>(a.value) / static_cast<double>(b.value);
}

Sample random_expression(Random& random, const Point& point, int depth) {
  if (depth == 0 || random.chance(0.15F)) {
    const int64_t number = random.integer(-4, 8);
    const int64_t symbol = random.integer(0, 2);
    if (random.chance(0.4F)) return {number, number};
    return {Dim::symbol(std::string(1, static_cast<char>('a' + symbol))), point.at(symbol)};
  }
  const Sample a = random_expression(random, point, depth - 1);
  const Sample b = random_expression(random, point, random.chance(0.3F) ? 0 : depth - 1);
  const int64_t choice = random.integer(0, 7);
  if (choice == 0) return {a.dim - b.dim, a.value - b.value};
  if (choice == 1) return {a.dim * b.dim, a.value * b.value};
  if (choice == 2) return {min(a.dim, b.dim), std::min(a.value, b.value)};
  if (choice == 3) return {max(a.dim, b.dim), std::max(a.value, b.value)};
  if (choice == 4 && b.value > 0) return {floor_div(a.dim, b.dim), static_cast<int64_t>(std::floor(quotient(a, b)))};
  if (choice == 5 && b.value > 0) return {ceil_div(a.dim, b.dim), static_cast<int64_t>(std::ceil(quotient(a, b)))};
  if (choice == 6 && std::min(a.value, b.value) >= 0 && (a.value == b.value || a.value == 1 || b.value == 1)) {
    return {broadcast(a.dim, b.dim), a.value == 1 ? b.value : a.value};
  }
  return {a.dim + b.dim, a.value + b.value};
}

int64_t evaluate(const Dim& dim, const Point& point) {
  return dim.substitute([&](const std::string& name) { return std::optional<Dim>(point.at(name[0] - 'a')); }).value();
}

void for_random_pairs(FunctionRef<void(const Sample& a, const Sample& b, const Point& point)> check) {
  for (uint64_t seed = 0; seed < 5000 && !::testing::Test::HasFailure(); ++seed) {
    Random random(seed);
    const Point point = {random.integer(0, 2), random.integer(0, 5), random.integer(0, 12)};
    const Sample a = random_expression(random, point, 3);
    const Sample b = random_expression(random, point, 2);
    SCOPED_TRACE(fmt::format("seed {}: {} and {}", seed, a.dim.to_string(), b.dim.to_string()));
    check(a, b, point);
  }
}

TEST(Dim, EvaluatesAsIntegersDo) {
  for_random_pairs([](const Sample& a, const Sample& b, const Point& point) {
    EXPECT_EQ(evaluate(a.dim, point), a.value);
    EXPECT_EQ(evaluate(b.dim, point), b.value);
  });
}

TEST(Dim, ProvesNothingFalse) {
  for_random_pairs([](const Sample& a, const Sample& b, const Point& /*point*/) {
    EXPECT_TRUE(a.value >= 0 || !a.dim.is_non_negative());
    EXPECT_TRUE(a.value == b.value || a.dim != b.dim);
    EXPECT_TRUE(a.value != b.value || !differs(a.dim, b.dim));
    EXPECT_FALSE(differs(a.dim, a.value));
  });
}

TEST(Dim, ObeysTheLawsOfARing) {
  for_random_pairs([](const Sample& a, const Sample& b, const Point& /*point*/) {
    EXPECT_TRUE(a.dim + b.dim - a.dim == b.dim);
    const Dim product = a.dim * (b.dim + 2);
    EXPECT_TRUE(product.has_unknown() || product == b.dim * a.dim + a.dim + a.dim);
  });
}

TEST(Dim, SurvivesItsTextForm) {
  for_random_pairs([](const Sample& a, const Sample& /*b*/, const Point& /*point*/) {
    EXPECT_EQ(Dim::parse(a.dim.to_string()).to_string(), a.dim.to_string());
    EXPECT_TRUE(Dim::parse(a.dim.to_string()) == a.dim);
  });
  for (const char* name : {"batch size", "it's", "2*N", "7", "", "min", "?"}) {
    EXPECT_EQ(Dim::parse(Dim::symbol(name).to_string()).symbol_name(), name);
  }
}

TEST(Dim, HasOneCanonicalForm) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"b*a + a*b - 1", "2*a*b - 1"},
      {"a - a", "0"},
      {"floordiv(4*a + 6, 2)", "2*a + 3"},
      {"floordiv(2*a + 1, 4)", "floordiv(a, 2)"},
      {"floordiv(a - 1, 2) + 1", "floordiv(a + 1, 2)"},
      {"floordiv(floordiv(a + 1, 2) + 1, 2)", "floordiv(a + 3, 4)"},
      {"floordiv(6*a*b, 2*a)", "3*b"},
      {"floordiv(a*b + b, a + 1)", "b"},
      {"min(b, a)", "min(a, b)"},
      {"min(a, 9223372036854775807)", "a"},
      {"max(a, -9223372036854775807)", "a"},
      {"max(a, a + b)", "a + b"},
      {"broadcast(a, 1)", "a"},
      {"broadcast(a, 3)", "3"},
      {"broadcast(broadcast(b, a), a)", "broadcast(a, b)"},
  };
  for (const auto& [text, canonical] : cases) {
    EXPECT_EQ(Dim::parse(text).to_string(), canonical) << text;
  }
}

TEST(Dim, AnUnknownEqualsOnlyItsCopies) {
  const Dim unknown = Dim::unknown();
  const uint64_t made = Dim::unknowns_made();
  EXPECT_TRUE(unknown + 1 - unknown == 1);
  EXPECT_FALSE(unknown == Dim::unknown());
  EXPECT_FALSE(differs(unknown, Dim::unknown()));
  EXPECT_TRUE(floor_div(unknown, 2).has_unknown());
  EXPECT_FALSE(unknown.has_unknown(made));
}

TEST(Dim, AnExpressionThatGrowsWithoutEndBecomesUnknown) {
  Dim dim = Dim::symbol("a");
  for (int i = 0; i < 1000; ++i) {
    dim = min(dim, Dim::symbol(fmt::format("s{}", i)));
  }
  EXPECT_TRUE(dim.has_unknown());
}

TEST(Dim, RefusesNonsense) {
  for (const char* text : {"", "a +", "a b", "min(a)", "pow(a, 2)", "'open", "1x", "99999999999999999999"}) {
    expect_refusal([&] { Dim::parse(text); }, {"cannot read"});
  }
  expect_refusal([] { floor_div(Dim::symbol("a"), 0); }, {"divided by 0"});
  expect_refusal([] { Dim::symbol("a") * std::numeric_limits<int64_t>::max() * 2; }, {"does not fit"});
  expect_refusal([] { Dim::symbol("a").value(); }, {"--shape"});
}

TEST(Type, ShapesBroadcastFromTheLastAxis) {
  const Dim n = Dim::symbol("N");
  EXPECT_EQ(format_shape(broadcast(Shape{n, 1, 3}, Shape{0, 1})), "[N, 0, 3]");
  expect_refusal([&] { broadcast(Shape{n, 2}, Shape{3}); }, {"[N, 2] and [3]"});
}

TEST(Type, IsCompatibleUnlessAFactContradicts) {
  const Type open{DType::kFloat32, Shape{Dim::symbol("N"), 3}};
  EXPECT_TRUE(open.is_compatible_with({DType::kFloat32, Shape{5, 3}}));
  EXPECT_TRUE(open.is_compatible_with({DType::kFloat32}));
  EXPECT_TRUE(open.is_compatible_with({}));
  EXPECT_FALSE(open.is_compatible_with({DType::kFloat32, Shape{5, 4}}));
  EXPECT_FALSE(open.is_compatible_with({DType::kFloat32, Shape{3}}));
  EXPECT_FALSE(open.is_compatible_with({DType::kInt8, open.shape}));
  EXPECT_FALSE(open.is_compatible_with({DType::kFloat32, open.shape, true}));
}

TEST(Type, EitherKeepsWhatBothShare) {
  const Type type{DType::kInt8, Shape{2, 3}};
  EXPECT_EQ(either(type, {DType::kInt8, Shape{2, 4}}).to_string(), "int8[2, ?]");
  EXPECT_EQ(either(type, {DType::kInt8, Shape{2}, false, true}).to_string(), "optional<int8[*]>");
  expect_refusal([&] { either(type, {DType::kBool}); }, {"int8[2, 3]", "bool[*]"});
}

}  // namespace
}  // namespace edgewise
