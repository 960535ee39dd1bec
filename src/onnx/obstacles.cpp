#include "onnx/obstacles.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {
namespace {

void append_some(std::vector<std::string>& lines, std::span<const std::string> items, std::string_view indent) {
  constexpr size_t kShownItems = 5;
  for (const std::string& item : items.first(std::min(items.size(), kShownItems))) {
    lines.push_back(fmt::format("{}{}", indent, item));
  }
  if (items.size() > kShownItems) lines.push_back(fmt::format("{}and {} more", indent, items.size() - kShownItems));
}

}  // namespace

void Obstacles::add_unsupported(const std::string& op_name, const std::string& node) {
  unsupported_[op_name].push_back(fmt::format("'{}'", node));
}

void Obstacles::add_failure(const std::string& op_name, const std::string& node, const std::string& reason) {
  failures_[op_name].push_back(fmt::format("'{}': {}", node, reason));
}

void Obstacles::add(std::string problem) { others_.push_back(std::move(problem)); }

void Obstacles::report() const {
  if (unsupported_.empty() && failures_.empty() && others_.empty()) return;
  std::vector<std::string> lines = {"the model cannot be imported:"};
  append_some(lines, others_, "  ");
  for (const auto& [op_name, nodes] : unsupported_) {
    lines.push_back(
        fmt::format("  {} is not supported ({}: {})", op_name, count_of(std::ssize(nodes), "node"), join_some(nodes)));
  }
  for (const auto& [op_name, reasons] : failures_) {
    lines.push_back(fmt::format("  {} fails in {}:", op_name, count_of(std::ssize(reasons), "node")));
    append_some(lines, reasons, "    ");
  }
  if (unsupported_.contains("ai.onnx.ml.ZipMap")) {
    lines.emplace_back("ZipMap only labels the scores; skl2onnx leaves it out with options={'zipmap': False}.");
  }
  if (!unsupported_.empty()) {
    lines.emplace_back(
        "Export the model without the unsupported operators, or leave that part of it to another runtime, with "
        "`edgewise cut`.");
  }
  if (!failures_.empty() || !others_.empty()) {
    lines.emplace_back("Correct what fails and export the model again; onnx.checker tells whether it is valid ONNX.");
  }
  fail("{}", join(lines, "\n"));
}

}  // namespace edgewise
