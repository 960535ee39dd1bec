#pragma once

#include <vector>

#include "rewrite/rule.hpp"

namespace edgewise::rules {

/// The values that a Loop or a Scan hands from trip to trip. They are the node's first outputs.
struct Carried {
  size_t count = 0;
  size_t first_input = 0;    // of the node
  size_t first_in_body = 0;  // among both the body's inputs and its results
};

/// None for any other operator.
Carried carried_by(const Op& op);

/// The body's input that stands for an input of the node: a carried one, or any after those.
Value* body_input(const Node& node, const Graph& body, size_t input);

/// A node with bodies, while rules take inputs and outputs away from it. Indices are those of the original node.
class ControlDraft {
 public:
  /// Whether it has bodies, and inference has accepted it. In a branch that is never taken it need not have.
  static bool can_edit(const Node& node);

  explicit ControlDraft(const Node& node);

  /// For one that no body reads.
  void drop_capture(size_t input) { change(input, Fate::kDropped); }
  void merge_capture(size_t input, size_t earlier_input);

  /// For a constant, or the result of a node that reads only constants.
  void move_inside(size_t input) { change(input, Fate::kInside); }

  /// Nothing that stays may depend on it. A carried one takes its input along.
  void drop_output(size_t output);

  /// For a carried value that no trip changes. It becomes a capture, and stands in for its output.
  void stop_carrying(size_t output);

  /// No match if nothing has changed.
  Outcome replace_node(Patch& patch) const;

 private:
  enum class Fate { kKept, kDropped, kMerged, kInside, kCaptured };

  void change(size_t input, Fate fate);
  std::vector<size_t> remaining_inputs() const;
  Op edited_op() const;
  std::unique_ptr<Graph> edited_body(const Graph& body, const std::vector<size_t>& remaining) const;

  const Node& node_;
  Carried carried_;
  std::vector<Fate> fates_;  // by input
  std::vector<size_t> merged_with_;
  std::vector<bool> keeps_output_;
  bool is_changed_ = false;
};

}  // namespace edgewise::rules
