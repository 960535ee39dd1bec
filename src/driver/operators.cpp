#include "driver/operators.hpp"

#include <algorithm>
#include <tuple>

#include "ops/registry.hpp"

namespace edgewise {

OperatorsReport list_operators() {
  std::vector<OperatorReport> operators;
  for (const Op& op : all_operators()) {
    if (find_onnx_operator(op.name()) == nullptr) continue;
    const std::string_view name = op.name();
    const size_t dot = name.rfind('.');
    OperatorReport& report = operators.emplace_back();
    report.name = dot == std::string_view::npos ? name : name.substr(dot + 1);
    report.domain = dot == std::string_view::npos ? "" : name.substr(0, dot);
    report.since_opset = op.traits().since_opset;
    report.is_composite = op.is_composite();
    for (const Field& field : op.fields()) {
      report.attributes.push_back(field.name);
    }
  }
  std::sort(operators.begin(), operators.end(), [](const OperatorReport& a, const OperatorReport& b) {
    return std::tie(a.domain, a.name) < std::tie(b.domain, b.name);
  });
  return {std::move(operators)};
}

}  // namespace edgewise
