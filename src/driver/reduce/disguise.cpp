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
  const auto visit_attributes = [&](std::vector<AttributeProto>& attributes) {
    for (AttributeProto& attribute : attributes) {
      visit("attribute", attribute.name);
    }
  };
  const auto visit_references = [&](NodeProto& node) {
    for (AttributeProto& attribute : node.attributes) {
      visit("attribute", attribute.reference);
    }
  };
  for_each_node_proto(model, [&](NodeProto& node) {
    if (functions.contains({node.domain, node.op_type})) visit_attributes(node.attributes);
    visit_call(node.domain, node.op_type, node.overload);
  });
  for (OpsetProto& opset : model.opsets) {
    visit_domain(opset.domain);
  }
  for (FunctionProto& function : model.functions) {
    if (functions.contains({function.domain, function.name})) {
      for (std::string& name : function.attributes) {
        visit("attribute", name);
      }
      visit_attributes(function.default_attributes);
      for_each_node_proto(function.nodes, visit_references);
    }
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

/// Such floats are sizes.
bool steers_resizing(const std::string& value, const Readers& readers) {
  const auto [first, last] = readers.equal_range(value);
  return std::any_of(first, last, [](const Readers::value_type& reader) {
    const auto& [op, place] = reader.second;
    return place > 0 && (op == "Resize" || op == "Upsample");
  });
}

bool is_bias(DType dtype, const std::string& value, const Readers& readers) {
  const auto [first, last] = readers.equal_range(value);
  return std::any_of(first, last, [&](const Readers::value_type& reader) {
    const std::string& op = reader.second.first;
    return op == "DequantizeLinear" || op.starts_with("QLinear") || op == "QGemm" ||
           (op == "Add" && dtype == DType::kInt32);
  });
}

bool may_be_learned(const TensorProto& tensor, const std::string& value, const Readers& readers) {
  const std::optional<DType> dtype = dtype_with_code(tensor.data_type);
  if (!dtype || *dtype == DType::kUnknown || *dtype == DType::kBool || steers_resizing(value, readers)) return false;
  const bool is_single = std::ranges::count(tensor.dims, 1) == std::ssize(tensor.dims);
  if (is_single || std::ranges::count(tensor.dims, 0) > 0) return false;
  return is_float(*dtype) || size_of(*dtype) == 1 || is_bias(*dtype, value, readers);
}

Tensor random_like(const Tensor& old, uint64_t seed) {
  constexpr float kLeastPositive = 0.01F;
  constexpr int64_t kLargestCode = 127;
  std::vector<double> values = old.to_doubles();
  // A variance or a scale has to stay above zero, and a symmetric zero point at it.
  if (std::ranges::all_of(values, [](double value) { return value == 0; })) return old;
  const bool has_negatives = std::ranges::any_of(values, [](double value) { return value < 0; });
  const int64_t largest = is_float(old.dtype()) ? 1 : std::min(range_of(old.dtype()).highest, kLargestCode);
  Random random(seed);
  for (double& value : values) {
    value = is_float(old.dtype()) ? random.uniform(has_negatives ? -1 : kLeastPositive, 1)
                                  : static_cast<double>(random.integer(has_negatives ? -largest : 0, largest));
  }
  return Tensor::from_doubles(old.dtype(), old.extents(), values);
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

std::vector<Weight> find_weights(ModelProto& model) {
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
  std::vector<Weight> weights;
  for_each_tensor_proto(model, [&](TensorProto& tensor) {
    const std::string& value = results.contains(&tensor) ? results.at(&tensor) : tensor.name;
    if (may_be_learned(tensor, value, readers)) weights.push_back({value, &tensor});
  });
  for_each_node_proto(model, [&](NodeProto& node) {
    const std::string value = node.outputs.empty() ? node.name : node.outputs.front();
    if (node.op_type == "Upsample" || steers_resizing(value, readers)) return;
    for (AttributeProto& attribute : node.attributes) {
      if (attribute.floats.size() > 1) weights.push_back({value, nullptr, &attribute.floats});
    }
  });
  return weights;
}

void replace_weight(const Weight& weight, uint64_t seed) {
  if (weight.list != nullptr) {
    *weight.list = random_like(Tensor::list(*weight.list), seed).to_floats();
    return;
  }
  *weight.tensor = export_tensor(random_like(TensorLoader({}, "").load(*weight.tensor), seed), weight.tensor->name);
}

}  // namespace edgewise
