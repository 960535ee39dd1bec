// The other forms of the network, reduction and quantization operators: in old opsets, expanded and transposed.

#include "ir/patch.hpp"
#include "ops/evaluation.hpp"
#include "ops/exchange.hpp"
#include "ops/registry.hpp"
#include "ops/relayout.hpp"
#include "ops/statement_cases.hpp"
#include "tensor/movement.hpp"

namespace edgewise::testing {
namespace {

using Floats = std::vector<float>;
using Inputs = std::vector<Datum>;

Field integer(const char* name, int64_t value) { return {name, value}; }

Tensor finish_and_run(Graph& graph, Patch& patch, Operand* result, const std::vector<Tensor>& inputs) {
  patch.add_output("y", static_cast<Value*>(result));
  patch.commit();
  return interpret(graph, inputs).front();
}

/// Imports a node with constant inputs, and runs it.
Tensor read_and_run(const std::string& op_type, int opset, const Inputs& inputs, const std::vector<Field>& attributes) {
  Graph graph;
  Patch patch(graph);
  NodeReader reader(patch, opset);
  reader.op_type = op_type;
  reader.attributes = attributes;
  for (const Datum& input : inputs) {
    reader.inputs.push_back(input.is_nothing() ? nullptr : patch.constant(input.tensor()));
  }
  const Op op = find_onnx_operator(op_type)->read(reader);
  EXPECT_TRUE(reader.attributes.empty()) << reader.attributes.front().name;
  return finish_and_run(graph, patch, patch.build(op, reader.inputs), {});
}

struct ReadCase {
  const char* op_type;
  int opset;
  std::vector<const char*> inputs;
  std::vector<Field> attributes;
  const char* expected;

  Tensor run() const {
    Inputs tensors;
    for (const char* input : inputs) {
      tensors.emplace_back(tensor_of_text(input));
    }
    return read_and_run(op_type, opset, tensors, attributes);
  }
};

constexpr const char* kOne = "float32[1] {1}";
constexpr const char* kMatrix = "float32[1, 1] {3}";
constexpr const char* kRamp = "float32[2, 4] {1, 2, 3, 4, 5, 6, 7, 8}";

TEST(NetworkForms, OldOpsetsAreRead) {
  const std::vector<ReadCase> cases = {
      {"Gemm", 6, {kMatrix, kMatrix, kOne}, {integer("broadcast", 1)}, "float32[1, 1] {10}"},
      {"BatchNormalization",
       6,
       {kMatrix, kOne, kOne, kOne, kOne},
       {integer("is_test", 1), integer("spatial", 0), {"momentum", 0.9F}, {"epsilon", 3.0F}},
       "float32[1, 1] {2}"},
      {"ReduceSum", 1, {kRamp}, {{"axes", Extents{1}}}, "float32[2, 1] {10, 26}"},
      {"Softmax", 11, {"float32[1, 2, 4] {0}"}, {}, "float32[1, 2, 4] {0.125}"},
      {"Softmax", 11, {"float32[1, 2, 4] {0}"}, {integer("axis", -1)}, "float32[1, 2, 4] {0.25}"},
      {"Softmax", 13, {"float32[1, 2, 4] {0}"}, {integer("axis", 1)}, "float32[1, 2, 4] {0.5}"},
      {"Upsample",
       1,
       {"float32[1, 1, 1, 2] {0, 2}"},
       {{"height_scale", 1.0F}, {"width_scale", 2.0F}, {"mode", "bilinear"}},
       "float32[1, 1, 1, 4] {0, 1, 2, 2}"},
      {"Upsample", 7, {"float32[2] {1, 2}"}, {{"scales", Floats{1.5F}}}, "float32[3] {1, 1, 2}"},
      {"Upsample", 9, {"float32[2] {1, 2}", "float32[1] {1.5}"}, {}, "float32[3] {1, 1, 2}"},
      {"Resize", 10, {kRamp, "float32[2] {0.6, 0.6}"}, {}, "float32[1, 2] {1, 3}"},
      {"Resize", 10, {kRamp, "float32[2] {1.5, 0.6}"}, {}, "float32[3, 2] {1, 3, 1, 3, 5, 7}"},
      {"Resize", 11, {kRamp, "float32[0] {}", "float32[0] {}", "int64[2] {1, 2}"}, {}, "float32[1, 2] {1, 3}"},
      {"LayerNormalization", 17, {kMatrix, kOne, kOne}, {integer("stash_type", 1)}, "float32[1, 1] {1}"},
      {"QuantizeLinear", 23, {kMatrix, kOne}, {integer("saturate", 0), integer("precision", 1)}, "uint8[1, 1] {3}"},
  };
  for (const ReadCase& test : cases) {
    EXPECT_TRUE(close(test.run(), tensor_of_text(test.expected))) << test.op_type << " " << test.opset;
  }
}

TEST(NetworkForms, UnsupportedModesAreRefused) {
  const std::vector<ReadCase> cases = {
      {"BatchNormalization",
       6,
       {kMatrix, kMatrix, kMatrix, kMatrix, kMatrix},
       {integer("spatial", 0), integer("is_test", 0)},
       "spatial=0"},
      {"MaxPool", 12, {kMatrix}, {integer("channels_last", 1)}, "no attribute"},
      {"QuantizeLinear", 23, {kMatrix, kOne}, {integer("precision", 3)}, "must be a float type"},
  };
  for (const ReadCase& test : cases) {
    expect_bad_input([&] { test.run(); }, test.expected);
  }
}

/// One node, with random data for its input x.
struct Sample {
  explicit Sample(const std::string& statement, const std::string& type = "float32[2, 3, 4, 5]")
      : graph(graph_of_statement("x: " + type, statement)), node(*graph.sorted_nodes().back()) {
    Random random(7);
    x = random_inputs(random, graph).front();
    y = interpret(graph, std::vector{x}).front();
  }

  Datum content(const Operand* operand) const {
    return operand == nullptr ? Datum() : Datum(operand->fact().constant.value_or(x));
  }

  NodeWriter write(int opset) const {
    NodeWriter writer(opset);
    for (const Value* input : node.inputs()) {
      writer.inputs.push_back({input});
    }
    node.op().write(writer);
    return writer;
  }

  Graph graph;
  const Node& node;
  Tensor x;
  Tensor y;
};

TEST(NetworkForms, WhatIsWrittenReadsBackTheSame) {
  const std::vector<std::pair<const char*, int>> oldest_opsets = {
      {"y = Conv(x, float32[2, 3, 2, 2] random(-1, 1))", 7},
      {"y = MaxPool(x) {kernel_shape = [2, 2], dilations = [1, 1]}", 7},
      {"y = MaxPool(x) {kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1}", 10},
      {"y = MaxPool(x) {kernel_shape = [2, 2], strides = [2, 3], pads = [0, 0, 1, 1], ceil_mode = 1}", 7},
      {"y = AveragePool(x) {kernel_shape = [2, 2], dilations = [2, 1]}", 19},
      {"y = Softmax(x)", 7},
      {"y = Softmax(x) {axis = 1}", 13},
      {"y = ReduceMean(x, int64[2] {-1, 1}) {noop_with_empty_axes = 1}", 7},
      {"y = ReduceMax(x) {noop_with_empty_axes = 1}", 18},
      {"y = ArgMax(x) {axis = -1, select_last_index = 1}", 12},
      {"y = Resize(x, _, _, int64[2] {8, 15}) {axes = [2, 3]}", 7},
      {"y = Resize(x, _, float32[4] {1, 1, 0.6, 2}) {mode = \"linear\", "
       "coordinate_transformation_mode = \"asymmetric\"}",
       10},
      {"y = Resize(x, _, float32[4] {1, 1, 0.6, 0.6}) {nearest_mode = \"floor\", "
       "coordinate_transformation_mode = \"asymmetric\"}",
       11},
      {"y = Resize(x, _, _, int64[4] {2, 3, 7, 3}) {nearest_mode = \"floor\", "
       "coordinate_transformation_mode = \"tf_half_pixel_for_nn\"}",
       11},
      {"y = Resize(x, _, float32[1] {1.5}) {mode = \"cubic\", axes = [-2]}", 11},
      {"y = Resize(x, _, float32[4] {1, 1, 0.5, 1}) {mode = \"linear\", antialias = 1}", 18},
      {"y = QuantizeLinear(x, float32[1] {0.1}) {axis = 0, output_dtype = 3}", 10},
      {"y = QuantizeLinear(x, float32[3] {0.1, 0.2, 0.3})", 13},
      {"y = QuantizeLinear(x, float32[] {0.1}, int16[] {0})", 21},
  };
  for (const auto& [statement, oldest] : oldest_opsets) {
    const Sample sample(statement);
    for (int opset = 7; opset <= 24; ++opset) {
      SCOPED_TRACE(fmt::format("{} in opset {}", statement, opset));
      const NodeWriter writer = sample.write(opset);
      EXPECT_EQ(writer.needed_opset <= opset, opset >= oldest);
      if (opset < oldest) continue;
      Inputs inputs;
      for (const NodeWriter::Input& input : writer.inputs) {
        inputs.push_back(input.constant ? Datum(*input.constant) : sample.content(input.operand));
      }
      EXPECT_TRUE(identical(read_and_run(writer.op_type, opset, inputs, writer.attributes), sample.y));
    }
  }
}

TEST(NetworkForms, OldOpsetsGetWhatTheyRequire) {
  const Sample gemm("y = Gemm(x, x)", "float32[2, 2]");
  EXPECT_TRUE(gemm.write(10).has(2));
  EXPECT_FALSE(gemm.write(11).has(2));

  const Sample resize("y = Resize(x, _, _, int64[4] {2, 3, 8, 10})");
  EXPECT_EQ(resize.write(8).attributes, (std::vector<Field>{{"mode", "nearest"}, {"scales", Floats{1, 1, 2, 2}}}));
  EXPECT_EQ(resize.write(9).op_type, "Upsample");
  EXPECT_TRUE(resize.write(12).has(1) && resize.write(12).has(2));
  EXPECT_FALSE(resize.write(13).has(1) || resize.write(13).has(2));

  EXPECT_TRUE(Sample("y = Conv(x, float32[2, 3, 2, 2] {1})").write(13).has_attribute("kernel_shape"));
  EXPECT_EQ(Sample("y = Softmax(x)").write(10).attributes, std::vector{integer("axis", 3)});
  EXPECT_EQ(Sample("y = ReduceSum(x, int64[1] {-1})").write(10).attributes, (std::vector<Field>{{"axes", Extents{3}}}));
  EXPECT_EQ(Sample("y = MaxPool(x) {kernel_shape = [1, 1], channels_last = 1}").write(22).needed_opset,
            NodeWriter::kNoOpset);
  EXPECT_EQ(Sample("y = Softmax(x) {axis = 1, flatten = 1}").write(13).needed_opset, NodeWriter::kNoOpset);
}

TEST(NetworkForms, ExpansionsComputeTheSame) {
  const std::vector<std::pair<const char*, size_t>> node_counts = {
      {"y = LayerNormalization(x, float32[5] random(-1, 1), float32[5] random(-1, 1))", 9},
      {"y = LayerNormalization(x, float32[4, 5] {1}) {axis = 2, epsilon = 0.1}", 7},
      {"y = Softmax(x) {axis = 1}", 3},
      {"y = LogSoftmax(x) {axis = 2, flatten = 1}", 4},
      {"y = GlobalMaxPool(x)", 1},
  };
  for (const auto& [statement, count] : node_counts) {
    const Sample sample(statement);
    Graph graph;
    Patch patch(graph);
    std::vector<Operand*> inputs = {patch.add_input("x", {sample.x.type()})};
    for (size_t i = 1; i < sample.node.inputs().size(); ++i) {
      inputs.push_back(patch.constant(sample.content(sample.node.inputs()[i]).tensor()));
    }
    Operand* result = sample.node.op().expand(patch, inputs).at(0);
    EXPECT_TRUE(close(finish_and_run(graph, patch, result, {sample.x}), sample.y)) << statement;
    EXPECT_EQ(graph.sorted_nodes().size(), count) << statement;
  }
}

/// The result of the node when it runs with its channels last, if it can.
std::optional<Tensor> run_channels_last(const Sample& sample) {
  Relayout layout = {channels_to_last(4), {}};
  Inputs inputs;
  for (const Value* input : sample.node.inputs()) {
    layout.inputs.push_back({input != nullptr ? &input->fact() : nullptr});
    inputs.push_back(sample.content(input));
  }
  const std::optional<Op> op = sample.node.op().relayout(layout);
  if (!op) return std::nullopt;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (layout.inputs[i].transposed) inputs[i] = transposed(inputs[i].tensor(), layout.permutation);
    if (layout.inputs[i].replacement) inputs[i] = *layout.inputs[i].replacement;
  }
  return transposed(evaluate(*op, inputs, 1).front().tensor(), inverse(layout.permutation));
}

TEST(NetworkForms, TransposedFormsComputeTheSame) {
  for (const char* statement : {
           "y = AveragePool(x) {kernel_shape = [2, 3], pads = [1, 0, 0, 1]}",
           "y = Resize(x, _, float32[4] {1, 1, 2, 3}) {mode = \"linear\"}",
           "y = Resize(x, _, _, int64[4] {2, 3, 7, 2})",
           "y = Resize(x, _, _, int64[1] {7}) {axes = [-1]}",
           "y = Resize(x, float32[8] {0, 0, 0.2, 0.4, 1, 1, 0.9, 0.6}, float32[4] {1, 1, 2, 3}) "
           "{coordinate_transformation_mode = \"tf_crop_and_resize\"}",
           "y = ReduceMean(x, int64[2] {1, -1})",
           "y = Softmax(x) {axis = 1}",
           "y = QuantizeLinear(x, float32[3] {0.1, 0.2, 0.3})",
           "y = QuantizeLinear(x, float32[] {0.1}) {axis = 9}",
       }) {
    const Sample sample(statement);
    EXPECT_TRUE(close(run_channels_last(sample).value_or(Tensor()), sample.y)) << statement;
  }
  for (const char* statement : {"y = ReduceMean(x, int64[1] {1}) {keepdims = 0}", "y = Softmax(x) {flatten = 1}",
                                "y = QuantizeLinear(x, float32[2, 2, 4, 5] {1}) {block_size = 2}"}) {
    EXPECT_FALSE(run_channels_last(Sample(statement)).has_value()) << statement;
  }
}

}  // namespace
}  // namespace edgewise::testing
