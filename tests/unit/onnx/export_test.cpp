#include "ir/interpreter.hpp"
#include "ir/patch.hpp"
#include "ir/text.hpp"
#include "onnx/messages.hpp"
#include "onnx/proto.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"

namespace edgewise::testing {
namespace {

using Counts = std::map<std::string, int64_t>;
using Names = std::vector<std::string>;

Model model_of(std::string_view text, int opset = 17) { return {parse_graph(text), {.opset = opset}}; }

/// Also checks that the file has the model's ports and computes what it does.
ExportedModel export_checked(const Model& model, std::optional<int> opset = std::nullopt) {
  ExportedModel exported = export_onnx(model, opset);
  const Model again = parse_file(exported.bytes);
  EXPECT_EQ(again.info.opset, exported.opset);
  EXPECT_EQ(again.info.operator_counts, exported.operator_counts);
  Random random(1);
  for (int round = 0; round < 8; ++round) {
    const std::vector<Tensor> inputs = random_inputs(random, model.graph);
    const std::vector<Tensor> expected = interpret(model.graph, inputs);
    const std::vector<Tensor> actual = interpret(again.graph, inputs);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(again.graph.output_name(i), model.graph.output_name(i));
      EXPECT_TRUE(close(actual.at(i), expected[i]));
    }
  }
  return exported;
}

TEST(OnnxExport, WritesBackTheBytesOfAPlainFile) {
  const std::string type = tensor_type(1, {field(2, "batch"), field(1, 2)});
  const std::string graph = field(1, field(1, "x") + field(2, "a") + named("leaky") + field(4, "LeakyRelu") +
                                         attribute("alpha", 1, float_field(2, 0.5F))) +
                            field(1, field(1, "a") + field(1, "w") + field(2, "y") + named("sum") + field(4, "Add")) +
                            field(2, "net") + initializer(floats("w", {1, 2})) + field(10, "about the graph") +
                            input("x", type) + output("y", type);
  const std::string file = field(1, 7) + field(2, "maker") + field(3, "1.0") + field(4, "org.example") + field(5, 3) +
                           field(6, "about the model") + field(7, graph) + field(8, field(1, "") + field(2, 13)) +
                           field(14, field(1, "labels") + field(2, "cat,dog"));
  EXPECT_EQ(export_onnx(parse_file(file)).bytes, file);
}

TEST(OnnxExport, AddsAnIdentityOnlyForASecondName) {
  const ExportedModel plain = export_checked(model_of(R"(graph(x: float32[2]) {
    w = float32[2] {1, 2}
    a = Add(x, w)
    return x, w as weights, a as y, a as y
  })"));
  EXPECT_EQ(plain.operator_counts, (Counts{{"Add", 1}}));
  const ExportedModel aliased = export_checked(model_of(R"(graph(x: float32[2]) {
    w = float32[2] {1, 2}
    a = Add(x, w)
    return x as copy, w, w as weights, a, a as y
  })"));
  EXPECT_EQ(aliased.operator_counts, (Counts{{"Add", 1}, {"Identity", 3}}));
  expect_refusal([] { export_onnx(model_of("graph(x: float32[]) { y = Neg(x)  return y as x }")); }, {"output 'x'"});
}

TEST(OnnxExport, MakesNamesUnique) {
  Model model = model_of("graph(x: float32[2]) { a = Neg(x)  b = Abs(a)  c = Neg(b)  y = Exp(c)  return y }");
  const std::vector<Node*> nodes = model.graph.sorted_nodes();
  Patch patch(model.graph);
  patch.rename(nodes[0]->output(), "y");
  patch.rename(nodes[1]->output(), "");
  patch.rename(nodes[2]->output(), "x");
  patch.add_output("z", patch.add_copy_of(*nodes[0], {nodes[3]->output()})->output());
  patch.commit();
  const ExportedModel exported = export_checked(model);
  const ModelProto proto = decode_model(exported.bytes);
  Names names;
  for (const NodeProto& node : proto.graph->nodes) {
    names.push_back(node.name + ":" + node.outputs.at(0));
  }
  EXPECT_EQ(names, (Names{"a:y_1", "b:b_output0", "c:x_1", "y:y", "a_1:z"}));
}

TEST(OnnxExport, DeclaredNamesFillInWhatInferenceLeavesOpen) {
  const std::string graph = input("x", tensor_type(1, {field(2, "N"), field(2, "W"), field(1, 3)})) +
                            node("Concat", {"x", "x"}, {"y"}, attribute("axis", 2, field(3, 1)));
  const auto exported_type = [&](const std::string& declared) {
    const Model again = parse_file(export_onnx(import_of(graph + output("y", declared))).bytes);
    return again.info.declared_outputs.at(0).type.to_string();
  };
  EXPECT_EQ(exported_type(tensor_type(1, {field(2, "a"), field(2, "wide"), field(2, "c")})), "float32[N, wide, 3]");
  EXPECT_EQ(exported_type(tensor_type(7, {field(2, "wrong_rank")})), "float32[N, '2*W', 3]");
}

TEST(OnnxExport, OpensBodiesAndWritesSharedWeightsOnce) {
  const std::string inner = branches("other", "t", node("Mul", {"x", "w"}, {"t"}) + output("t"), output("w"));
  std::vector<float> weights = {3, 5};
  weights.resize(2 * kSmallTensor);  // a small result of a body is written as its own initializer
  const Model model =
      import_of(input("flag", tensor_type(9, {})) + input("other", tensor_type(9, {})) + input("x") +
                initializer(tensor("w", 1, {kSmallTensor, 2}, field(9, raw(weights)))) +
                branches("flag", "t", inner + output("t"), output("x")) + node("Add", {"t", "w"}, {"y"}) + output("y"));
  const ExportedModel exported = export_checked(model);
  EXPECT_EQ(exported.operator_counts, (Counts{{"Add", 1}, {"Identity", 2}, {"If", 2}, {"Mul", 1}}));
  EXPECT_EQ(exported.bytes.find(raw<float>({3, 5})), exported.bytes.rfind(raw<float>({3, 5})));
  EXPECT_EQ(decode_model(exported.bytes).graph->nodes.at(0).inputs, Names{"flag"});
  EXPECT_EQ(export_onnx({model.graph.clone(), model.info}).bytes, exported.bytes);
}

TEST(OnnxExport, LeavesOutWhatOnlyBecameAnAttribute) {
  const Model model = model_of("graph(x: float32[2]) { axes = Neg(int64[1] {-1})  y = Unsqueeze(x, axes)  return y }");
  const ExportedModel old = export_checked(model, 11);
  EXPECT_EQ(old.operator_counts, (Counts{{"Unsqueeze", 1}}));
  EXPECT_TRUE(decode_model(old.bytes).graph->initializers.empty());
  EXPECT_EQ(export_checked(model, 13).operator_counts, (Counts{{"Neg", 1}, {"Unsqueeze", 1}}));
}

TEST(OnnxExport, KeepsTheOpsetWithTheOldestIrVersionThatFits) {
  const std::vector<std::array<int, 3>> cases = {{1, 7, 4},   {9, 9, 4},   {11, 11, 6},  {14, 14, 7},
                                                 {18, 18, 8}, {20, 20, 9}, {21, 21, 10}, {26, 26, 13}};
  for (const auto& [given, opset, ir_version] : cases) {
    const ModelInfo info = parse_file(export_onnx(model_of("graph(x: int8[]) { return x }", given)).bytes).info;
    EXPECT_EQ(info.opset, opset);
    EXPECT_EQ(info.ir_version, ir_version);
  }
  expect_refusal([] { export_onnx(model_of("graph(x: int8[]) { return x }"), 6); }, {"from 7 to"});
}

TEST(OnnxExport, ExpandsWhatIsTooNewInBodiesToo) {
  const Model model = model_of(R"(graph(flag: bool[], x: float32[N, 4]) {
    norm = LayerNormalization(x, float32[4] random(1, 2), float32[4] random(-1, 1))
    y = If(flag, norm) graph(p) { g = Gelu(p)  return g } graph(q) { h = HardSwish(q)  return h }
    return y
  })",
                               11);
  const std::string before = to_text(model.graph);
  const ExportedModel old = export_checked(model);
  EXPECT_EQ(old.opset, 11);
  const ExportedModel recent = export_checked(model, 20);
  for (const char* name : {"LayerNormalization", "Gelu", "HardSwish"}) {
    EXPECT_FALSE(old.operator_counts.contains(name)) << name;
    EXPECT_TRUE(recent.operator_counts.contains(name)) << name;
  }
  EXPECT_EQ(to_text(model.graph), before);
}

TEST(OnnxExport, RaisesTheOpsetOnlyAsFarAsItMust) {
  const Model model = model_of(R"(graph(x: float32[2]) {
    rounded = Round(x)
    y = HardSwish(rounded)
    return y
  })",
                               7);
  EXPECT_EQ(export_checked(model).opset, 11);
  expect_refusal([&] { export_onnx(model, 9); }, {"opset 9", "opset 11 is needed for node 'rounded' (Round)"});
}

TEST(OnnxExport, BranchesOfDifferentShapesNeedOpset11) {
  const Model model = model_of(R"(graph(flag: bool[], x: float32[2, 1]) {
    y = If(flag, x) graph(p) { return p } graph(q) { flat = Squeeze(q, int64[1] {1})  return flat }
    return y
  })",
                               9);
  EXPECT_EQ(export_checked(model).opset, 11);
}

TEST(OnnxExport, RefusesOperatorsOfOurOwn) {
  expect_refusal([] { export_onnx(model_of("graph(x: float32[]) { Tap(x)  return x }")); }, {"no way to write", "Tap"});
}

}  // namespace
}  // namespace edgewise::testing
