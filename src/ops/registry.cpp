#include "ops/registry.hpp"

#include <array>
#include <map>

namespace edgewise {
namespace {

/// Operators that ONNX renamed. The `read` of the newer one sees the old name as the node's `op_type`.
constexpr std::array<std::pair<std::string_view, std::string_view>, 1> kFormerNames = {{{"Upsample", "Resize"}}};

}  // namespace

const std::vector<Op>& all_operators() {
  static const std::vector<Op> operators = [] {
    std::vector<Op> all;
    for (const auto family : {classical_operators, contrib_operators, control_operators, elementwise_operators,
                              indexing_operators, layer_operators, math_operators, movement_operators, nn_operators,
                              quantization_operators, recurrent_operators, reduction_operators, sequence_operators,
                              shape_operators, training_operators, transformer_operators, vision_operators}) {
      const std::vector<Op> members = family();
      all.insert(all.end(), members.begin(), members.end());
    }
    return all;
  }();
  return operators;
}

const Op* find_operator(std::string_view name) {
  static const std::map<std::string_view, const Op*> by_name = [] {
    std::map<std::string_view, const Op*> index;
    for (const Op& op : all_operators()) {
      index.emplace(op.name(), &op);
    }
    return index;
  }();
  const auto found = by_name.find(name);
  return found != by_name.end() ? found->second : nullptr;
}

const Op* find_onnx_operator(std::string_view op_type) {
  for (const auto& [former, current] : kFormerNames) {
    if (op_type == former) op_type = current;
  }
  const Op* op = find_operator(op_type);
  return op != nullptr && op->traits().since_opset != 0 ? op : nullptr;
}

}  // namespace edgewise
