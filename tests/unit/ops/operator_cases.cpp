#include "ops/operator_cases.hpp"

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "ops/evaluation.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/registry.hpp"
#include "ops/relayout.hpp"
#include "support/tensors.hpp"
#include "tensor/movement.hpp"

namespace edgewise::testing {
namespace {

Graph parse_call(const std::string& inputs, const std::string& call, size_t output_count) {
  std::vector<std::string> outputs;
  for (size_t i = 0; i < output_count; ++i) {
    outputs.push_back(fmt::format("y{}", i));
  }
  return parse_graph(fmt::format("graph({0}) {{ {1} = {2}\n return {1} }}", inputs, join(outputs), call));
}

void expect_same(const Tensor& actual, const Tensor& expected) {
  if (identical(actual, expected)) return;
  EXPECT_TRUE(is_float(expected.dtype()) ? close(actual, expected, 1e-6) : identical(actual, expected));
}

/// Runs each node as it is built.
class EagerBuilder : public Builder {
 public:
  Operand* add(Fact fact, Datum datum) { return &values_.emplace_back(std::move(fact), std::move(datum)); }
  Operand* constant(Tensor tensor) override { return add(Fact::of(tensor), tensor); }

  std::vector<Operand*> build_all(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) override {
    ++node_count;
    std::vector<const Fact*> facts;
    for (const Operand* input : inputs) {
      facts.push_back(input != nullptr ? &input->fact() : nullptr);
    }
    const std::vector<Fact> inferred = infer_outputs(op, facts, output_count);
    std::vector<Operand*> results;
    for (const Datum& result : evaluate(op, data_of(inputs), output_count)) {
      results.push_back(add(inferred[results.size()], result));
    }
    return results;
  }

  static std::vector<Datum> data_of(const std::vector<Operand*>& operands) {
    std::vector<Datum> data;
    for (const Operand* operand : operands) {
      data.push_back(operand != nullptr ? static_cast<const Computed*>(operand)->datum : Datum());
    }
    return data;
  }

  size_t node_count = 0;

 private:
  struct Computed : Operand {
    Computed(Fact known, Datum content) : datum(std::move(content)) { fact_ = std::move(known); }
    Datum datum;
  };

  std::deque<Computed> values_;
};

std::string describe(const Fact& fact) {
  std::string text = fact.type.to_string();
  if (fact.type.shape) {
    std::vector<std::string> sizes;
    for (const Dim& size : *fact.type.shape) {
      sizes.push_back(size.has_unknown() ? "?" : size.to_string());
    }
    text = fmt::format("{}[{}]", name_of(fact.type.dtype), join(sizes));
  }
  const std::optional<Shape> elements = fact.dims();
  if (!elements) return text;
  const std::string list = format_shape(*elements);
  return fmt::format("{} {{{}}}", text, list.substr(1, list.size() - 2));
}

std::string describe(const FieldValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* number = std::get_if<float>(&value)) return fmt::format("{:.2f}", *number);
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* tensor = std::get_if<Tensor>(&value)) return tensor->type().to_string();
  return fmt::format("[{}]", join(as_integers(value, "of the test")));
}

std::string describe(const NodeWriter& node) {
  if (node.needed_opset == NodeWriter::kNoOpset) return "needs no opset";
  if (node.needed_opset > node.opset) return fmt::format("needs {}", node.needed_opset);
  std::vector<std::string> inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.constant(i) != nullptr) {
      inputs.push_back(describe(node.constant(i)->to_integers()));
    } else {
      inputs.push_back(node.has(i) ? static_cast<const Value*>(node.inputs[i].operand)->name() : "_");
    }
  }
  while (inputs.back() == "_") {
    inputs.pop_back();
  }
  std::vector<std::string> parts = {fmt::format("{}({})", node.op_type, join(inputs))};
  for (const Field& attribute : node.attributes) {
    parts.push_back(attribute.name + "=" + describe(attribute.value));
  }
  std::sort(parts.begin() + 1, parts.end());
  return join(parts, " ");
}

/// Constants as they are, and random data for the rest.
std::vector<Datum> random_data(const Node& node) {
  Random random(1);
  std::vector<Datum> data(node.inputs().size());
  for (size_t i = 0; i < data.size(); ++i) {
    const Value* input = node.input(i);
    if (input == nullptr) continue;
    Extents extents;
    for (const Dim& size : *input->shape()) {
      extents.push_back(size.is_static() ? size.value() : 2);
    }
    data[i] = input->constant() != nullptr ? *input->constant() : random_tensor(random, input->dtype(), extents);
  }
  return data;
}

Relayout layout_for(const Node& node, const Permutation& permutation) {
  Relayout layout = {permutation};
  for (const Fact* fact : node.input_facts()) {
    layout.inputs.push_back({fact});
  }
  return layout;
}

}  // namespace

Tensor parse_tensor(const std::string& text) {
  return *parse_graph("graph() { return " + text + " }").outputs()[0]->constant();
}

void expect_values(const std::vector<ValueCase>& cases) {
  for (const ValueCase& test : cases) {
    SCOPED_TRACE(test.call);
    const std::vector<Tensor> results =
        interpret(parse_call("", test.call, test.results.size()), std::vector<Tensor>());
    for (size_t i = 0; i < results.size(); ++i) {
      expect_same(results[i], parse_tensor(test.results[i]));
    }
  }
}

void expect_facts(const std::vector<FactCase>& cases) {
  for (const FactCase& test : cases) {
    const Graph graph = parse_graph(fmt::format("graph({}) {{ {}\n return y }}", test.inputs, test.nodes));
    EXPECT_EQ(describe(graph.outputs()[0]->fact()), test.expected) << test.nodes;
  }
}

void expect_rejections(const std::vector<RejectionCase>& cases) {
  for (const RejectionCase& test : cases) {
    try {
      interpret(parse_call("", test.call, test.outputs), std::vector<Tensor>());
      ADD_FAILURE() << test.call << " was accepted";
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kBadInput) << test.call;
      EXPECT_NE(std::string(error.what()).find(test.message), std::string::npos) << test.call << ": " << error.what();
    }
  }
}

void expect_reads(const std::vector<ReadCase>& cases) {
  for (const ReadCase& test : cases) {
    SCOPED_TRACE(fmt::format("{} in opset {}", test.op_type, test.opset));
    EagerBuilder builder;
    NodeReader node(builder, test.opset);
    node.op_type = test.op_type;
    node.attributes = test.attributes;
    node.output_count = test.results.size();
    for (const std::string& input : test.inputs) {
      node.inputs.push_back(builder.constant(parse_tensor(input)));
    }
    const Op op = find_onnx_operator(test.op_type)->read(node);
    EXPECT_TRUE(node.attributes.empty());
    const std::vector<Datum> results = evaluate(op, EagerBuilder::data_of(node.inputs), node.output_count);
    for (size_t i = 0; i < results.size(); ++i) {
      expect_same(results[i].tensor(), parse_tensor(test.results[i]));
    }
  }
}

void expect_writes(const std::vector<WriteCase>& cases) {
  for (const WriteCase& test : cases) {
    const Graph graph = parse_call(test.inputs, test.call, test.outputs);
    const Node& node = *graph.outputs()[0]->producer();
    NodeWriter writer(test.opset);
    writer.output_count = test.outputs;
    for (const Value* input : node.inputs()) {
      writer.inputs.push_back({input});
    }
    node.op().write(writer);
    EXPECT_EQ(describe(writer), test.expected) << test.call << " in opset " << test.opset;
  }
}

void expect_expansions(const std::vector<GraphCase>& cases) {
  for (const GraphCase& test : cases) {
    SCOPED_TRACE(test.inputs + " " + test.call);
    const Graph graph = parse_call(test.inputs, test.call, 1);
    const Node& node = *graph.outputs()[0]->producer();
    const std::vector<Datum> data = random_data(node);
    EagerBuilder builder;
    std::vector<Operand*> inputs;
    for (size_t i = 0; i < data.size(); ++i) {
      inputs.push_back(builder.add(node.input(i)->fact(), data[i]));
    }
    const std::vector<Operand*> results = node.op().expand(builder, inputs);
    ASSERT_EQ(results.size(), 1U);
    EXPECT_EQ(builder.node_count, test.count);
    EXPECT_TRUE(results[0]->type() == node.output()->type());
    expect_same(EagerBuilder::data_of(results)[0].tensor(), evaluate(node.op(), data, 1)[0].tensor());
  }
}

void expect_channels_last(const std::vector<GraphCase>& cases) {
  for (const GraphCase& test : cases) {
    SCOPED_TRACE(test.call);
    const Graph graph = parse_call(test.inputs, test.call, test.count);
    const Node& node = *graph.outputs()[0]->producer();
    std::vector<Datum> data = random_data(node);
    const std::vector<Datum> expected = evaluate(node.op(), data, test.count);

    Relayout layout = layout_for(node, channels_to_last(4));
    const std::optional<Op> moved = node.op().relayout(layout);
    ASSERT_TRUE(moved);
    data.resize(layout.inputs.size());
    for (size_t i = 0; i < data.size(); ++i) {
      if (layout.inputs[i].replacement) data[i] = *layout.inputs[i].replacement;
      if (layout.inputs[i].transposed) data[i] = transposed(data[i].tensor(), layout.permutation);
    }
    const std::vector<Datum> results = evaluate(*moved, data, test.count);
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(identical(results[i].tensor(), transposed(expected[i].tensor(), layout.permutation)));
    }
  }
}

bool can_relayout(const GraphCase& test, const Permutation& permutation) {
  const Graph graph = parse_call(test.inputs, test.call, test.count);
  const Node& node = *graph.outputs()[0]->producer();
  Relayout layout = layout_for(node, permutation);
  return node.op().relayout(layout).has_value();
}

}  // namespace edgewise::testing
