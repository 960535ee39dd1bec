#include <algorithm>
#include <deque>
#include <set>
#include <tuple>
#include <unordered_set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "onnx/attributes.hpp"
#include "onnx/model.hpp"
#include "onnx/opset_fit.hpp"
#include "onnx/value_types.hpp"
#include "onnx/versions.hpp"

namespace edgewise {
namespace {

bool is_boundary(const Node& node) { return node.op().traits().quant_role == QuantRole::kBoundary; }

/// What the graphs of one file share. Names are unique throughout, as a subgraph sees those of the graphs around it.
/// For the same reason all constants can live in the main graph, and each is written once.
class ModelTables {
 public:
  explicit ModelTables(int file_opset) : opset(file_opset) {}

  /// The name of the initializer with this storage. `new_name` names it if there is none yet.
  const std::string& find_or_add_initializer(const Tensor& tensor, FunctionRef<std::string()> new_name) {
    const auto [entry, is_new] = by_storage_.try_emplace({tensor.bytes().data(), tensor.dtype(), tensor.extents()});
    if (is_new) {
      entry->second = new_name();
      initializers.push_back(export_tensor(tensor, entry->second));
    }
    return entry->second;
  }

  const std::string& initializer(const Tensor& tensor, const std::string& wanted) {
    return find_or_add_initializer(tensor, [&] { return value_names.claim(wanted.empty() ? "constant" : wanted); });
  }

  int opset;
  UniqueNames value_names;
  UniqueNames node_names;
  std::unordered_set<std::string_view> layer_names;  // those of the nodes that are no Q/DQ
  std::vector<TensorProto> initializers;
  std::map<std::string, int64_t> operator_counts;
  std::set<std::string> domains;   // other than ONNX's own
  std::deque<NodeWriter> writers;  // they keep the addresses of their tensors from being used again

 private:
  std::map<std::tuple<const std::byte*, DType, Extents>, std::string> by_storage_;
};

class GraphExporter {
 public:
  GraphExporter(const Graph& graph, ModelTables& tables)
      : graph_(graph), tables_(tables), names_(graph.value_id_limit()) {}

  GraphProto export_main(const ModelInfo& info) {
    std::map<std::string_view, const Value*> ports;
    for (const Value* input : graph_.inputs()) {
      if (!ports.emplace(input->name(), input).second) fail("two inputs are named '{}'", input->name());
      names_[input->id()] = tables_.value_names.claim(input->name());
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
      tables_.value_names.reserve(name);
      if (is_new) name_output(*value, name);
      proto_.outputs.push_back({name, export_type(value->type(), declared[name])});
    }
    return finish(info.graph_name.empty() ? "main" : info.graph_name);
  }

  /// `captures` are the names, outside, of the body's inputs.
  GraphProto export_body(std::span<const std::string> captures, std::string name) {
    for (size_t i = 0; i < captures.size(); ++i) {
      names_[graph_.inputs()[i]->id()] = captures[i];
    }
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      const std::string& wanted = graph_.output_name(i);
      proto_.outputs.push_back(
          {tables_.value_names.claim(wanted.empty() ? "output" : wanted), export_type(graph_.outputs()[i]->type())});
      name_output(*graph_.outputs()[i], proto_.outputs.back().name);
    }
    return finish(std::move(name));
  }

 private:
  /// The value takes the output's name if it is free to. Otherwise an Identity has to give it a second one.
  void name_output(const Value& value, const std::string& name) {
    std::string& own = names_[value.id()];
    if (own.empty() && value.producer() != nullptr) own = name;
    if (own.empty() && graph_.role() == Graph::Role::kMain) {
      own = tables_.find_or_add_initializer(*value.constant(), [&] { return name; });
    }
    if (own != name) aliases_.emplace_back(&value, name);
  }

  const std::string& name_of_value(const Value& value) {
    std::string& name = names_[value.id()];
    if (name.empty()) name = tables_.initializer(*value.constant(), value.name());
    return name;
  }

  /// Backwards, so as to leave out a node whose result only became an attribute of a later one.
  std::vector<std::pair<const Node*, const NodeWriter*>> write_needed_nodes() {
    std::vector<bool> is_read(graph_.value_id_limit(), false);
    for (const Value* output : graph_.outputs()) {
      is_read[output->id()] = true;
    }
    std::vector<Node*> nodes = graph_.sorted_nodes();
    std::reverse(nodes.begin(), nodes.end());
    std::vector<std::pair<const Node*, const NodeWriter*>> written;
    for (const Node* node : nodes) {
      const std::vector<Value*>& outputs = node->outputs();
      if (std::none_of(outputs.begin(), outputs.end(), [&](const Value* output) { return is_read[output->id()]; })) {
        continue;
      }
      const NodeWriter& writer = tables_.writers.emplace_back(write_node(*node, tables_.opset));
      for (const NodeWriter::Input& input : writer.inputs) {
        if (!input.constant && input.operand != nullptr) is_read[static_cast<const Value*>(input.operand)->id()] = true;
      }
      written.emplace_back(node, &writer);
    }
    std::reverse(written.begin(), written.end());
    return written;
  }

  std::vector<std::string> name_inputs(const NodeWriter& writer, const std::string& node_name) {
    std::vector<std::string> names;
    for (const NodeWriter::Input& input : writer.inputs) {
      if (input.constant) {
        names.push_back(tables_.initializer(*input.constant, fmt::format("{}_input{}", node_name, names.size())));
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
      if (name.empty()) {
        name =
            tables_.value_names.claim(value.name().empty() ? fmt::format("{}_output{}", node_name, i) : value.name());
      }
      names.push_back(name);
    }
    return names;
  }

  /// Opens the bodies again: their inputs leave the node, and are read from outside by name.
  void add_bodies(const Node& node, NodeProto& proto) {
    if (node.bodies().empty()) return;
    const std::span<const std::string_view> attributes = body_attributes(node.op().name());
    if (attributes.size() != node.bodies().size()) fail_internal("{} has no place for its bodies", node.describe());
    const size_t own_inputs = proto.inputs.size() - node.bodies().front()->inputs().size();
    for (size_t i = 0; i < attributes.size(); ++i) {
      AttributeProto attribute{std::string(attributes[i]), AttributeProto::Kind::kGraph};
      GraphExporter exporter(*node.bodies()[i], tables_);
      attribute.graph.push_back(exporter.export_body(std::span(proto.inputs).subspan(own_inputs), attribute.name));
      proto.attributes.push_back(std::move(attribute));
    }
    proto.inputs.resize(own_inputs);
  }

  NodeProto& start_node(const std::string& domain, const std::string& op_type, std::string_view name) {
    ++tables_.operator_counts[qualified_name(domain, op_type)];
    if (!is_default_domain(domain)) tables_.domains.insert(domain);
    proto_.nodes.push_back({tables_.node_names.claim(std::string(name)), op_type, domain});
    return proto_.nodes.back();
  }

  void add_node(const Node& node, const NodeWriter& writer) {
    std::string name(node.sources().name_or(writer.op_type));
    // The Q/DQ nodes that were put around a layer come from it too, but its name is its own.
    if (is_boundary(node) && tables_.layer_names.contains(name)) name += "_" + writer.op_type;
    NodeProto& proto = start_node(writer.domain, writer.op_type, name);
    proto.inputs = name_inputs(writer, proto.name);
    proto.outputs = name_results(node, writer.output_count, proto.name);
    for (const Field& field : writer.attributes) {
      proto.attributes.push_back(export_attribute(field));
    }
    add_bodies(node, proto);
  }

  GraphProto finish(std::string name) {
    for (const auto& [node, writer] : write_needed_nodes()) {
      add_node(*node, *writer);
    }
    for (const auto& [value, alias] : aliases_) {
      NodeProto& identity = start_node("", "Identity", alias);
      identity.inputs = {name_of_value(*value)};
      identity.outputs = {alias};
    }
    proto_.name = std::move(name);
    return std::move(proto_);
  }

  const Graph& graph_;
  ModelTables& tables_;
  std::vector<std::string> names_;  // by value id
  std::vector<std::pair<const Value*, std::string>> aliases_;
  GraphProto proto_;
};

void check_port_names(const Graph& graph) {
  for (const std::vector<Port>& ports : {graph.input_ports(), graph.output_ports()}) {
    for (const Port& port : ports) {
      if (port.name.empty()) fail("ONNX needs a name for every input and output");
    }
  }
}

int64_t needed_ir_version(const FittedGraph& fitted) {
  int64_t version = ir_version_for(fitted.opset);
  const auto admit = [&](const std::vector<Value*>& values) {
    for (const Value* value : values) {
      if (value != nullptr) version = std::max(version, ir_version_for(value->dtype()));
    }
  };
  admit(fitted.graph.inputs());
  admit(fitted.graph.outputs());
  for_each_node(fitted.graph, [&](const Node& node) {
    admit(node.inputs());
    admit(node.outputs());
  });
  return version;
}

std::vector<OpsetProto> export_opsets(const ModelInfo& info, const ModelTables& tables) {
  std::vector<OpsetProto> opsets = {{"", tables.opset}};
  for (const std::string& domain : tables.domains) {
    const auto imported = info.domain_versions.find(domain);
    opsets.push_back({domain, imported != info.domain_versions.end() ? imported->second : 1});
  }
  return opsets;
}

ModelProto export_info(const ModelInfo& info) {
  ModelProto proto;
  proto.producer = info.producer.empty() ? "edgewise" : info.producer;
  proto.producer_version = info.producer_version;
  proto.domain = info.domain;
  proto.model_version = info.model_version;
  proto.doc = info.doc;
  proto.metadata_props = info.metadata_props;
  return proto;
}

}  // namespace

ExportedModel export_onnx(const Model& model, std::optional<int> opset) {
  if (opset && (*opset < kOldestWrittenOpset || *opset > kNewestOpset)) {
    fail_usage("cannot write opset {}; choose one from {} to {}", *opset, kOldestWrittenOpset, kNewestOpset);
  }
  check_port_names(model.graph);
  const int wanted = opset.value_or(std::clamp(model.info.opset, kOldestWrittenOpset, kNewestOpset));
  const FittedGraph fitted = fit_to_opset(model.graph, wanted, !opset);

  ModelTables tables(fitted.opset);
  for_each_node(fitted.graph, [&](const Node& node) {
    if (!is_boundary(node)) tables.layer_names.insert(node.sources().name_or(""));
  });
  ModelProto proto = export_info(model.info);
  proto.ir_version = needed_ir_version(fitted);
  proto.graph = GraphExporter(fitted.graph, tables).export_main(model.info);
  proto.graph->doc = model.info.graph_doc;
  proto.graph->initializers = std::move(tables.initializers);
  proto.opsets = export_opsets(model.info, tables);
  return {encode_model(proto), fitted.opset, std::move(tables.operator_counts)};
}

SavedModel save_onnx(const Model& model, const std::string& path, std::optional<int> opset) {
  ExportedModel exported = export_onnx(model, opset);
  write_file(path, exported.bytes);
  return {std::ssize(exported.bytes), exported.opset, std::move(exported.operator_counts)};
}

}  // namespace edgewise
