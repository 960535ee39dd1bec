#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.hpp"
#include "ir/patch.hpp"

namespace edgewise {

/// The most elements that a pass allocates for a size that a shape states, and no stored tensor backs.
inline constexpr int64_t kMostUnbackedElements = int64_t{1} << 22;

enum class Exactness {
  kBitExact,
  kReassociating,  // the same real function, rounded differently
  kLossy,
};

/// A rule's answer.
class Outcome {
 public:
  static Outcome applied() { return {true, ""}; }
  static Outcome no_match() { return {false, ""}; }

  /// The pattern is there, but the rewrite would be wrong or harmful.
  static Outcome declined(std::string reason) { return {false, std::move(reason)}; }

  bool is_applied() const { return applied_; }
  const std::string& reason() const { return reason_; }

 private:
  Outcome(bool applied, std::string reason) : applied_(applied), reason_(std::move(reason)) {}

  bool applied_;
  std::string reason_;
};

/// Looks at one node, the last of its pattern, and at what feeds it. It fills the patch, which the driver commits only
/// when the answer is `applied`. It must leave the graph nearer to some end, or the driver stops with an error.
struct Rule {
  std::string_view name;
  Exactness exactness;
  Outcome (*apply)(const Node& node, Patch& patch);
};

using Rules = std::vector<Rule>;

}  // namespace edgewise
