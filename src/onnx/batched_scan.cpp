#include "onnx/batched_scan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ir/unique_names.hpp"
#include "onnx/dependencies.hpp"
#include "onnx/versions.hpp"

namespace edgewise {
namespace {

using Kind = AttributeProto::Kind;
using Names = std::vector<std::string>;

AttributeProto integer_attribute(std::string name, int64_t value) {
  return {.name = std::move(name), .kind = Kind::kInt, .i = value};
}

/// The body of the Scan over the batch.
class BatchBody {
 public:
  BatchBody(const NodeProto& scan, const std::string& source) : prefix_(source + "/") {
    for (const std::string& name : captured_names(scan)) {
      names_.reserve(name);
    }
  }

  std::string new_name(const std::string& stem) { return names_.claim(prefix_ + stem); }

  std::string add_input(const std::string& stem) {
    return graph.inputs.emplace_back(ValueInfoProto{new_name(stem)}).name;
  }

  std::string add(const std::string& op_type, Names inputs, std::vector<AttributeProto> attributes = {}) {
    graph.nodes.push_back({.op_type = op_type,
                           .inputs = std::move(inputs),
                           .outputs = {new_name(op_type)},
                           .attributes = std::move(attributes),
                           .opset = kNewestOpset});
    return graph.nodes.back().outputs.front();
  }

  std::string zero() { return add("Constant", {}, {{.name = "value_ints", .kind = Kind::kInts, .ints = {0}}}); }

  GraphProto graph;

 private:
  std::string prefix_;
  UniqueNames names_;
};

size_t count_scanned(const NodeProto& node) {
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.name == "num_scan_inputs" && attribute.i > 0 && attribute.i < std::ssize(node.inputs)) {
      return attribute.i;
    }
  }
  fail("num_scan_inputs must be at least 1, and at most the number of inputs after the lengths");
}

}  // namespace

NodeProto unbatch_scan(const NodeProto& node, const std::string& source) {
  const size_t scanned = count_scanned(node);
  const size_t carried = node.inputs.size() - 1 - scanned;
  NodeProto outer{.op_type = "Scan", .outputs = node.outputs, .opset = kNewestOpset};
  outer.inputs.assign(node.inputs.begin() + 1, node.inputs.end());
  NodeProto inner{.op_type = "Scan", .attributes = node.attributes, .opset = kNewestOpset};
  for (AttributeProto& attribute : inner.attributes) {
    if (attribute.name == "directions") attribute.name = "scan_input_directions";
  }

  BatchBody body(node, source);
  for (const std::string& input : outer.inputs) {
    inner.inputs.push_back(body.add_input(input));
  }
  std::string pads;
  if (!node.inputs.front().empty()) {
    outer.inputs.push_back(node.inputs.front());
    const std::string length = body.add("Unsqueeze", {body.add_input(node.inputs.front()), body.zero()});
    const std::string longest = body.add("Shape", {inner.inputs.back()}, {integer_attribute("end", 1)});
    pads = body.add("Concat", {body.zero(), body.add("Sub", {longest, length})}, {integer_attribute("axis", 0)});
    for (std::string& input : std::span(inner.inputs).subspan(carried)) {
      input = body.add("Slice", {input, body.zero(), length});
    }
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    inner.outputs.push_back(body.new_name(node.outputs[i]));
    const bool is_padded = i >= carried && !pads.empty();
    body.graph.outputs.push_back(
        {is_padded ? body.add("Pad", {inner.outputs.back(), pads, "", body.zero()}) : inner.outputs.back()});
  }
  body.graph.nodes.push_back(std::move(inner));

  outer.attributes = {integer_attribute("num_scan_inputs", std::ssize(outer.inputs)),
                      {.name = "body", .kind = Kind::kGraph, .graph = {std::move(body.graph)}}};
  return outer;
}

}  // namespace edgewise
