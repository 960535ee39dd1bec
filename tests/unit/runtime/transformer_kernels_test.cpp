// The kernels for what stands between a transformer's products, against the interpreter: masks, indices and casts.

#include <cmath>

#include "base/error.hpp"
#include "ir/text.hpp"
#include "runtime/harness.hpp"

namespace edgewise::testing {
namespace {

class TransformerKernels : public ::testing::Test {
 protected:
  /// `statement` reads x0, x1 and so on.
  static Graph graph_for(const std::vector<Tensor>& inputs, const std::string& statement) {
    std::string ports;
    for (size_t i = 0; i < inputs.size(); ++i) {
      ports += fmt::format("{}x{}: {}", i == 0 ? "" : ", ", i, inputs[i].type().to_string());
    }
    return parse_graph(fmt::format("graph({}) {{\ny = {}\nreturn y\n}}", ports, statement));
  }

  static void check(std::string_view kernel, const std::vector<Tensor>& inputs, const std::string& statement,
                    double tolerance = kExact) {
    EXPECT_EQ(checked_run(graph_for(inputs, statement), inputs, tolerance), kernel) << statement;
  }

  static std::string error_of(const std::vector<Tensor>& inputs, const std::string& statement) {
    try {
      Context(executable_of(graph_for(inputs, statement)), 3).run(inputs);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  /// The numbers that kernels tend to get wrong, as near as the type has them.
  static Tensor special(DType dtype) {
    const std::vector<double> values = {NAN,  INFINITY, -INFINITY, -0.0, 0,    1,     -1,    2,      -7,    0.5,
                                        -1.5, 2.5,      255.5,     256,  3e38, -3e38, 1e-42, 0x1p31, 0x1p63};
    return Tensor::from_doubles(dtype, {std::ssize(values)}, values);
  }

  static Tensor as_column(const Tensor& list) { return list.reshaped({list.count(), 1}); }

  Tensor any(DType dtype, const Extents& extents) { return random_tensor(random, dtype, extents); }

  Tensor indices(DType dtype, const Extents& extents, int64_t size) {
    std::vector<int64_t> values(count_elements(extents));
    for (int64_t& value : values) {
      value = random.integer(-size, size - 1);
    }
    return Tensor::from_integers(dtype, extents, values);
  }

  Random random{1};
};

TEST_F(TransformerKernels, AttentionReadsItsOperandsWhereTheyLie) {
  for (int round = 0; round < 40; ++round) {
    const int64_t heads = pick<int64_t>(random, {1, 3, 13});
    const int64_t queries = pick<int64_t>(random, {1, 7, 50});
    const int64_t keys = pick<int64_t>(random, {1, 5, 16, 67, 130});
    const int64_t depth = pick<int64_t>(random, {1, 3, 20});
    const int64_t width = pick<int64_t>(random, {1, 8, 35});
    const int64_t key_heads = random.chance(0.3F) ? 1 : heads;
    const bool is_by_token = random.chance(0.5F);
    const auto operand = [&](int64_t count, int64_t rows, int64_t columns) {
      return any(DType::kFloat32, is_by_token ? Extents{2, rows, count, columns} : Extents{2, count, rows, columns});
    };
    const Extents mask = pick<Extents>(random, {{keys}, {queries, 1}, {2, 1, 1, keys}, {heads, queries, keys}});
    const std::vector<Tensor> inputs = {operand(heads, queries, depth),
                                        is_by_token ? operand(key_heads, keys, depth) : operand(key_heads, depth, keys),
                                        operand(key_heads, keys, width), any(DType::kFloat32, mask)};
    const std::string_view axes = is_by_token ? "[0, 2, 1, 3]" : "[0, 1, 2, 3]";
    check("attention", inputs,
          fmt::format(
              "AttentionLayer(x0, x2, _, _, _, _, _, _, x1{}) {{query_axes = {}, key_axes = {}, value_axes = {}, "
              "score_scale = {}}}",
              round % 3 == 0 ? "" : ", x3", axes, is_by_token ? "[0, 2, 3, 1]" : axes, axes, round % 2 == 0 ? 1 : 0.25),
          kRounding);
  }
}

TEST_F(TransformerKernels, AttentionGivesARowThatIsMaskedWholeZerosIfAsked) {
  const std::vector<Tensor> inputs = {any(DType::kFloat32, {2, 4}), any(DType::kFloat32, {4, 70}),
                                      any(DType::kFloat32, {70, 1}),
                                      Tensor::of({2, 1}, std::vector<float>{-INFINITY, 0})};
  for (const bool zeroes : {false, true}) {
    const Graph graph = graph_for(
        inputs, fmt::format("AttentionLayer(x0, x2, _, _, _, _, _, _, x1, x3) "
                            "{{query_axes = [0, 1], key_axes = [0, 1], value_axes = [0, 1], zeroes_nan = {:d}}}",
                            zeroes));
    EXPECT_EQ(checked_run(graph, inputs, kRounding), "attention");
    const std::vector<float> results = Context(executable_of(graph), 1).run(inputs).front().to_floats();
    EXPECT_TRUE(zeroes ? results[0] == 0 : std::isnan(results[0]));
    EXPECT_TRUE(std::isnormal(results[1]));
  }
}

TEST_F(TransformerKernels, WhereBroadcastsEachInput) {
  const std::vector<Extents> shapes = {{}, {1500}, {5, 1}, {3, 1, 1}, {3, 1, 1500}, {3, 5, 1500}};
  for (int round = 0; round < 40; ++round) {
    const DType dtype = pick(random, {DType::kInt8, DType::kFloat16, DType::kFloat32, DType::kInt64});
    const auto shape = [&] { return shapes[random.integer(0, std::ssize(shapes) - 1)]; };
    check("map", {any(DType::kBool, shape()), any(dtype, shape()), any(dtype, shape())}, "Where(x0, x1, x2)");
  }
}

TEST_F(TransformerKernels, ComparisonsAndLogic) {
  for (const DType dtype : {DType::kFloat32, DType::kInt32, DType::kInt64}) {
    for (const char* name : {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}) {
      check("map", {as_column(special(dtype)), special(dtype)}, fmt::format("{}(x0, x1)", name));
    }
  }
  const Tensor bytes = Tensor::list(std::vector<uint8_t>{0, 1, 2, 255});
  const Tensor flags = Tensor::copy_of(DType::kBool, {4}, bytes.bytes());
  for (const char* statement : {"And(x0, x1)", "Or(x0, x1)", "Xor(x0, x1)", "Equal(x0, x1)", "Not(x0)"}) {
    check("map", {as_column(flags), flags}, statement);
  }
}

TEST_F(TransformerKernels, IntegerArithmeticWraps) {
  for (const DType dtype : {DType::kInt32, DType::kInt64}) {
    const std::vector<int64_t> divisors = {1, -1, 3, -3, range_of(dtype).lowest, range_of(dtype).highest};
    for (const char* statement : {"Add(x0, x1)", "Sub(x0, x1)", "Mul(x0, x1)", "Min(x0, x1)", "Max(x0, x1)",
                                  "Div(x0, x1)", "Mod(x0, x1)", "Mod(x0, x1) {fmod = 1}"}) {
      check("map", {special(dtype), Tensor::from_integers(dtype, {6, 1}, divisors)}, statement);
    }
    for (const char* statement : {"Div(x0, x0)", "Mod(x0, x0)"}) {
      EXPECT_NE(error_of({special(dtype)}, statement).find("divided by zero"), std::string::npos);
    }
  }
}

TEST_F(TransformerKernels, CastsBetweenCommonTypes) {
  const std::vector<DType> types = {DType::kBool, DType::kUint8, DType::kInt32, DType::kInt64, DType::kFloat32};
  for (const DType from : types) {
    for (const DType to : types) {
      const bool is_affine = from == DType::kUint8 && to == DType::kFloat32;
      check(is_affine ? "affine" : "map", {special(from)}, fmt::format("Cast(x0) {{to = {}}}", name_of(to)));
    }
  }
}

TEST_F(TransformerKernels, FunctionsOfFloats) {
  for (const Tensor& x : {special(DType::kFloat32), any(DType::kFloat32, {40'001})}) {
    for (const char* name : {"Ceil", "Floor", "IsNaN", "Neg", "Reciprocal", "Round"}) {
      check("map", {x}, fmt::format("{}(x0)", name));
    }
    for (const char* exponent : {"float32[] {2}", "int64[1] {3}", "float32[1, 1] {0.5}", "float32[] {-0.5}"}) {
      check("map", {x}, fmt::format("Pow(x0, {})", exponent));
    }
  }
  check("map", {any(DType::kFloat32, {2, 5, 33}), any(DType::kFloat32, {5, 1})}, "PRelu(x0, x1)");
}

TEST_F(TransformerKernels, GathersEntriesAndElements) {
  const Extents extents = {7, 30, 1, 50};
  for (int round = 0; round < 24; ++round) {
    const Tensor data = any(pick(random, {DType::kUint8, DType::kFloat32, DType::kInt64}), extents);
    const DType dtype = pick(random, {DType::kInt32, DType::kInt64});
    const int axis = round % 4;
    const Extents places = pick(random, {Extents{}, Extents{5}, Extents{4, 33}});
    check("gather", {data, indices(dtype, places, extents[axis])}, fmt::format("Gather(x0, x1) {{axis = {}}}", axis));

    Extents part = extents;
    for (int64_t& size : part) {
      size = pick(random, {size, size, int64_t{1}, (size + 1) / 2});
    }
    part[axis] = pick<int64_t>(random, {1, 60});
    check("gather", {data, indices(dtype, part, extents[axis])},
          fmt::format("GatherElements(x0, x1) {{axis = {}}}", axis - 4));
  }
}

TEST_F(TransformerKernels, GathersCheckTheirIndices) {
  for (const char* statement : {"Gather(x0, x1)", "GatherElements(x0, x1)"}) {
    for (const int64_t index : {int64_t{3}, int64_t{-4}, std::numeric_limits<int64_t>::min()}) {
      const std::vector<Tensor> inputs = {any(DType::kFloat32, {3}), Tensor::list(std::vector<int64_t>{0, index})};
      EXPECT_NE(error_of(inputs, statement).find(fmt::format("index {} is out of range", index)), std::string::npos);
    }
  }
}

TEST_F(TransformerKernels, PadsFromTheDataItself) {
  for (const char* mode : {"reflect", "edge", "wrap"}) {
    for (const char* pads : {"int64[6] {0, 0, 0, 0, 0, 64}", "int64[6] {1, 2, 3, 2, 0, 299}",
                             "int64[4] {2, 1, 0, 39}, _, int64[2] {-1, 1}"}) {
      for (const DType dtype : {DType::kUint8, DType::kFloat32}) {
        check("copy", {any(dtype, {3, 40, 300})}, fmt::format("Pad(x0, {}) {{mode = {}}}", pads, mode));
      }
    }
  }
}

TEST_F(TransformerKernels, SoftmaxAndNormsOnAnyAxis) {
  for (const Extents& extents : {Extents{2, 3, 5}, Extents{9, 130, 33}}) {
    for (int axis = 0; axis < 3; ++axis) {
      const Tensor x = any(DType::kFloat32, extents);
      check("softmax", {x}, fmt::format("Softmax(x0) {{axis = {}}}", axis), kRounding);
      check("reduce", {x}, fmt::format("ReduceL2(x0, int64[1] {{{}}})", axis));
      check("reduce", {x}, fmt::format("ReduceSumSquare(x0, int64[1] {{{}}})", axis));
    }
  }
}

}  // namespace
}  // namespace edgewise::testing
