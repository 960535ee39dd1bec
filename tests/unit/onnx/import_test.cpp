#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "onnx/messages.hpp"
#include "support/scratch.hpp"

namespace edgewise::testing {
namespace {

using Names = std::vector<std::string>;

void expect_graph(const Model& model, std::string_view expected) {
  verify(model.graph);
  EXPECT_EQ(to_text(model.graph), to_text(parse_graph(expected)));
}

Names sources_of(const Graph& graph) {
  Names sources;
  for_each_node(graph, [&](const Node& node) { sources.emplace_back(node.sources().name_or("")); });
  return sources;
}

TEST(OnnxImport, TakesAGraphAsExportersWriteIt) {
  const std::string wrong_type = tensor_type(7, {field(1, 9)});
  const Model model = import_of(
      node("Add", {"clipped", "w"}, {"y"}, field(7, "ai.onnx")) + node("Clip", {"x", "", "top"}, {"clipped", ""}) +
      node("Constant", {}, {"top"}, attribute("value_float", 1, float_field(2, 6))) + initializer(floats("w", {1, 2})) +
      initializer(tensor("unread", 8, {}, field(6, "text"))) + input("w") + input("x") +
      field(13, field(1, "clipped") + field(2, wrong_type)) + output("y", wrong_type));
  expect_graph(model, R"(graph(x: float32[2]) {
    top = float32[] {6}
    w = float32[2] {1, 2}
    clipped = Clip(x, _, top)
    y = Add(clipped, w)
    return y
  })");
  EXPECT_EQ(model.info.operator_counts, (std::map<std::string, int64_t>{{"Add", 1}, {"Clip", 1}, {"Constant", 1}}));
}

TEST(OnnxImport, ConstantNodesOfEveryForm) {
  const std::string sparse = field(1, floats("", {4})) + field(2, tensor("", 7, {1}, field(7, 1))) + field(3, 2);
  const std::vector<std::pair<std::string, Tensor>> cases = {
      {attribute("value", 4, field(5, floats("", {1, 2}))), Tensor::list<float>({1, 2})},
      {attribute("sparse_value", 11, field(22, sparse)), Tensor::list<float>({0, 4})},
      {attribute("value_float", 1, ""), Tensor::scalar(0.0F)},
      {attribute("value_floats", 6, float_field(7, 1) + field(7, raw<float>({2, 3}))), Tensor::list<float>({1, 2, 3})},
      {attribute("value_int", 2, field(3, -5)), Tensor::scalar(int64_t{-5})},
      {attribute("value_ints", 7, field(8, 1) + field(8, varint(2) + varint(-3))), Tensor::list<int64_t>({1, 2, -3})},
      {attribute("value_ints", 7, ""), Tensor::list<int64_t>({})},
      {field(5, field(1, "value_int") + field(3, 4)), Tensor::scalar(int64_t{4})},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    const Model model = import_of(node("Constant", {}, {"y"}, cases[i].first) + output("y"));
    EXPECT_TRUE(*model.graph.outputs()[0]->constant() == cases[i].second) << "case " << i;
  }
}

TEST(OnnxImport, OpenSizesGetNamesOfTheirOwn) {
  const std::string sizes = tensor_type(1, {field(1, -1), "", field(2, "?"), field(2, "N"), field(1, int64_t{0})});
  const Model model = import_of(input("x", sizes) + input("z", tensor_type(2, {field(2, "x_dim1")})) +
                                input("any_rank", field(1, field(1, 1))) +
                                input("list", field(4, field(1, tensor_type(7, {})))) + output("x"));
  expect_graph(model, R"(graph(x: float32[x_dim0, x_dim1_1, x_dim2, N, 0], z: uint8[x_dim1], any_rank: float32[*],
                               list: sequence<int64[]>) { return x })");
}

TEST(OnnxImport, AMissingOpsetFollowsFromTheIrVersion) {
  const std::string graph = field(7, input("x") + output("x"));
  EXPECT_EQ(parse_file(field(1, 6) + graph).info.opset, 11);
  EXPECT_EQ(parse_file(field(1, 2) + graph).info.opset, 1);
  EXPECT_EQ(parse_file(field(1, 6) + graph + field(8, field(1, "ai.onnx.ml") + field(2, 2))).info.opset, 11);
}

TEST(OnnxImport, OldOpsetsTakeTheNewestForm) {
  const std::string hint = attribute("consumed_inputs", 7, field(8, 1));
  expect_graph(import_of(input("x") + node("Relu", {"x"}, {"r"}, hint) +
                             node("Unsqueeze", {"r"}, {"y"}, attribute("axes", 7, field(8, 1))) + output("y"),
                         5),
               "graph(x: float32[2]) { r = Relu(x)  y = Unsqueeze(r, int64[1] {1})  return y }");
}

TEST(OnnxImport, AnInnerOutputWithoutANameIsUnused) {
  const Model model = import_of(input("x") + node("Split", {"x"}, {"", "y"}) + output("y"));
  expect_graph(model, "graph(x: float32[2]) { _, y = Split(x)  return y }");
}

TEST(OnnxImport, ASourceIsTheNodesNameWhereThatTellsItApart) {
  const Model model =
      import_of(input("x") + node("Neg", {"x"}, {"a"}, named("first")) + node("Neg", {"a"}, {"b"}) +
                node("Neg", {"b"}, {"c"}, named("twin")) + node("Neg", {"c"}, {"d"}, named("twin")) + output("d"));
  EXPECT_EQ(sources_of(model.graph), (Names{"first", "b", "c", "d"}));
}

TEST(OnnxImport, HelperNodesShareTheirNodesSource) {
  const std::string along_axis_0 = attribute("broadcast", 2, field(3, 1)) + attribute("axis", 2, "") + named("sum");
  const Model model = import_of(input("x", tensor_type(1, {field(1, 2), field(1, 3)})) + input("column") +
                                    node("Add", {"x", "column"}, {"y"}, along_axis_0) + output("y"),
                                6);
  EXPECT_EQ(sources_of(model.graph), (Names{"sum", "sum"}));
}

TEST(OnnxImport, ALongChainInReverseOrderIsSorted) {
  constexpr int kLength = 50'000;
  std::string graph = input("0") + output(std::to_string(kLength));
  for (int i = kLength; i > 0; --i) {
    graph += node("Neg", {std::to_string(i - 1)}, {std::to_string(i)});
  }
  EXPECT_EQ(import_of(graph).graph.node_count(), size_t{kLength});
}

TEST(OnnxImport, SubgraphsBecomeClosedBodies) {
  const std::string inner = branches("flag", "inner", node("Mul", {"late", "w"}, {"m"}) + output("m"), output("x"));
  const Model model =
      import_of(input("flag", tensor_type(9, {})) + input("x") + initializer(tensor("w", 1, {}, float_field(4, 3))) +
                branches("flag", "y", inner + output("inner"), node("Add", {"x", "w"}, {"late"}) + output("late")) +
                node("Neg", {"x"}, {"late"}) + output("y"));
  expect_graph(model, R"(graph(flag: bool[], x: float32[2]) {
    late = Neg(x)
    y = If(flag, x, flag, late) graph(x, flag, late) {
      inner = If(flag, x, late) graph(x, late) { w = float32[] {3}  m = Mul(late, w)  return m } graph(x, late) { return x }
      return inner
    } graph(x, flag, late) {
      w = float32[] {3}
      late_1 = Add(x, w)
      return late_1
    }
    return y
  })");
  const Tensor x = Tensor::list<float>({1, 2});
  EXPECT_EQ(interpret(model.graph, std::vector{Tensor::scalar(true), x})[0].to_floats(), (std::vector<float>{-3, -6}));
  EXPECT_EQ(interpret(model.graph, std::vector{Tensor::scalar(false), x})[0].to_floats(), (std::vector<float>{4, 5}));

  std::vector<const std::byte*> weights;
  for_each_node(model.graph, [&](const Node& node) {
    if (const Tensor* w = node.constant_input(1)) weights.push_back(w->bytes().data());
  });
  EXPECT_EQ(weights.at(0), weights.at(1));
}

TEST(OnnxImport, OneErrorListsEveryObstacle) {
  std::string graph = input("x") + input("words", tensor_type(8, {})) + initializer(floats("three", {1, 2, 3}));
  for (const char* name : {"m1", "m2", "m3", "m4"}) {
    graph += node("Mystery", {"x"}, {name});
  }
  graph += node("Relu", {"m1"}, {"skipped"}) + node("Relu", {"skipped"}, {"custom"}, field(7, "com.example")) +
           branches("m2", "y", node("Nested", {"x"}, {"deep"}) + output("deep"), output("x")) +
           node("Add", {"x", "three"}, {"sum"}, named("misfit")) + node("Add", {"sum", "three"}, {"also_skipped"}) +
           node("Neg", {"x"}, {"n"}, attribute("extra", 2, "")) + node("Neg", {"ghost"}, {"g"}) + output("y") +
           output("nowhere");
  try {
    import_of(graph);
    FAIL() << "no error";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), R"('test.onnx': the model cannot be imported:
  the input 'words': the element type string is not supported
  the output 'nowhere': nothing defines 'nowhere'
  Mystery is not supported (4 nodes: 'm1', 'm2', 'm3' and 1 more)
  Nested is not supported (1 node: 'deep')
  com.example.Relu is not supported (1 node: 'custom')
  Add fails in 1 node:
    'misfit': the shapes [2] and [3] cannot be broadcast together
  Neg fails in 2 nodes:
    'n': the attribute 'extra' is not supported
    'g': nothing defines 'ghost'
Export the model without the unsupported operators, or leave that part of it to another runtime, with `edgewise cut`.
Correct what fails and export the model again; onnx.checker tells whether it is valid ONNX.)");
  }
}

TEST(OnnxImport, BrokenGraphsAreRefused) {
  const std::string flag = input("flag", tensor_type(9, {}));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {node("Neg", {"a"}, {"y"}) + node("Neg", {"b"}, {"a"}) + node("Add", {"x", "a"}, {"b"}),
       "cycle through 'b', 'a';"},
      {flag + branches("flag", "y", output("y"), output("x")), "cycle through 'y'"},
      {node("Neg", {"x"}, {"y"}) + node("Abs", {"x"}, {"y"}), "'y' is defined twice"},
      {input("x") + input("y"), "'x' is defined twice"},
      {input("y", field(5, "")), "only tensors"},
      {node("Neg", {""}, {"y"}), "needs at least 1 inputs"},
      {node("Softmax", {"x"}, {"y"}, attribute("axis", 3, field(4, "last"))), "'axis' must be an integer"},
      {node("Softmax", {"x"}, {"y"}, attribute("axis", 2, field(21, "outer"))), "attribute of a function"},
      {node("Neg", {"x"}, {"y"}, subgraph("body", output("x"))), "the attribute 'body'"},
      {node("Constant", {}, {"y"}), "one attribute"},
      {node("Constant", {}, {"y"}, attribute("value_string", 3, field(4, "a"))), "string is not supported"},
      {initializer(tensor("w", 14, {}, field(5, 1))) + node("Neg", {"w"}, {"y"}), "'w': the element type complex64"},
      {flag + node("If", {"flag"}, {"y"}, subgraph("then_branch", output("x"))), "'else_branch' is missing"},
      {flag + branches("flag", "y", node("Neg", {"x"}, {"n"}, attribute("extra", 2, "")) + output("n"), output("x")),
       "'n': the attribute 'extra'"},
      {node("Tap", {"x"}, {}) + input("y"), "Tap is not supported"},
  };
  for (const auto& test : cases) {
    expect_refusal([&] { import_of(input("x") + test.first + output("y")); }, {"'test.onnx'", test.second});
  }
}

}  // namespace
}  // namespace edgewise::testing
