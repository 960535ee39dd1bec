#include "driver/reduce/disguise.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/random.hpp"
#include "driver/reduce/proto_walk.hpp"
#include "onnx/attributes.hpp"
#include "onnx/tensor_loader.hpp"

namespace edgewise {
namespace {

/// Gets the kind of thing that is named, and the name to read or change.
using NameVisitor = FunctionRef<void(std::string_view kind, std::string& name)>;

void visit_values(std::vector<std::string>& names, NameVisitor visit) {
  for (std::string& name : names) {
    visit("value", name);
  }
}

void visit_values(std::vector<ValueInfoProto>& values, NameVisitor visit) {
  for (ValueInfoProto& value : values) {
    visit("value", value.name);
    if (!value.type.shape) continue;
    for (DimensionProto& dimension : *value.type.shape) {
      visit("size", dimension.param);
    }
  }
}

void visit_functions(ModelProto& model, NameVisitor visit) {
  std::set<std::pair<std::string, std::string>> functions;
  std::set<std::string> domains;
  for (const FunctionProto& function : model.functions) {
    // One in a standard domain may stand in for an operator of that name.
    if (function.domain.empty() || function.domain.starts_with("ai.onnx")) continue;
    functions.emplace(function.domain, function.name);
    domains.insert(function.domain);
  }
  const auto visit_domain = [&](std::string& domain) {
    if (domains.contains(domain)) visit("domain", domain);
  };
  const auto visit_call = [&](std::string& domain, std::string& name, std::string& overload) {
    if (functions.contains({domain, name})) visit("function", name);
    visit("overload", overload);
    visit_domain(domain);
  };
  for_each_node_proto(model, [&](NodeProto& node) { visit_call(node.domain, node.op_type, node.overload); });
  for (OpsetProto& opset : model.opsets) {
    visit_domain(opset.domain);
  }
  for (FunctionProto& function : model.functions) {
    visit_call(function.domain, function.name, function.overload);
    visit_values(function.inputs, visit);
    visit_values(function.outputs, visit);
    visit_values(function.value_info, visit);
    for (OpsetProto& opset : function.opsets) {
      visit_domain(opset.domain);
    }
  }
}

void visit_names(ModelProto& model, NameVisitor visit) {
  for_each_graph_proto(model, [&](GraphProto& graph) {
    visit("graph", graph.name);
    visit_values(graph.inputs, visit);
    visit_values(graph.outputs, visit);
    visit_values(graph.value_info, visit);
  });
  for_each_node_proto(model, [&](NodeProto& node) {
    visit("node", node.name);
    visit_values(node.inputs, visit);
    visit_values(node.outputs, visit);
  });
  for_each_tensor_proto(model, [&](TensorProto& tensor) { visit("value", tensor.name); });
  visit_functions(model, visit);
}

/// By the name of each value: the operators that read it, with the place at which they do.
using Readers = std::multimap<std::string, std::pair<std::string, size_t>>;

bool may_be_learned(const TensorProto& tensor, const std::string& value, const Readers& readers) {
  const std::optional<DType> dtype = dtype_with_code(tensor.data_type);
  if (!dtype || *dtype == DType::kUnknown || *dtype == DType::kBool) return false;
  if (std::ranges::count(tensor.dims, 0) > 0 ||
      std::ranges::all_of(tensor.dims, [](int64_t size) { return size == 1; }))
    return false;
  bool is_quantized = false;
  for (auto [reader, end] = readers.equal_range(value); reader != end; ++reader) {
    const auto& [op, place] = reader->second;
    if (place > 0 && (op == "Resize" || op == "Upsample")) return false;  // these floats are sizes
    is_quantized = is_quantized || op == "DequantizeLinear" || op.starts_with("QLinear") || op == "QGemm";
  }
  return is_float(*dtype) || size_of(*dtype) == 1 || is_quantized;
}

}  // namespace

std::set<std::string> names_in(ModelProto model) {
  std::set<std::string> names;
  visit_names(model, [&](std::string_view, std::string& name) { names.insert(name); });
  names.erase("");
  return names;
}

void replace_names(ModelProto& model) {
  std::map<std::string_view, std::map<std::string, size_t>> numbers;
  visit_names(model, [&](std::string_view kind, std::string& name) {
    if (name.empty()) return;
    std::map<std::string, size_t>& known = numbers[kind];
    name = fmt::format("{}{}", kind, known.emplace(name, known.size()).first->second);
  });
  // These hold the exporter's stack traces, with their paths.
  for_each_node_proto(model, [](NodeProto& node) { node.other_fields.clear(); });
  for_each_graph_proto(model, [](GraphProto& graph) { graph.doc.clear(); });
  model = {.ir_version = model.ir_version,
           .graph = std::move(model.graph),
           .opsets = std::move(model.opsets),
           .functions = std::move(model.functions)};
}

std::vector<TensorProto*> find_weights(ModelProto& model) {
  Readers readers;
  std::map<const TensorProto*, std::string> results;  // of the nodes that hold them
  for_each_node_proto(model, [&](NodeProto& node) {
    for (size_t place = 0; place < node.inputs.size(); ++place) {
      readers.insert({node.inputs[place], {node.op_type, place}});
    }
    for (const AttributeProto& attribute : node.attributes) {
      if (!attribute.tensor.empty() && !node.outputs.empty()) results[&attribute.tensor.front()] = node.outputs.front();
    }
  });
  std::vector<TensorProto*> weights;
  for_each_tensor_proto(model, [&](TensorProto& tensor) {
    const std::string& value = results.contains(&tensor) ? results.at(&tensor) : tensor.name;
    if (may_be_learned(tensor, value, readers)) weights.push_back(&tensor);
  });
  return weights;
}

void replace_weight(TensorProto& weight, uint64_t seed) {
  constexpr float kLeastPositive = 0.01F;
  constexpr int64_t kLargestCode = 127;
  const Tensor old = TensorLoader({}, "").load(weight);
  std::vector<double> values = old.to_doubles();
  // A variance or a scale has to stay above zero, and a symmetric zero point at it.
  if (std::ranges::all_of(values, [](double value) { return value == 0; })) return;
  const bool has_negatives = std::ranges::any_of(values, [](double value) { return value < 0; });
  const int64_t largest = is_float(old.dtype()) ? 1 : std::min(range_of(old.dtype()).highest, kLargestCode);
  Random random(seed);
  for (double& value : values) {
    value = is_float(old.dtype()) ? random.uniform(has_negatives ? -1 : kLeastPositive, 1)
                                  : static_cast<double>(random.integer(has_negatives ? -largest : 0, largest));
  }
  weight = export_tensor(Tensor::from_doubles(old.dtype(), old.extents(), values), weight.name);
}

}  // namespace edgewise
