#pragma once

#include <string>
#include <vector>

namespace edgewise {

struct OperatorReport {
  std::string name;
  std::string domain;  // empty for ONNX's own
  int since_opset = 1;
  std::vector<std::string> attributes = {};
  bool is_composite = false;
};

struct OperatorsReport {
  std::vector<OperatorReport> operators;  // by domain and name
};

/// The operators that a model may hold, from their definitions.
OperatorsReport list_operators();

}  // namespace edgewise
