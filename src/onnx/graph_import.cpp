#include "onnx/graph_import.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "ir/patch.hpp"
#include "onnx/attributes.hpp"
#include "onnx/dependencies.hpp"
#include "onnx/obstacles.hpp"
#include "onnx/value_types.hpp"
#include "onnx/versions.hpp"
#include "ops/exchange.hpp"
#include "ops/registry.hpp"

namespace edgewise {
namespace {

/// Ends the import of a node that needs something whose failure has been recorded already.
struct AlreadyReported {};

std::string operator_name(const NodeProto& node) { return qualified_name(node.domain, node.op_type); }

bool is_constant_node(const NodeProto& node) { return is_default_domain(node.domain) && node.op_type == "Constant"; }

const Op* find_reader(const NodeProto& node) { return find_onnx_operator(operator_name(node)); }

void for_each_node_proto(const GraphProto& graph, FunctionRef<void(const NodeProto&)> visit) {
  for (const NodeProto& node : graph.nodes) {
    visit(node);
    for (const AttributeProto& attribute : node.attributes) {
      if (!attribute.graph.empty()) for_each_node_proto(attribute.graph.front(), visit);
    }
  }
}

/// What the graphs of one model share.
struct Context {
  int opset;
  TensorLoader& tensors;
  Obstacles obstacles = {};
  std::unordered_map<std::string_view, size_t> nodes_by_name = {};

  /// What tells the node apart, in the user's words.
  std::string source_of(const NodeProto& node) const {
    if (!node.name.empty() && nodes_by_name.at(node.name) == 1) return node.name;
    for (const std::string& output : node.outputs) {
      if (!output.empty()) return output;
    }
    return node.name;
  }
};

/// Gives the helper nodes that an operator's `read` builds the source of the node being read.
class SourcedBuilder : public Builder {
 public:
  SourcedBuilder(Patch& patch, const Provenance& sources) : patch_(patch), sources_(sources) {}

  std::vector<Operand*> build_all(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) override {
    const std::vector<Value*>& outputs = patch_.add_node(spec(op, inputs, output_count))->outputs();
    return {outputs.begin(), outputs.end()};
  }

  Operand* constant(Tensor tensor) override { return patch_.constant(std::move(tensor)); }

  NodeSpec spec(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) const {
    NodeSpec result{op, {}, output_count, {}, sources_};
    for (Operand* input : inputs) {
      result.inputs.push_back(static_cast<Value*>(input));
    }
    return result;
  }

 private:
  Patch& patch_;
  const Provenance& sources_;
};

/// A value of the enclosing graph, under the name by which a subgraph reads it.
struct Capture {
  std::string name;
  Value* value;
};

class GraphImporter {
 public:
  GraphImporter(Context& context, Graph::Role role) : context_(context), graph_(role), patch_(graph_) {}

  /// Nothing, after recording why in the obstacles.
  std::optional<Graph> run(const GraphProto& proto, std::span<const Capture> captures) {
    add_initializers(proto);
    add_inputs(proto);
    for (const Capture& capture : captures) {
      add_capture(capture);
    }
    for (const NodeProto* node : sort_nodes(proto)) {
      add_node(*node);
    }
    for (const ValueInfoProto& output : proto.outputs) {
      add_output(output.name);
    }
    if (!is_whole_) return std::nullopt;
    patch_.commit();
    return std::move(graph_);
  }

 private:
  /// Without a value, `problem` is for whoever reads the name to report. If that is empty, it has been reported.
  struct Binding {
    Value* value = nullptr;
    std::string problem = {};
  };

  void bind(const std::string& name, Binding binding) {
    if (name.empty()) return;
    if (!bindings_.emplace(name, std::move(binding)).second) fail("'{}' is defined twice", name);
  }

  Value* look_up(const std::string& name) const {
    auto found = bindings_.find(name);
    if (found == bindings_.end()) {
      found = captures_.find(name);
      if (found == captures_.end()) fail("nothing defines '{}'", name);
    }
    const Binding& binding = found->second;
    if (binding.value != nullptr) return binding.value;
    if (binding.problem.empty()) throw AlreadyReported{};
    fail("'{}': {}", name, binding.problem);
  }

  /// Runs one step, and returns whether it worked. If it meets a new obstacle, `record` hears why.
  bool attempt(FunctionRef<void()> step, FunctionRef<void(const std::string& reason)> record) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadInput) throw;
      record(error.what());
    } catch (const AlreadyReported&) {
    }
    is_whole_ = false;
    return false;
  }

  /// A damaged initializer ends the import. One of a type that we lack is an obstacle only to the nodes that read it.
  void add_initializer(const TensorProto& proto, FunctionRef<Tensor()> load) {
    Binding binding;
    try {
      binding.value = patch_.constant(load(), proto.name);
    } catch (const Error& error) {
      if (dtype_with_code(proto.data_type)) throw error.within(fmt::format("the initializer '{}'", proto.name));
      binding.problem = error.what();
    }
    bind(proto.name, std::move(binding));
  }

  void add_initializers(const GraphProto& proto) {
    for (const TensorProto& dense : proto.initializers) {
      add_initializer(dense, [&] { return context_.tensors.load(dense); });
    }
    for (const SparseTensorProto& sparse : proto.sparse_initializers) {
      add_initializer(sparse.values, [&] { return context_.tensors.load(sparse); });
    }
  }

  void add_inputs(const GraphProto& proto) {
    std::vector<const ValueInfoProto*> inputs;
    for (const ValueInfoProto& input : proto.inputs) {
      if (!bindings_.contains(input.name)) inputs.push_back(&input);
    }
    InputTypes types(proto.inputs);
    for (const ValueInfoProto* input : inputs) {
      if (input->name.empty()) fail("an input has no name");
      Value* value = nullptr;
      attempt([&] { value = patch_.add_input(input->name, {types.read(*input)}); },
              [&](const std::string& reason) {
                context_.obstacles.add(fmt::format("the input '{}': {}", input->name, reason));
              });
      bind(input->name, {value});
    }
  }

  /// It may be here for the sake of another body only, and then this one is free to define the name itself.
  void add_capture(const Capture& capture) {
    const Tensor* constant = capture.value->constant();
    captures_[capture.name].value = constant != nullptr ? patch_.constant(*constant, capture.name)
                                                        : patch_.add_input(capture.name, capture.value->fact());
  }

  void add_output(const std::string& name) {
    attempt(
        [&] { patch_.add_output(name, look_up(name)); },
        [&](const std::string& reason) { context_.obstacles.add(fmt::format("the output '{}': {}", name, reason)); });
  }

  void add_node(const NodeProto& node) {
    const std::string source = context_.source_of(node);
    const auto record = [&](std::string reason) {
      // Inference puts the node in front, which the report does by itself.
      if (const Op* op = find_reader(node)) {
        const std::string place = Provenance(source).describe(op->name()) + ": ";
        if (reason.starts_with(place)) reason.erase(0, place.size());
      }
      context_.obstacles.add_failure(operator_name(node), source, reason);
    };
    if (attempt([&] { bind_outputs(node, build_node(node, Provenance(source))); }, record)) return;
    for (const std::string& output : node.outputs) {
      bindings_.try_emplace(output);
    }
  }

  void bind_outputs(const NodeProto& node, const std::vector<Value*>& results) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (i < results.size()) {
        bind(node.outputs[i], {results[i]});
        patch_.rename(results[i], node.outputs[i]);
      } else {
        bind(node.outputs[i], {nullptr, fmt::format("output {} of {} is not supported", i, node.op_type)});
      }
    }
  }

  std::vector<Value*> build_node(const NodeProto& node, const Provenance& sources) {
    if (is_constant_node(node)) return {patch_.constant(import_constant_node(node, context_.tensors))};
    const Op* op = find_reader(node);
    if (op == nullptr) throw AlreadyReported{};

    SourcedBuilder builder(patch_, sources);
    NodeReader reader(builder, context_.opset);
    fill_reader(reader, node, body_attributes(op->name()));
    const Op configured = op->read(reader);
    if (context_.opset < 6) reader.take("consumed_inputs");  // a hint for running in place, which changes no result
    if (!reader.attributes.empty()) fail("the attribute '{}' is not supported", reader.attributes.front().name);

    NodeSpec spec = builder.spec(configured, reader.inputs, reader.output_count);
    add_bodies(spec, node);
    return patch_.add_node(std::move(spec))->outputs();
  }

  void fill_reader(NodeReader& reader, const NodeProto& node, std::span<const std::string_view> bodies) const {
    reader.op_type = node.op_type;
    for (const std::string& input : node.inputs) {
      reader.inputs.push_back(input.empty() ? nullptr : look_up(input));
    }
    for (const AttributeProto& attribute : node.attributes) {
      if (std::find(bodies.begin(), bodies.end(), attribute.name) != bodies.end()) continue;
      reader.attributes.push_back(import_attribute(attribute, context_.tensors));
    }
    reader.output_count = node.outputs.size();
    while (reader.output_count > 0 && node.outputs[reader.output_count - 1].empty()) {
      --reader.output_count;
    }
  }

  static const GraphProto& find_subgraph(const NodeProto& node, std::string_view name) {
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.name == name && !attribute.graph.empty()) return attribute.graph.front();
    }
    fail("the subgraph '{}' is missing", name);
  }

  void add_bodies(NodeSpec& spec, const NodeProto& node) {
    std::vector<Capture> captures;
    for (const std::string& name : captured_names(node)) {
      captures.push_back({name, look_up(name)});
      if (captures.back().value->constant() == nullptr) spec.inputs.push_back(captures.back().value);
    }
    const std::span<const std::string_view> names = body_attributes(spec.op.name());
    for (const std::string_view name : names) {
      std::optional<Graph> body = GraphImporter(context_, Graph::Role::kBody).run(find_subgraph(node, name), captures);
      if (body) spec.bodies.push_back(std::make_unique<Graph>(std::move(*body)));
    }
    if (spec.bodies.size() != names.size()) throw AlreadyReported{};
  }

  Context& context_;
  Graph graph_;
  Patch patch_;
  std::unordered_map<std::string, Binding> bindings_;
  std::unordered_map<std::string, Binding> captures_;
  bool is_whole_ = true;
};

}  // namespace

ImportedGraph import_graph(const GraphProto& proto, int opset, TensorLoader& tensors) {
  Context context{opset, tensors};
  std::map<std::string, int64_t> operator_counts;
  for_each_node_proto(proto, [&](const NodeProto& node) {
    ++operator_counts[operator_name(node)];
    ++context.nodes_by_name[node.name];
  });
  // Up front, because building skips whatever follows a node that failed.
  for_each_node_proto(proto, [&](const NodeProto& node) {
    if (is_constant_node(node) || find_reader(node) != nullptr) return;
    context.obstacles.add_unsupported(operator_name(node), context.source_of(node));
  });
  std::optional<Graph> graph = GraphImporter(context, Graph::Role::kMain).run(proto, {});
  context.obstacles.report();
  if (!graph) fail_internal("the import failed without saying why");
  return {std::move(*graph), std::move(operator_counts)};
}

}  // namespace edgewise
