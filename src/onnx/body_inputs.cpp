#include "onnx/body_inputs.hpp"

#include "ops/control/loop.hpp"
#include "ops/control/scan.hpp"
#include "ops/control/sequence_map.hpp"

namespace edgewise {

std::vector<Type> body_input_types(const NodeSpec& spec) {
  std::vector<Type> types;
  for (const Value* input : spec.inputs) {
    Type& type = types.emplace_back(input != nullptr ? input->type() : Type());
    if (type.shape) type.shape = unknown_shape(type.shape->size());
  }
  if (spec.op.is<ops::Loop>()) {
    types.erase(types.begin());
    types.front() = {DType::kInt64, Shape()};
  } else if (const auto* scan = spec.op.as<ops::Scan>()) {
    for (Type& scanned : std::span(types).subspan(scan->carried)) {
      if (scanned.shape && !scanned.shape->empty()) scanned.shape->pop_back();
    }
  } else if (spec.op.is<ops::SequenceMap>()) {
    for (Type& operand : types) {
      operand.is_sequence = false;
    }
  } else {
    types.clear();
  }
  return types;
}

}  // namespace edgewise
