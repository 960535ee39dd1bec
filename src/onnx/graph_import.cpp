#include "onnx/graph_import.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "ir/patch.hpp"
#include "ir/well_formed.hpp"
#include "onnx/attributes.hpp"
#include "onnx/batched_scan.hpp"
#include "onnx/body_inputs.hpp"
#include "onnx/dependencies.hpp"
#include "onnx/obstacles.hpp"
#include "onnx/opaque_import.hpp"
#include "onnx/opset_fit.hpp"
#include "onnx/value_types.hpp"
#include "onnx/versions.hpp"
#include "ops/control/loop.hpp"
#include "ops/control/scan.hpp"
#include "ops/exchange.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/registry.hpp"

namespace edgewise {
namespace {

/// Ends the import of a node that needs something whose failure has been recorded already.
struct AlreadyReported {};

std::string operator_name(const NodeProto& node) { return qualified_name(node.domain, node.op_type); }

bool is_constant_node(const NodeProto& node) { return is_default_domain(node.domain) && node.op_type == "Constant"; }

const Op* find_reader(const NodeProto& node) { return find_onnx_operator(operator_name(node)); }

void for_each_node_proto(const GraphProto& main_graph, FunctionRef<void(const NodeProto&)> visit) {
  for_each_graph_proto(main_graph, [&](const GraphProto& graph) {
    for (const NodeProto& node : graph.nodes) {
      visit(node);
    }
  });
}

/// What the graphs of one model share.
struct Context {
  int opset;
  TensorLoader& tensors;
  bool keeps_opaque_nodes = false;
  Obstacles obstacles = {};
  std::unordered_map<std::string_view, size_t> nodes_by_name = {};  // so the messages of bodies must outlive it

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
    has_built_ = true;
    const std::vector<Value*>& outputs = patch_.add_node(spec(op, inputs, output_count))->outputs();
    return {outputs.begin(), outputs.end()};
  }

  Operand* constant(Tensor tensor) override { return patch_.constant(std::move(tensor)); }

  bool has_built() const { return has_built_; }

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
  bool has_built_ = false;
};

/// A value of the enclosing graph, under the name by which a subgraph reads it.
struct Capture {
  std::string name;
  Value* value;
};

/// What a subgraph gets from its node.
struct BodyInterface {
  std::vector<Type> inputs;
  std::vector<Capture> captures;
  bool is_loop = false;
};

class GraphImporter {
 public:
  GraphImporter(Context& context, const GraphProto& proto, Graph::Role role)
      : context_(context), graph_(role), patch_(graph_) {
    if (context.keeps_opaque_nodes) declared_ = declared_types(proto);
  }

  /// Nothing, after recording why in the obstacles. It empties the messages as it goes, since those of a long graph
  /// take as much memory as the graph.
  std::optional<Graph> import_main(GraphProto& proto) {
    add_initializers(proto);
    proto.initializers = std::vector<TensorProto>();
    add_inputs(proto);
    for (const NodeProto* node : sort_nodes(proto)) {
      add_node(*node);
      NodeProto& done = proto.nodes[node - proto.nodes.data()];
      done.inputs = std::vector<std::string>();
      done.outputs = std::vector<std::string>();
      const auto is_body = [](const AttributeProto& attribute) { return !attribute.graph.empty(); };
      if (std::ranges::none_of(done.attributes, is_body)) done.attributes = std::vector<AttributeProto>();
    }
    return finish(proto);
  }

  std::optional<Graph> import_body(const GraphProto& proto, const BodyInterface& body) {
    add_initializers(proto);
    add_body_inputs(proto, body);
    for (const NodeProto* node : sort_nodes(proto)) {
      add_node(*node);
    }
    return finish(proto);
  }

 private:
  std::optional<Graph> finish(const GraphProto& proto) {
    for (const ValueInfoProto& output : proto.outputs) {
      add_output(output.name);
    }
    if (!is_whole_) return std::nullopt;
    bindings_.clear();
    patch_.commit();
    return std::move(graph_);
  }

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
    // Some exporters write a shared weight once for each of its readers.
    const auto earlier = bindings_.find(proto.name);
    const bool is_repeat = earlier != bindings_.end() && earlier->second.value != nullptr && binding.value != nullptr &&
                           *earlier->second.value->constant() == *binding.value->constant();
    if (!is_repeat) bind(proto.name, std::move(binding));
  }

  void add_initializers(const GraphProto& proto) {
    for (const TensorProto& dense : proto.initializers) {
      add_initializer(dense, [&] { return context_.tensors.load(dense); });
    }
    for (const SparseTensorProto& sparse : proto.sparse_initializers) {
      add_initializer(sparse.values, [&] { return context_.tensors.load(sparse); });
    }
  }

  std::vector<const ValueInfoProto*> inputs_without_initializer(const GraphProto& proto) const {
    std::vector<const ValueInfoProto*> inputs;
    for (const ValueInfoProto& input : proto.inputs) {
      if (!bindings_.contains(input.name)) inputs.push_back(&input);
    }
    return inputs;
  }

  void add_inputs(const GraphProto& proto) {
    InputTypes types(proto.inputs);
    for (const ValueInfoProto* input : inputs_without_initializer(proto)) {
      if (input->name.empty()) fail("an input has no name");
      Value* value = nullptr;
      attempt([&] { value = patch_.add_input(input->name, {types.read(*input)}); },
              [&](const std::string& reason) {
                context_.obstacles.add(fmt::format("the input '{}': {}", input->name, reason));
              });
      bind(input->name, {value});
    }
  }

  /// A loop's body may declare its trip number and its condition as lists of one, and then gets them so.
  static bool is_list(const ValueInfoProto& input) { return input.type.shape && input.type.shape->size() == 1; }

  void add_body_inputs(const GraphProto& proto, const BodyInterface& body) {
    std::vector<const ValueInfoProto*> inputs = inputs_without_initializer(proto);
    const size_t given = body.inputs.size() + (body.is_loop ? 1 : 0);
    if (inputs.size() != given) fail("its subgraph takes {} inputs, but is given {}", inputs.size(), given);
    if (body.is_loop) {
      bind(inputs[1]->name, {patch_.constant(Tensor::scalar(true).reshaped(Extents(is_list(*inputs[1]) ? 1 : 0, 1)))});
      inputs.erase(inputs.begin() + 1);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      Value* value = patch_.add_input(inputs[i]->name, {body.inputs[i]});
      if (body.is_loop && i == 0 && is_list(*inputs[i])) {
        value = patch_.add(ops::Unsqueeze{}, {value, patch_.constant(Tensor::list<int64_t>({0}))});
      }
      bind(inputs[i]->name, {value});
    }
    for (const Capture& capture : body.captures) {
      add_capture(capture);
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

  int opset_of(const NodeProto& node) const { return node.opset.value_or(context_.opset); }

  std::vector<Value*> build_node(const NodeProto& node, const Provenance& sources) {
    if (is_constant_node(node)) return {patch_.constant(import_constant_node(node, context_.tensors))};
    const Op* op = find_reader(node);
    if (op == nullptr && !context_.keeps_opaque_nodes) throw AlreadyReported{};
    if (op == nullptr) return build_opaque(node, sources);
    if (op->is<ops::Scan>() && opset_of(node) < 9) {
      return build_node(unbatch_scan(node, context_.source_of(node)), sources);
    }
    SourcedBuilder builder(patch_, sources);
    const auto lacks_type = [&](const std::string& name) { return !name.empty() && is_untyped(look_up(name)); };
    if (context_.keeps_opaque_nodes && op->traits().bodies == 0 &&
        std::any_of(node.inputs.begin(), node.inputs.end(), lacks_type)) {
      const Node* plain = try_without_types(*op, node, builder);
      return plain != nullptr ? plain->outputs() : build_opaque(node, sources);
    }
    if (op->traits().bodies > 0) return build_with_bodies(*op, node, builder)->outputs();
    return patch_.add_node(read_node(*op, node, builder))->outputs();
  }

  NodeSpec read_node(const Op& op, const NodeProto& node, SourcedBuilder& builder) {
    NodeReader reader(builder, opset_of(node));
    fill_reader(reader, node, body_attributes(op.name()));
    const Op configured = op.read(reader);
    if (reader.opset < 6) reader.take("consumed_inputs");  // a hint for running in place, which changes no result
    if (!reader.attributes.empty()) fail("the attribute '{}' is not supported", reader.attributes.front().name);
    return builder.spec(configured, reader.inputs, reader.output_count);
  }

  /// After an opaque node that declares no types. Null unless the node can be read and written back as one node without
  /// them.
  const Node* try_without_types(const Op& op, const NodeProto& node, SourcedBuilder& builder) {
    try {
      const Node* added = patch_.add_node(read_node(op, node, builder));
      const bool is_plain = !builder.has_built() && added->outputs().size() == node.outputs.size() &&
                            write_node(*added, opset_of(node)).needed_opset <= opset_of(node);
      return is_plain ? added : nullptr;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadInput) throw;
      return nullptr;
    }
  }

  std::vector<Value*> build_opaque(const NodeProto& node, const Provenance& sources) {
    const ops::Opaque opaque = import_opaque(node, declared_, opset_of(node));
    NodeSpec spec{opaque, {}, opaque.outputs.size(), {}, sources};
    for (const std::vector<std::string>* names : {&node.inputs, &opaque.captured_names}) {
      for (const std::string& name : *names) {
        spec.inputs.push_back(name.empty() ? nullptr : look_up(name));
      }
    }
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
    // A body has a result for each output, even one without a name.
    while (bodies.empty() && reader.output_count > 0 && node.outputs[reader.output_count - 1].empty()) {
      --reader.output_count;
    }
  }

  static const GraphProto& find_subgraph(const NodeProto& node, std::string_view name) {
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.name == name && !attribute.graph.empty()) return attribute.graph.front();
    }
    fail("the subgraph '{}' is missing", name);
  }

  /// Old operators are read by the ranks of their inputs. So if a carried value turns out not to keep the rank that it
  /// starts with, the body is read again without.
  const Node* build_with_bodies(const Op& op, const NodeProto& node, SourcedBuilder& builder) {
    const NodeSpec own = read_node(op, node, builder);
    BodyInterface body{body_input_types(own), {}, op.is<ops::Loop>()};
    for (const std::string& name : captured_names(node)) {
      body.captures.push_back({name, look_up(name)});
    }
    const Node* added = add_with_bodies(own, node, body);
    bool loses_rank = false;
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      if (!body.inputs[i].shape || added->bodies().front()->inputs()[i]->shape() != nullptr) continue;
      body.inputs[i].shape.reset();
      loses_rank = true;
    }
    return loses_rank ? add_with_bodies(own, node, body) : added;
  }

  const Node* add_with_bodies(const NodeSpec& own, const NodeProto& node, const BodyInterface& body) {
    NodeSpec spec{own.op, own.inputs, own.output_count, {}, own.sources};
    for (const Capture& capture : body.captures) {
      if (capture.value->constant() == nullptr) spec.inputs.push_back(capture.value);
    }
    const std::span<const std::string_view> names = body_attributes(spec.op.name());
    for (const std::string_view name : names) {
      const GraphProto& subgraph = find_subgraph(node, name);
      std::optional<Graph> graph = GraphImporter(context_, subgraph, Graph::Role::kBody).import_body(subgraph, body);
      if (graph) spec.bodies.push_back(std::make_unique<Graph>(std::move(*graph)));
    }
    if (spec.bodies.size() != names.size()) throw AlreadyReported{};
    return patch_.add_node(std::move(spec));
  }

  Context& context_;
  Graph graph_;
  Patch patch_;
  std::unordered_map<std::string, Binding> bindings_;
  std::unordered_map<std::string, Binding> captures_;
  DeclaredTypes declared_;
  bool is_whole_ = true;
};

}  // namespace

ImportedGraph import_graph(GraphProto proto, int opset, TensorLoader& tensors, UnknownOperators unknown) {
  Context context{opset, tensors};
  std::map<std::string, int64_t> operator_counts;
  for_each_node_proto(proto, [&](const NodeProto& node) {
    ++operator_counts[operator_name(node)];
    ++context.nodes_by_name[node.name];
  });
  // Up front, because building skips whatever follows a node that failed.
  for_each_node_proto(proto, [&](const NodeProto& node) {
    if (is_constant_node(node) || find_reader(node) != nullptr) return;
    if (unknown == UnknownOperators::kKeep) {
      context.keeps_opaque_nodes = true;
    } else {
      context.obstacles.add_unsupported(operator_name(node), context.source_of(node));
    }
  });
  std::optional<Graph> graph = GraphImporter(context, proto, Graph::Role::kMain).import_main(proto);
  context.obstacles.report();
  if (!graph) fail_internal("the import failed without saying why");
  return {std::move(*graph), std::move(operator_counts)};
}

}  // namespace edgewise
