#include "onnx/graph_export.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "onnx/attributes.hpp"
#include "onnx/export_names.hpp"
#include "onnx/opset_fit.hpp"
#include "onnx/value_types.hpp"
#include "onnx/versions.hpp"
#include "ops/control/captures.hpp"
#include "ops/control/loop.hpp"
#include "ops/control/opaque.hpp"

namespace edgewise {
namespace {

/// What the graphs of one file share.
struct Context {
  int opset;
  ExportNames names;
  bool spells_defaults;
  std::map<std::string, int64_t> operator_counts = {};
  std::set<std::string> domains = {};
};

void forget_unused_captures(const Node& node, NodeWriter& writer) {
  if (node.bodies().empty()) return;
  for (size_t from_end = 1; from_end <= ops::capture_count(node.op(), node.inputs().size()); ++from_end) {
    const auto reads_it = [&](const std::unique_ptr<Graph>& body) {
      return !body->inputs().at(body->inputs().size() - from_end)->uses().empty();
    };
    if (std::none_of(node.bodies().begin(), node.bodies().end(), reads_it)) {
      writer.inputs[writer.inputs.size() - from_end] = {};
    }
  }
}

/// Only attributes that every opset has, with one meaning.
void spell_defaults(const Node& node, NodeWriter& writer) {
  static const std::multimap<std::string_view, std::string_view> kUsualAttributes = {
      {"Conv", "group"},      {"ConvTranspose", "group"}, {"Flatten", "axis"},      {"Gemm", "alpha"},
      {"Gemm", "beta"},       {"Gemm", "transB"},         {"HardSigmoid", "alpha"}, {"HardSigmoid", "beta"},
      {"LeakyRelu", "alpha"}, {"ReduceMean", "keepdims"}, {"Split", "axis"}};
  const auto [first, last] = kUsualAttributes.equal_range(writer.op_type);
  for (const Field& field : first != last ? node.op().fields() : std::vector<Field>()) {
    const bool is_usual = std::any_of(first, last, [&](const auto& entry) { return entry.second == field.name; });
    if (is_usual && !writer.has_attribute(field.name)) writer.set(field.name, field.value);
  }
}

bool is_true_scalar(const Value& value) {
  return value.constant() != nullptr && *value.constant() == Tensor::scalar(true);
}

class GraphExporter {
 public:
  GraphExporter(const Graph& graph, Context& context, const GraphExporter* outer = nullptr)
      : graph_(graph), context_(context), outer_(outer), names_(graph.value_id_limit()) {}

  GraphProto export_main(const ModelInfo& info) {
    std::map<std::string_view, const Value*> ports;
    for (const Value* input : graph_.inputs()) {
      if (!ports.emplace(input->name(), input).second) fail("two inputs are named '{}'", input->name());
      context_.names.reserve_port(input->name());
      names_[input->id()] = input->name();
      proto_.inputs.push_back({input->name(), export_type(input->type())});
    }
    std::map<std::string_view, Type> declared;
    for (const Port& port : info.declared_outputs) {
      declared.emplace(port.name, port.type);
    }
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      const std::string& name = graph_.output_name(i);
      const Value* value = graph_.outputs()[i];
      const auto [port, is_new] = ports.emplace(name, value);
      if (port->second != value) fail("the output '{}' has the name of another input or output", name);
      context_.names.reserve_port(name);
      if (is_new) name_output(*value, name);
      proto_.outputs.push_back({name, export_type(value->type(), declared[name])});
    }
    return finish(info.graph_name.empty() ? "main" : info.graph_name);
  }

  /// `captures` are the names, outside, of the body's last inputs.
  GraphProto export_body(const Node& owner, std::span<const std::string> captures, std::string name) {
    const size_t own_inputs = graph_.inputs().size() - captures.size();
    for (size_t i = 0; i < graph_.inputs().size(); ++i) {
      const Value& input = *graph_.inputs()[i];
      names_[input.id()] = i < own_inputs ? context_.names.claim_for(input, "input") : captures[i - own_inputs];
      if (i < own_inputs) proto_.inputs.push_back({names_[input.id()], export_type(input.type())});
    }
    std::span<Value* const> results = graph_.outputs();
    if (owner.op().is<ops::Loop>() && add_condition(owner.input(ops::Loop::kCondition))) results = results.subspan(1);
    for (const Value* result : results) {
      add_body_output(*result, graph_.output_name(proto_.outputs.size()));
    }
    return finish(std::move(name));
  }

 private:
  /// ONNX hands a loop's body the condition. Returns whether that also serves as its first result.
  bool add_condition(const Value* initial) {
    const bool is_list = initial != nullptr && initial->shape() != nullptr && !initial->shape()->empty();
    const ValueInfoProto condition{context_.names.claim("condition"),
                                   export_type({DType::kBool, Shape(is_list ? initial->shape()->size() : 0, Dim(1))})};
    proto_.inputs.insert(proto_.inputs.begin() + 1, condition);
    if (!is_true_scalar(*graph_.outputs().front())) return false;
    proto_.outputs.push_back(condition);
    return true;
  }

  void add_body_output(const Value& value, const std::string& wanted) {
    const std::string stem = wanted.empty() ? "output" : wanted;
    const bool is_new = value.producer() != nullptr && names_[value.id()].empty();
    const std::string name = is_new ? context_.names.claim_for(value, stem) : context_.names.claim(stem);
    proto_.outputs.push_back({name, export_type(value.type())});
    if (value.constant() != nullptr && value.constant()->count() <= kSmallTensor) {
      proto_.initializers.push_back(export_tensor(*value.constant(), name));
    } else {
      name_output(value, name);
    }
  }

  /// The value takes the output's name if it is free to. Otherwise an Identity has to give it a second one.
  void name_output(const Value& value, const std::string& name) {
    std::string& own = names_[value.id()];
    if (own.empty() && value.producer() != nullptr) own = name;
    if (own.empty() && graph_.role() == Graph::Role::kMain) {
      own = context_.names.initializer(*value.constant(), [&] { return name; });
    }
    if (own != name) output_aliases_.emplace_back(&value, name);
  }

  /// Large constants live in the main graph, so that each is written once. Small ones may be shapes, which ONNX's
  /// inference sees only in the graph that reads them.
  std::string add_constant(const Tensor& tensor, FunctionRef<std::string()> new_name) {
    if (outer_ == nullptr || tensor.count() > kSmallTensor) return context_.names.initializer(tensor, new_name);
    return proto_.initializers.emplace_back(export_tensor(tensor, new_name())).name;
  }

  const std::string& name_of_value(const Value& value) {
    std::string& name = names_[value.id()];
    if (name.empty()) {
      name = add_constant(*value.constant(), [&] { return context_.names.claim_for(value, "constant"); });
    }
    return name;
  }

  NodeWriter write(const Node& node) const {
    NodeWriter writer = write_node(node, context_.opset);
    forget_unused_captures(node, writer);
    if (context_.spells_defaults) spell_defaults(node, writer);
    return writer;
  }

  /// Found backwards, so as to leave out a node whose result only became an attribute of a later one.
  std::vector<const Node*> needed_nodes() const {
    std::vector<bool> is_read(graph_.value_id_limit(), false);
    for (const Value* output : graph_.outputs()) {
      is_read[output->id()] = true;
    }
    std::vector<Node*> nodes = graph_.sorted_nodes();
    std::reverse(nodes.begin(), nodes.end());
    std::vector<const Node*> needed;
    for (const Node* node : nodes) {
      const std::vector<Value*>& outputs = node->outputs();
      if (std::none_of(outputs.begin(), outputs.end(), [&](const Value* output) { return is_read[output->id()]; })) {
        continue;
      }
      needed.push_back(node);
      const NodeWriter writer = write(*node);
      for (const NodeWriter::Input& input : writer.inputs) {
        if (!input.constant && input.operand != nullptr) is_read[static_cast<const Value*>(input.operand)->id()] = true;
      }
    }
    std::reverse(needed.begin(), needed.end());
    return needed;
  }

  std::string name_constant(const Tensor& tensor, const std::string& wanted) {
    return add_constant(tensor, [&] { return context_.names.claim(wanted); });
  }

  std::vector<std::string> name_inputs(const NodeWriter& writer, const std::string& node_name) {
    std::vector<std::string> names;
    for (const NodeWriter::Input& input : writer.inputs) {
      if (input.constant) {
        names.push_back(name_constant(*input.constant, fmt::format("{}_input{}", node_name, names.size())));
      } else {
        names.push_back(input.operand != nullptr ? name_of_value(*static_cast<const Value*>(input.operand)) : "");
      }
    }
    while (!names.empty() && names.back().empty()) {
      names.pop_back();
    }
    return names;
  }

  std::vector<std::string> name_results(const Node& node, size_t count, const std::string& node_name) {
    std::vector<std::string> names;
    for (size_t i = 0; i < count; ++i) {
      const Value& value = *node.outputs().at(i);
      std::string& name = names_[value.id()];
      if (name.empty()) name = context_.names.claim_for(value, fmt::format("{}_output{}", node_name, i));
      names.push_back(name);
    }
    return names;
  }

  /// Opens the bodies again: what they capture leaves the node, and is read from outside by name.
  void add_bodies(const Node& node, NodeProto& proto) {
    const std::span<const std::string_view> attributes = body_attributes(node.op().name());
    if (attributes.size() != node.bodies().size()) fail_internal("{} has no place for its bodies", node.describe());
    const size_t own_inputs = ops::own_input_count(node.op());
    proto.inputs.resize(std::max(own_inputs, node.inputs().size()));
    for (size_t i = 0; i < attributes.size(); ++i) {
      AttributeProto attribute{std::string(attributes[i]), AttributeProto::Kind::kGraph};
      GraphExporter exporter(*node.bodies()[i], context_, this);
      attribute.graph.push_back(
          exporter.export_body(node, std::span(proto.inputs).subspan(own_inputs), attribute.name));
      proto.attributes.push_back(std::move(attribute));
    }
    proto.inputs.resize(own_inputs);
    const auto* loop = node.as<ops::Loop>();
    if (loop != nullptr && loop->carried == 0 && context_.opset < 11) carry_a_placeholder(proto);
  }

  /// Before opset 11, a Loop must carry something.
  void carry_a_placeholder(NodeProto& loop) {
    const Tensor zero = Tensor::scalar(0.0F);
    const ValueInfoProto inside{context_.names.claim("placeholder"), export_type(zero.type())};
    GraphProto& body = loop.attributes.back().graph.front();
    body.inputs.push_back(inside);
    body.outputs.insert(body.outputs.begin() + 1, inside);
    loop.inputs.push_back(name_constant(zero, "placeholder"));
    loop.outputs.insert(loop.outputs.begin(), context_.names.claim("placeholder"));
  }

  void restore_opaque(const Node& node, const ops::Opaque& opaque, NodeProto& proto) {
    for (size_t i = 0; i < opaque.captured_names.size(); ++i) {
      add_alias(*node.input(opaque.own_inputs + i), opaque.captured_names[i]);
    }
    proto.inputs.resize(opaque.own_inputs);
    for (size_t i = 0; i < opaque.outputs.size(); ++i) {
      const Value& output = *node.output(i);
      if (!opaque.outputs[i]) proto.outputs[i].clear();
      if (output.dtype() != DType::kUnknown && !output.is_output()) {
        proto_.value_info.push_back({proto.outputs[i], export_type(output.type())});
      }
    }
    proto.other_fields = {opaque.encoded_fields};
    context_.domains.insert(opaque.inner_domains.begin(), opaque.inner_domains.end());
  }

  bool sees_alias(const std::string& name) const {
    return aliases_.contains(name) || (outer_ != nullptr && outer_->sees_alias(name));
  }

  void add_alias(const Value& value, const std::string& alias) {
    if (name_of_value(value) == alias || sees_alias(alias)) return;
    aliases_.insert(alias);
    append({context_.names.claim_for_node(alias), "Identity", "", {name_of_value(value)}, {alias}});
  }

  void append(NodeProto node) {
    ++context_.operator_counts[qualified_name(node.domain, node.op_type)];
    if (!is_default_domain(node.domain)) context_.domains.insert(node.domain);
    proto_.nodes.push_back(std::move(node));
  }

  void add_node(const Node& node, const NodeWriter& writer) {
    NodeProto proto{context_.names.claim_for_node(node, writer.op_type), writer.op_type, writer.domain};
    proto.inputs = name_inputs(writer, proto.name);
    proto.outputs = name_results(node, writer.output_count, proto.name);
    for (const Field& field : writer.attributes) {
      const bool is_type = node.op().name() == "Optional" && field.name == "type";
      proto.attributes.push_back(is_type ? export_content_type(field.name, node.output()->type())
                                         : export_attribute(field));
    }
    if (!node.bodies().empty()) add_bodies(node, proto);
    if (const auto* opaque = node.as<ops::Opaque>()) restore_opaque(node, *opaque, proto);
    append(std::move(proto));
  }

  GraphProto finish(std::string name) {
    const std::vector<const Node*> nodes = needed_nodes();
    proto_.nodes.reserve(nodes.size() + output_aliases_.size());
    for (const Node* node : nodes) {
      add_node(*node, write(*node));
    }
    for (const auto& [value, alias] : output_aliases_) {
      add_alias(*value, alias);
    }
    proto_.name = std::move(name);
    return std::move(proto_);
  }

  const Graph& graph_;
  Context& context_;
  const GraphExporter* outer_;
  std::vector<std::string> names_;  // by value id
  std::vector<std::pair<const Value*, std::string>> output_aliases_;
  std::unordered_set<std::string> aliases_;  // those that have been written
  GraphProto proto_;
};

}  // namespace

ExportedGraph export_graph(const Graph& graph, const ModelInfo& info, int opset) {
  Context context{opset, ExportNames(graph), info.spells_defaults};
  GraphProto proto = GraphExporter(graph, context).export_main(info);
  proto.doc = info.graph_doc;
  proto.initializers = context.names.take_initializers();
  return {std::move(proto), std::move(context.operator_counts), std::move(context.domains)};
}

}  // namespace edgewise
