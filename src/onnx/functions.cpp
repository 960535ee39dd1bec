#include "onnx/functions.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ir/unique_names.hpp"
#include "onnx/dependencies.hpp"
#include "onnx/versions.hpp"
#include "ops/registry.hpp"

namespace edgewise {
namespace {

/// Of calls and subgraphs together.
constexpr size_t kMostDepth = 64;

/// A few functions that each call the next twice would otherwise fill any memory.
constexpr int64_t kMostInlinedNodes = 1'000'000;
constexpr int64_t kMostInlinedBytes = 500'000'000;

std::string name_or_output(const NodeProto& node) {
  if (!node.name.empty()) return node.name;
  const auto named =
      std::find_if(node.outputs.begin(), node.outputs.end(), [](const auto& name) { return !name.empty(); });
  return named != node.outputs.end() ? *named : node.op_type;
}

const AttributeProto* find_attribute(const std::vector<AttributeProto>& attributes, const std::string& name) {
  const auto found = std::find_if(attributes.begin(), attributes.end(),
                                  [&](const AttributeProto& attribute) { return attribute.name == name; });
  return found != attributes.end() ? &*found : nullptr;
}

template <class Item>
int64_t bytes_of(const std::vector<Item>& items) {
  return std::ssize(items) * static_cast<int64_t>(sizeof(Item));
}

int64_t bytes_of(const std::vector<std::string>& texts) {
  int64_t bytes = bytes_of<std::string>(texts);
  for (const std::string& text : texts) {
    bytes += std::ssize(text);
  }
  return bytes;
}

/// Roughly what a copy takes, without the nodes of its subgraphs. The data of tensors is shared.
int64_t bytes_of(const NodeProto& node) {
  int64_t bytes = std::ssize(node.name) + std::ssize(node.op_type) + bytes_of(node.inputs) + bytes_of(node.outputs);
  for (const AttributeProto& attribute : node.attributes) {
    bytes += std::ssize(attribute.s) + bytes_of(attribute.floats) + bytes_of(attribute.ints);
    bytes += bytes_of(attribute.strings) + bytes_of(attribute.tensor);
    for (const GraphProto& graph : attribute.graph) {
      bytes += bytes_of(graph.initializers) + bytes_of(graph.inputs) + bytes_of(graph.outputs);
      bytes += bytes_of(graph.value_info);
    }
  }
  return bytes + bytes_of(node.attributes);
}

/// One call while its function is copied. Its node is in the names of the model, and calls nothing any more.
struct Call {
  const NodeProto& node;
  const FunctionProto& function;
  std::string prefix;
  std::optional<int> opset;
};

/// What the names of a function, or of a subgraph within it, become in the model.
struct Scope {
  const Call* call = nullptr;  // null outside functions, where names stay
  Scope* outer = nullptr;
  std::unordered_map<std::string, std::string> names = {};
};

class Inliner {
 public:
  explicit Inliner(const ModelProto& model) {
    for (const FunctionProto& function : model.functions) {
      if (is_default_domain(function.domain) && find_onnx_operator(function.name) != nullptr) continue;
      functions_.emplace(Key{qualified_name(function.domain, function.name), function.overload}, &function);
    }
    for_each_graph_proto(*model.graph, [&](const GraphProto& graph) {
      for (const std::string_view name : names_defined_in(graph)) {
        names_.reserve(std::string(name));
      }
    });
  }

  void inline_in(GraphProto& graph, Scope& outer, size_t depth) {
    check_depth(depth);
    Scope scope{outer.call, &outer};
    if (scope.call != nullptr) rename_all_but_nodes(graph, scope);
    for (NodeProto& node : std::exchange(graph.nodes, {})) {
      add_node(std::move(node), scope, graph, depth);
    }
  }

 private:
  using Key = std::pair<std::string, std::string>;  // name, overload

  static void check_depth(size_t depth) {
    if (depth > kMostDepth) fail("functions and subgraphs are nested more than {} deep", kMostDepth);
  }

  void count_node() {
    if (++inlined_nodes_ <= kMostInlinedNodes) return;
    fail("its functions come to more than {} nodes once they are inlined", with_commas(kMostInlinedNodes));
  }

  void count_bytes(int64_t bytes) {
    inlined_bytes_ += bytes;
    if (inlined_bytes_ <= kMostInlinedBytes) return;
    fail("its functions come to more than {} once they are inlined", format_bytes(kMostInlinedBytes));
  }

  /// For a subgraph that is passed as an attribute, and so may be copied often, and ever deeper.
  void count_copy(const AttributeProto& attribute, size_t depth) {
    for (const GraphProto& graph : attribute.graph) {
      check_depth(depth + 1);
      for (const NodeProto& node : graph.nodes) {
        count_node();
        count_bytes(bytes_of(node));
        for (const AttributeProto& inner : node.attributes) {
          count_copy(inner, depth + 1);
        }
      }
    }
  }

  std::string new_name(const Scope& scope, const std::string& name) { return names_.claim(scope.call->prefix + name); }

  void rename(std::string& name, Scope& scope) {
    if (name.empty()) return;
    Scope* owner = &scope;
    while (owner->outer != nullptr && !owner->names.contains(name)) {
      owner = owner->outer;
    }
    const auto [entry, is_new] = owner->names.try_emplace(name);
    if (is_new) entry->second = new_name(scope, name);
    name = entry->second;
  }

  void rename_all_but_nodes(GraphProto& graph, Scope& scope) {
    std::vector<std::string> defined;
    for (const std::string_view name : names_defined_in(graph)) {
      defined.emplace_back(name);
    }
    std::sort(defined.begin(), defined.end());  // so that suffixes do not depend on the order of a hash table
    for (const std::string& name : defined) {
      scope.names[name] = new_name(scope, name);
    }
    for (std::vector<ValueInfoProto>* infos : {&graph.inputs, &graph.outputs, &graph.value_info}) {
      for (ValueInfoProto& info : *infos) {
        rename(info.name, scope);
      }
    }
    for (TensorProto& initializer : graph.initializers) {
      rename(initializer.name, scope);
    }
    for (SparseTensorProto& initializer : graph.sparse_initializers) {
      rename(initializer.values.name, scope);
    }
  }

  /// Nothing for a reference that neither the call nor a default answers, which leaves the attribute unset.
  std::optional<AttributeProto> resolved(AttributeProto attribute, Scope& scope, size_t depth) {
    if (scope.call != nullptr && !attribute.reference.empty()) {
      const AttributeProto* given = find_attribute(scope.call->node.attributes, attribute.reference);
      const AttributeProto* source =
          given != nullptr ? given : find_attribute(scope.call->function.default_attributes, attribute.reference);
      if (source == nullptr) return std::nullopt;
      std::string name = std::move(attribute.name);
      attribute = *source;
      attribute.name = std::move(name);
      if (given != nullptr) {
        count_copy(attribute, depth);
        return attribute;
      }
    }
    for (GraphProto& graph : attribute.graph) {
      const int64_t nodes_before = inlined_nodes_;
      inline_in(graph, scope, depth + 1);
      if (scope.call != nullptr || inlined_nodes_ != nodes_before) attribute.encoded = {};  // no longer what was read
    }
    return attribute;
  }

  void add_node(NodeProto node, Scope& scope, GraphProto& graph, size_t depth) {
    if (scope.call != nullptr) {
      count_node();
      node.name = scope.call->prefix + name_or_output(node);
      node.opset = scope.call->opset;
      for (std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
        for (std::string& name : *names) {
          rename(name, scope);
        }
      }
    }
    for (AttributeProto& written : std::exchange(node.attributes, {})) {
      std::optional<AttributeProto> attribute = resolved(std::move(written), scope, depth);
      if (attribute) node.attributes.push_back(std::move(*attribute));
    }
    if (scope.call != nullptr) count_bytes(bytes_of(node));
    const auto function = functions_.find({qualified_name(node.domain, node.op_type), node.overload});
    if (function == functions_.end()) return graph.nodes.push_back(std::move(node));
    add_call({node, *function->second, name_or_output(node) + "/", default_opset(function->second->opsets)}, graph,
             depth + 1);
  }

  void check_call(const Call& call, size_t depth) const {
    const FunctionProto& function = call.function;
    if (std::find(callers_.begin(), callers_.end(), &function) != callers_.end()) {
      fail("the function '{}' calls itself, through node '{}'; ONNX allows no recursion", function.name,
           name_or_output(call.node));
    }
    check_depth(depth);
    if (call.node.inputs.size() <= function.inputs.size() && call.node.outputs.size() <= function.outputs.size()) {
      return;
    }
    fail("node '{}' has {} inputs and {} outputs, but its function '{}' has only {} and {}", name_or_output(call.node),
         call.node.inputs.size(), call.node.outputs.size(), function.name, function.inputs.size(),
         function.outputs.size());
  }

  void add_call(const Call& call, GraphProto& graph, size_t depth) {
    check_call(call, depth);
    const FunctionProto& function = call.function;
    Scope scope{&call};
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      scope.names[function.inputs[i]] = i < call.node.inputs.size() ? call.node.inputs[i] : "";
    }
    for (size_t i = 0; i < call.node.outputs.size(); ++i) {
      const std::string& output = call.node.outputs[i];
      if (output.empty()) continue;
      const auto [entry, is_new] = scope.names.emplace(function.outputs[i], output);
      // It is an input, or an earlier output, and so has another name already.
      if (!is_new) graph.nodes.push_back({.op_type = "Identity", .inputs = {entry->second}, .outputs = {output}});
    }
    callers_.push_back(&function);
    for (const NodeProto& node : function.nodes) {
      add_node(node, scope, graph, depth);
    }
    callers_.pop_back();
    count_bytes(bytes_of(function.value_info));
    for (ValueInfoProto info : function.value_info) {
      rename(info.name, scope);
      graph.value_info.push_back(std::move(info));
    }
  }

  std::map<Key, const FunctionProto*> functions_;
  std::vector<const FunctionProto*> callers_;
  UniqueNames names_;
  int64_t inlined_nodes_ = 0;
  int64_t inlined_bytes_ = 0;
};

}  // namespace

void inline_functions(ModelProto& model) {
  if (model.functions.empty()) return;
  Scope outside;
  Inliner(model).inline_in(*model.graph, outside, 0);
}

}  // namespace edgewise
