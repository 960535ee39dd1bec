#include "rewrite/simplify.hpp"

#include "rewrite/layout_regions.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise {

Rules cleanup_rules() {
  return joined({rules::no_op_rules(), rules::control_rules(), rules::constant_rules(), rules::shape_rules(),
                 rules::sequence_rules()});
}

Rules simplification_rules() {
  // Transposes move last, so that they never come between the nodes of a pattern that is already whole.
  return joined({cleanup_rules(), rules::layer_norm_rules(), rules::activation_rules(), rules::window_rules(),
                 rules::weight_rules(), rules::pixel_shuffle_rules(), rules::pair_rules(), rules::broadcast_rules(),
                 rules::slice_rules(), rules::portable_transpose_rules()});
}

RewriteReport simplify(Graph& graph) {
  // Each round leaves fewer transposes. One or two are usual, and the bound keeps the time linear.
  constexpr int kMostRounds = 8;
  const Rules rules = simplification_rules();
  RewriteReport report = rewrite(graph, rules);
  for (int round = 0; round < kMostRounds; ++round) {
    bool moved = false;
    for_each_graph(graph, [&](Graph& part) { moved = move_regions_to_cancel_transposes(part) || moved; });
    if (!moved) break;
    RewriteReport later = rewrite(graph, rules);
    for (const auto& [rule, count] : later.applied) {
      report.applied[rule] += count;
    }
    report.declined = std::move(later.declined);
  }
  return report;
}

}  // namespace edgewise
