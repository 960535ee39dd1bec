#include "ops/provenance.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace edgewise {
namespace {

/// The user knows the layers of an engine by the operators that they came from.
std::string_view familiar_name(std::string_view op_name) {
  constexpr std::string_view kSuffix = "Layer";
  if (op_name == "AffineLayer") return "elementwise";
  const bool is_layer = op_name.ends_with(kSuffix) && op_name.find('.') == std::string_view::npos;
  return is_layer ? op_name.substr(0, op_name.size() - kSuffix.size()) : op_name;
}

}  // namespace

void Provenance::add(std::string name) {
  constexpr size_t kMostNames = 32;
  if (name.empty() || names_.size() == kMostNames) return;
  if (std::find(names_.begin(), names_.end(), name) == names_.end()) names_.push_back(std::move(name));
}

void Provenance::add(const Provenance& other) {
  for (const std::string& name : other.names_) {
    add(name);
  }
}

std::string Provenance::describe(std::string_view op_name) const {
  if (names_.empty()) return fmt::format("an unnamed {} node", familiar_name(op_name));
  return fmt::format("node '{}' ({})", names_.front(), familiar_name(op_name));
}

}  // namespace edgewise
