#include "driver/reduce/excerpt.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/file_draft.hpp"
#include "driver/reduce/proto_walk.hpp"
#include "onnx/attributes.hpp"
#include "onnx/dependencies.hpp"
#include "onnx/model.hpp"
#include "onnx/tensor_loader.hpp"
#include "onnx/value_types.hpp"

namespace edgewise {
namespace {

bool is_constant(const NodeProto& node) {
  return node.op_type == "Constant" && node.outputs.size() == 1 && node.inputs.empty();
}

std::set<std::string> read_by(const std::vector<NodeProto>& nodes) {
  std::set<std::string> names;
  for (const NodeProto& node : nodes) {
    const std::vector<std::string> read = names_read_by(node);
    names.insert(read.begin(), read.end());
  }
  return names;
}

/// Also the domains that nothing uses any more.
void drop_unused_functions(ModelProto& model) {
  std::vector<FunctionProto> unused = std::exchange(model.functions, {});
  std::set<std::pair<std::string, std::string>> called;
  std::set<std::string> domains = {"", "ai.onnx"};
  for (bool has_grown = true; has_grown;) {
    for_each_node_proto(model, [&](NodeProto& node) {
      called.emplace(node.domain, node.op_type);
      domains.insert(node.domain);
    });
    const auto is_unused = [&](const FunctionProto& function) {
      return !called.contains({function.domain, function.name});
    };
    const auto first_used = std::stable_partition(unused.begin(), unused.end(), is_unused);
    has_grown = first_used != unused.end();
    model.functions.insert(model.functions.end(), first_used, unused.end());
    unused.erase(first_used, unused.end());
  }
  std::erase_if(model.opsets, [&](const OpsetProto& opset) { return !domains.contains(opset.domain); });
}

}  // namespace

Excerpts::Excerpts(const std::string& path) : file_(map_file(path)) {
  try {
    whole_ = decode_model(file_.text());
    TensorLoader loader(file_, path);
    for_each_tensor_proto(whole_, [&](TensorProto& tensor) {
      if (!tensor.is_external) return;
      for (const auto& [key, text] : tensor.external_data) {
        if (key == "location") data_files_.insert(std::filesystem::path(path).parent_path() / text);
      }
      tensor = export_tensor(loader.load(tensor), tensor.name);
    });
    for (const NodeProto* node : sort_nodes(*whole_.graph)) {
      if (is_constant(*node)) {
        constants_[node->outputs.front()] = node;
      } else {
        nodes_.push_back(node);
      }
    }
  } catch (const Error& error) {
    throw error.within(path);
  }
  used_ = read_by(whole_.graph->nodes);
  for (const ValueInfoProto& output : whole_.graph->outputs) {
    used_.insert(output.name);
  }
  for (const NodeProto* node : nodes_) {
    const std::vector<std::string> names = captured_names(*node);
    captured_.insert(names.begin(), names.end());
  }
  learn_types(path);
}

void Excerpts::learn_types(const std::string& path) {
  const GraphProto& graph = *whole_.graph;
  for (const std::vector<ValueInfoProto>* declared : {&graph.inputs, &graph.outputs, &graph.value_info}) {
    for (const ValueInfoProto& value : *declared) {
      if (value.type.shape) types_.emplace(value.name, value.type);
    }
  }
  // The fault may be one that stops our own import too. Then the longest start of the model that imports has to do.
  const auto learn_from_first = [&](size_t count) {
    std::vector<Fate> fates(size(), Fate::kCut);
    std::fill_n(fates.begin(), count, Fate::kKept);
    try {
      const Model model = count == size() ? parse_onnx(file_, path, UnknownOperators::kKeep)
                                          : parse_onnx(SharedBytes::copy_of(joined_pieces(encode_model(take(fates)))),
                                                       path, UnknownOperators::kKeep);
      for (const Node* node : model.graph.sorted_nodes()) {
        for (const Value* value : node->outputs()) {
          const TypeProto type = export_type(value->type());
          if (type.shape) types_.emplace(value->name(), type);
          if (value->fact().constant && is_integer(value->dtype())) {
            known_.emplace(value->name(), *value->fact().constant);
          }
        }
      }
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (learn_from_first(size())) return;
  for (size_t good = 0, bad = size(); bad - good > 1;) {
    const size_t middle = (good + bad) / 2;
    (learn_from_first(middle) ? good : bad) = middle;
  }
}

bool Excerpts::has_type(const std::string& value) const { return types_.contains(value); }

ValueInfoProto Excerpts::describe(const std::string& value) const {
  if (has_type(value)) return {value, types_.at(value)};
  const auto declared = std::ranges::find(whole_.graph->outputs, value, &ValueInfoProto::name);
  return declared != whole_.graph->outputs.end() ? *declared : ValueInfoProto{value};
}

bool Excerpts::can_bypass(size_t node) const {
  const NodeProto& proto = *nodes_[node];
  if (proto.inputs.empty() || proto.outputs.size() != 1 || captured_.contains(proto.outputs.front())) return false;
  if (!has_type(proto.inputs.front()) || !has_type(proto.outputs.front())) return false;
  const Type taken = import_declared_type(types_.at(proto.inputs.front()));
  return taken.is_compatible_with(import_declared_type(types_.at(proto.outputs.front())));
}

std::vector<Fate> Excerpts::completed(std::vector<Fate> fates) const {
  std::set<std::string> needed;
  for (size_t index = size(); index-- > 0;) {
    const NodeProto& node = *nodes_[index];
    const auto cannot_be_input = [&](const std::string& name) { return needed.contains(name) && !has_type(name); };
    if (fates[index] == Fate::kCut && std::ranges::any_of(node.outputs, cannot_be_input)) fates[index] = Fate::kKept;
    if (fates[index] != Fate::kKept) continue;
    const std::vector<std::string> read = names_read_by(node);
    needed.insert(read.begin(), read.end());
  }
  return fates;
}

std::vector<NodeProto> Excerpts::kept_nodes(const std::vector<Fate>& fates) const {
  std::vector<NodeProto> nodes;
  std::map<std::string, std::string> detours;
  const auto resolved = [&](const std::string& name) { return detours.contains(name) ? detours.at(name) : name; };
  for (size_t index = 0; index < size(); ++index) {
    const NodeProto& node = *nodes_[index];
    if (fates[index] == Fate::kBypassed) detours[node.outputs.front()] = resolved(node.inputs.front());
    if (fates[index] != Fate::kKept) continue;
    for (std::string& input : nodes.emplace_back(node).inputs) {
      input = resolved(input);
    }
  }
  return nodes;
}

void Excerpts::add_sources(const std::vector<NodeProto>& nodes, GraphProto& graph) const {
  std::set<std::string> wanted = read_by(nodes);
  for (const NodeProto& node : nodes) {
    for (const std::string& output : node.outputs) {
      wanted.erase(output);
    }
  }
  const GraphProto& whole = *whole_.graph;
  // Old files list their weights among the inputs too.
  for (const ValueInfoProto& input : whole.inputs) {
    if (wanted.contains(input.name)) graph.inputs.push_back(input);
  }
  for (const TensorProto& tensor : whole.initializers) {
    if (wanted.erase(tensor.name) > 0) graph.initializers.push_back(tensor);
  }
  for (const SparseTensorProto& tensor : whole.sparse_initializers) {
    if (wanted.erase(tensor.values.name) > 0) graph.sparse_initializers.push_back(tensor);
  }
  for (const ValueInfoProto& input : whole.inputs) {
    wanted.erase(input.name);
  }
  for (const std::string& name : wanted) {
    if (constants_.contains(name)) {
      graph.nodes.push_back(*constants_.at(name));
    } else if (known_.contains(name)) {
      graph.initializers.push_back(export_tensor(known_.at(name), name));
      constexpr int64_t kFirstWithPlainInitializers = 4;
      if (whole_.ir_version < kFirstWithPlainInitializers) graph.inputs.push_back(describe(name));
    } else if (has_type(name)) {  // else the file never defined it, which may be the very fault
      graph.inputs.push_back(describe(name));
    }
  }
}

void Excerpts::add_outputs(const std::vector<NodeProto>& nodes, GraphProto& graph) const {
  const std::set<std::string> read = read_by(nodes);
  std::set<std::string> made;
  for (const NodeProto& node : nodes) {
    made.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const ValueInfoProto& output : whole_.graph->outputs) {
    if (made.erase(output.name) > 0) graph.outputs.push_back(output);
  }
  for (const NodeProto& node : nodes) {
    for (const std::string& name : node.outputs) {
      if (made.contains(name) && used_.contains(name) && !read.contains(name)) graph.outputs.push_back(describe(name));
    }
  }
  for (const ValueInfoProto& value : whole_.graph->value_info) {
    if (made.contains(value.name) && read.contains(value.name)) graph.value_info.push_back(value);
  }
}

ModelProto Excerpts::take(const std::vector<Fate>& fates) const {
  const std::vector<NodeProto> nodes = kept_nodes(fates);
  GraphProto graph{.name = whole_.graph->name, .doc = whole_.graph->doc};
  add_sources(nodes, graph);
  graph.nodes.insert(graph.nodes.end(), nodes.begin(), nodes.end());
  add_outputs(nodes, graph);
  ModelProto model = whole_;
  model.graph = std::move(graph);
  drop_unused_functions(model);
  return model;
}

}  // namespace edgewise
