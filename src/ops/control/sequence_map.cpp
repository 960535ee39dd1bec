#include "ops/control/sequence_map.hpp"

#include "base/error.hpp"
#include "ops/control/trips.hpp"
#include "ops/exchange.hpp"
#include "ops/sequence/sequence.hpp"

namespace edgewise::ops {
namespace {

size_t operand_count(const SequenceMap& map, size_t inputs) {
  const auto count = static_cast<size_t>(map.operands);
  if (count == 0 || count > inputs) fail("it maps over {} of its {} inputs", map.operands, inputs);
  return count;
}

}  // namespace

Traits SequenceMap::traits() {
  return {.inputs = {1, kAnyNumber}, .outputs = {1, kAnyNumber}, .bodies = 1, .since_opset = 17};
}

void SequenceMap::infer(Inference& node) const {
  const size_t count = operand_count(*this, node.input_count());
  if (!node.input(0).type.is_sequence) fail("input 0 must be a sequence, but is {}", node.input(0).type.to_string());
  std::vector<Fact> inputs;
  append_inputs(node, 0, inputs);
  for (Fact& operand : std::span(inputs).first(count)) {
    if (operand.type.is_sequence) operand = {type_of_one_item(operand.type)};
  }
  const std::vector<Fact> results = infer_trips(node.body(0), std::move(inputs), {}, node.output_count());
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& item = results[i].type;
    if (!item.is_tensor()) fail("the body must give tensors, but gives {}", item.to_string());
    node.output(i).type = item.dtype != DType::kUnknown ? type_of_one_item(item) : Type();
    node.output(i).type.is_sequence = item.dtype != DType::kUnknown;
  }
}

void SequenceMap::eval(Evaluation& node) const {
  const std::span<const Datum> given = node.inputs();
  const size_t count = operand_count(*this, given.size());
  const size_t length = given[0].sequence().items.size();
  for (const Datum& operand : given.first(count)) {
    if (operand.is_tensor() || operand.sequence().items.size() == length) continue;
    fail("the sequences must have one length, but have {} and {} items", length, operand.sequence().items.size());
  }

  std::vector<Datum::Sequence> outputs(node.output_count());
  std::vector<Datum> inputs(given.begin(), given.end());
  for (size_t trip = 0; trip < length; ++trip) {
    for (size_t i = 0; i < count; ++i) {
      if (!given[i].is_tensor()) inputs[i] = given[i].sequence().items[trip];
    }
    const std::vector<Datum> results = run_trip(node.body(0), inputs, outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].items.push_back(results[i].tensor());
    }
  }
  const std::vector<Type> empty = length == 0 ? types_without_trips(*this, node, 0) : std::vector<Type>();
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].dtype = length == 0 ? empty[i].dtype : outputs[i].items.front().dtype();
    node.set_output(std::move(outputs[i]), i);
  }
}

void SequenceMap::read(NodeReader& node) { operands = std::ssize(node.inputs); }

void SequenceMap::write(NodeWriter& node) { node.remove("operands"); }

}  // namespace edgewise::ops
