#include "ops/provenance.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace edgewise {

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
  if (names_.empty()) return fmt::format("an unnamed {} node", op_name);
  return fmt::format("node '{}' ({})", names_.front(), op_name);
}

}  // namespace edgewise
