#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

/// The nodes of the user's model that a node or a step came from, the most telling first.
class Provenance {
 public:
  Provenance() = default;
  explicit Provenance(std::string name) { add(std::move(name)); }

  /// Keeps only the first few dozen, so that merging a long chain stays linear.
  void add(std::string name);
  void add(const Provenance& other);

  const std::vector<std::string>& names() const { return names_; }

  /// The first name, or `fallback`.
  std::string_view name_or(std::string_view fallback) const { return names_.empty() ? fallback : names_.front(); }

  /// "node 'conv1' (Conv)".
  std::string describe(std::string_view op_name) const;

 private:
  std::vector<std::string> names_;
};

}  // namespace edgewise
