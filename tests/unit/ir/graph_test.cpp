#include "base/text.hpp"
#include "ir/interpreter.hpp"
#include "ir/patch.hpp"
#include "ir/text.hpp"
#include "ops/registry.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"

namespace edgewise {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kDiamond = R"(graph(x: float32[N, 2]) {
  a = Relu(x)
  b = Mul(a, float32[] {3})
  c = Neg(a)
  d = Add(b, c)
  return d
})";

constexpr std::string_view kBranches = R"(graph(flag: bool[], x: float32[N, 2]) {
  y = If(flag, x) graph(p) { doubled = Add(p, p)  return doubled } graph(q) { negated = Neg(q)  return negated }
  z = Relu(y)
  return z
})";

const Op& op(std::string_view name) { return *find_operator(name); }

Value* value_named(const Graph& graph, std::string_view name) {
  for (const Node* node : graph.sorted_nodes()) {
    if (!node->outputs().empty() && node->output()->name() == name) return node->output();
  }
  fail_internal("no node gives '{}'", name);
}

std::string operators_of(const Graph& graph) {
  Names names;
  for_each_node(graph, [&](const Node& node) { names.emplace_back(node.op().name()); });
  return join(names, " ");
}

std::vector<float> run(const Graph& graph, std::vector<Tensor> inputs = {}) {
  inputs.push_back(Tensor::of<float>({1, 2}, {-1, 2}));
  return interpret(graph, inputs).front().to_floats();
}

TEST(Graph, ValuesKnowTheirReaders) {
  const Graph graph = parse_graph(R"(graph(x: float32[2]) {
    a = Neg(x)
    Tap(a) {label = "a"}
    b = Mul(a, a)
    c = Add(b, x)
    return c, b
  })");
  verify(graph);
  EXPECT_EQ(value_named(graph, "a")->uses().size(), 3U);
  EXPECT_EQ(value_named(graph, "a")->sole_consumer(), value_named(graph, "b")->producer());
  EXPECT_EQ(value_named(graph, "b")->sole_consumer(), nullptr);
  EXPECT_EQ(graph.inputs()[0]->sole_consumer(), nullptr);
  EXPECT_TRUE(value_named(graph, "b")->is_output());
  EXPECT_FALSE(value_named(graph, "a")->is_output());
}

TEST(Graph, HoldsNoDeadNodeButKeepsWhatATapReads) {
  const Graph graph = parse_graph(R"(graph(x: float32[2]) {
    a = Neg(x)  b = Abs(a)
    c = Relu(x)  Tap(c)
    return x
  })");
  EXPECT_EQ(operators_of(graph), "Relu Tap");
}

TEST(Graph, SmallResultsAreKnownButAreNoConstants) {
  const Graph graph = parse_graph("graph() { y = Neg(int64[2] {1, 2})  return y }");
  EXPECT_EQ(graph.outputs()[0]->fact().integers(), (std::vector<int64_t>{-1, -2}));
  EXPECT_EQ(graph.outputs()[0]->constant(), nullptr);
}

TEST(Graph, RepeatedInferenceComesToRest) {
  Graph graph = parse_graph("graph(x: float32[6], sizes: int64[2]) { y = Reshape(x, sizes)  return y }");
  EXPECT_EQ(graph.outputs()[0]->type().to_string(), "float32[?, ?]");
  EXPECT_FALSE(graph.infer(*graph.outputs()[0]->producer()));
}

TEST(Graph, ACloneSharesWeightsAndNothingElse) {
  const Graph graph = parse_graph(kDiamond);
  Graph copy = graph.clone();
  verify(copy);
  EXPECT_EQ(to_text(copy), to_text(graph));
  const Node& product = *value_named(copy, "b")->producer();
  EXPECT_EQ(product.sources().names(), Names{"b"});
  EXPECT_EQ(product.constant_input(1)->bytes().data(),
            value_named(graph, "b")->producer()->constant_input(1)->bytes().data());

  Patch patch(copy);
  patch.replace(copy.outputs()[0], copy.inputs()[0]);
  patch.commit();
  EXPECT_EQ(copy.node_count(), 0U);
  EXPECT_EQ(run(graph), (std::vector<float>{0, 4}));
}

TEST(Patch, ChangesNothingUntilItIsCommitted) {
  Graph graph = parse_graph(kDiamond);
  const std::string before = to_text(graph);
  {
    Patch patch(graph);
    Value* a = value_named(graph, "a");
    patch.replace(a, patch.add(op("Abs"), {graph.inputs()[0]}));
    patch.redirect({nullptr, 0}, a);
    patch.rename(a, "other");
    patch.add_output("more", patch.add_input("extra", a->fact()));
    patch.set_input_fact(graph.inputs()[0], {{DType::kFloat32, Shape{1, 2}}});
    EXPECT_THROW(patch.add(op("Add"), {a, patch.constant(Tensor::list<float>({1, 2, 3}))}), Error);
  }
  verify(graph);
  EXPECT_EQ(to_text(graph), before);
  EXPECT_EQ(graph.inputs()[0]->uses().size(), 1U);
}

TEST(Patch, AReplacementInheritsNamePlaceAndSources) {
  Graph graph = parse_graph(kDiamond);
  Value* b = value_named(graph, "b");
  const size_t old_id = b->producer()->id();
  Patch patch(graph, b->producer());
  Value* replacement = patch.add(op("Abs"), {graph.inputs()[0]});
  patch.replace(b, replacement);
  const std::vector<size_t> touched = patch.commit();

  verify(graph);
  EXPECT_EQ(operators_of(graph), "Relu Abs Neg Add");
  EXPECT_EQ(graph.find_node(old_id), nullptr);
  EXPECT_EQ(replacement->name(), "b");
  EXPECT_EQ(replacement->producer()->sources().names(), Names{"b"});
  EXPECT_EQ(run(graph), (std::vector<float>{1, 0}));
  // The new node, its reader, and the node that now has `a` to itself.
  for (const char* name : {"b", "d", "c"}) {
    EXPECT_NE(std::count(touched.begin(), touched.end(), value_named(graph, name)->producer()->id()), 0) << name;
  }
}

TEST(Patch, AFusedNodeIsKnownByItsWeightedSource) {
  Graph graph = parse_graph(R"(graph(x: float32[1, 2]) {
    negated = Neg(x)
    product = MatMul(negated, float32[2, 2] {1})
    y = Relu(product)
    return y
  })");
  Patch patch(graph);
  patch.replace(graph.outputs()[0], patch.add(op("Abs"), {graph.inputs()[0]}));
  patch.commit();
  EXPECT_EQ(graph.node_count(), 1U);
  EXPECT_EQ(graph.outputs()[0]->producer()->sources().names(), (Names{"product", "y", "negated"}));
  EXPECT_EQ(graph.output_name(0), "y");
}

TEST(Patch, ItsOwnNodesKeepReadingTheValueThatItReplaces) {
  Graph graph = parse_graph(kDiamond);
  Value* a = value_named(graph, "a");
  Patch patch(graph);
  patch.replace(a, patch.add(op("Neg"), {a}));
  patch.commit();
  verify(graph);
  EXPECT_EQ(operators_of(graph), "Relu Neg Mul Neg Add");
  EXPECT_EQ(run(graph), (std::vector<float>{0, -4}));
}

TEST(Patch, RedirectsOneReaderOnly) {
  Graph graph = parse_graph(kDiamond);
  Patch patch(graph);
  patch.redirect({value_named(graph, "c")->producer(), 0}, graph.inputs()[0]);
  patch.commit();
  verify(graph);
  EXPECT_EQ(run(graph), (std::vector<float>{1, 4}));
}

TEST(Patch, RefusesToChangeAType) {
  Graph graph = parse_graph(kDiamond);
  Patch patch(graph);
  Value* other = patch.constant(Tensor::zeros(DType::kFloat32, {1, 3}));
  EXPECT_THROW(patch.replace(graph.outputs()[0], other), Error);
  EXPECT_THROW(patch.redirect({nullptr, 0}, other), Error);
}

TEST(Patch, RandomRewiringKeepsTheUseListsRight) {
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    Graph graph = parse_graph(kDiamond);
    for (int step = 0; step < 40; ++step) {
      std::vector<Value*> values = graph.inputs();
      for (const Node* node : graph.sorted_nodes()) {
        values.push_back(node->output());
      }
      const int64_t target = random.integer(0, std::ssize(values) - 1);
      const auto earlier = [&] { return values[random.integer(0, target)]; };
      Patch patch(graph);
      patch.replace(values[target],
                    random.chance(0.2F) ? earlier() : patch.add(op("Add"), {values[target], earlier()}));
      patch.commit();
      ASSERT_NO_THROW(verify(graph)) << to_text(graph);
    }
  }
}

TEST(Patch, ALongChainIsBuiltRunAndRemovedWithoutRecursion) {
  Graph graph;
  Patch patch(graph);
  Value* value = patch.add_input("x", {{DType::kFloat32, Shape{1, 2}}});
  for (int i = 0; i < 100'001; ++i) {
    value = patch.add(op("Neg"), {value});
  }
  patch.add_output("y", value);
  patch.commit();
  EXPECT_EQ(run(graph), (std::vector<float>{1, -2}));
  patch.replace(value, graph.inputs()[0]);
  patch.commit();
  EXPECT_EQ(graph.node_count(), 0U);
}

TEST(Bodies, AreVisitedClonedAndRun) {
  Graph graph = parse_graph(kBranches).clone();
  verify(graph);
  EXPECT_EQ(operators_of(graph), "If Add Neg Relu");
  size_t graphs = 0;
  for_each_graph(graph, [&](Graph& /*part*/) { ++graphs; });
  EXPECT_EQ(graphs, 3U);
  EXPECT_EQ(run(graph, {Tensor::scalar(true)}), (std::vector<float>{0, 4}));
  EXPECT_EQ(run(graph, {Tensor::scalar(false)}), (std::vector<float>{1, 0}));
}

TEST(Bodies, LearnANewInputShape) {
  Graph graph = parse_graph(kBranches);
  Patch patch(graph);
  patch.set_input_fact(graph.inputs()[1], {{DType::kFloat32, Shape{5, 2}}});
  patch.commit();
  for_each_node(graph, [](const Node& node) { EXPECT_EQ(node.output()->type().to_string(), "float32[5, 2]"); });
}

TEST(Bodies, MayHoldANodeThatCannotRunUntilItsBranchIsTaken) {
  const Graph graph = parse_graph(R"(graph(flag: bool[], x: float32[1, 2]) {
    y = If(flag, x) graph(p) { return p } graph(q) { squeezed = Squeeze(q, int64[1] {1})  return squeezed }
    return y
  })");
  verify(graph);
  EXPECT_EQ(run(graph, {Tensor::scalar(true)}), (std::vector<float>{-1, 2}));
  expect_refusal([&] { run(graph, {Tensor::scalar(false)}); }, {"node 'y' (If)", "node 'squeezed' (Squeeze)"});
}

void expect_verifier_failure(const Graph& graph, std::string_view phrase) {
  try {
    verify(graph);
    ADD_FAILURE() << "the verifier missed: " << phrase;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInternal);
    EXPECT_NE(std::string_view(error.what()).find(phrase), std::string_view::npos) << error.what();
  }
}

TEST(Verifier, CatchesAStaleFact) {
  // Each size is compatible with the open one, so only the whole graph shows that they disagree.
  Graph graph = parse_graph(R"(graph(x: float32[2], open: float32[N], z: float32[3]) {
    y = Neg(x)
    return y
  })");
  for (Value* input : {graph.inputs()[1], graph.inputs()[2]}) {
    Patch patch(graph);
    patch.redirect({graph.outputs()[0]->producer(), 0}, input);
    patch.commit();
  }
  expect_verifier_failure(graph, "node 'y' (Neg) gives float32[3], but its output is marked float32[2]");
  graph.infer_all();
  EXPECT_NO_THROW(verify(graph));
}

TEST(Verifier, CatchesACycle) {
  Graph graph = parse_graph(kDiamond);
  Patch patch(graph);
  patch.redirect({value_named(graph, "a")->producer(), 0}, graph.outputs()[0]);
  patch.commit();
  expect_verifier_failure(graph, "cycle");
}

TEST(Patch, RefusesBodiesThatDoNotFitEvenInABranchThatIsNotTaken) {
  const std::string copies = " graph(a) { return a }";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"If(bool[] {1}, p)" + copies, "takes 2 subgraphs, but has 1"},
      {"Neg(p)" + copies, "takes 0 subgraphs, but has 1"},
      {"If(_, p)" + copies + copies, "input 0 is missing"},
      {"If(bool[] {1}, p)" + copies + " graph(a, b) { return a }", "else branch takes 2 inputs, but is given 1"},
      {"If(bool[] {1}, p)" + copies + " graph(a) { return a, a }", "has 2 results, but the node's outputs need 1"},
      {"Loop(int64[] {1}, _, p) graph(i, a) { return a }", "has 1 results, but the node's outputs need 2"},
  };
  for (const auto& test : cases) {
    const std::string untaken = "graph(p) { q = " + test.first + "  return q }";
    const std::string text =
        fmt::format("graph(x: float32[2]) {{ y = If(bool[] {{0}}, x) {}{}  return y }}", untaken, copies);
    expect_refusal([&] { parse_graph(text); }, {test.second, "export the model again"});
  }
}

TEST(Interpreter, ReturnsInputsConstantsAndRepeatedOutputs) {
  const Graph graph = parse_graph("graph(x: int32[]) { y = Add(x, x)  return y, x, int32[] {7}, y }");
  std::vector<int64_t> results;
  for (const Tensor& output : interpret(graph, std::vector{Tensor::scalar(int32_t{2})})) {
    results.push_back(output.to_integers().at(0));
  }
  EXPECT_EQ(results, (std::vector<int64_t>{4, 2, 7, 4}));
}

TEST(Interpreter, RefusesInputsThatDoNotFit) {
  const Graph graph = parse_graph(kDiamond);
  expect_refusal([&] { interpret(graph, std::vector<Tensor>()); }, {"takes 1 inputs"});
  expect_refusal(
      [&] {
        interpret(graph, std::vector{Tensor::zeros(DType::kFloat32, {1, 3})});
      },
      {"'x' must be float32[N, 2], but is float32[1, 3]"});
}

}  // namespace
}  // namespace edgewise
