#include "rewrite/simplify.hpp"

#include "rewrite/rules/topics.hpp"

namespace edgewise {

Rules cleanup_rules() {
  return joined({rules::no_op_rules(), rules::control_rules(), rules::constant_rules(), rules::shape_rules()});
}

Rules simplification_rules() {
  // Transposes move last, so that they never come between the nodes of a pattern that is already whole.
  return joined({cleanup_rules(), rules::layer_norm_rules(), rules::activation_rules(), rules::window_rules(),
                 rules::weight_rules(), rules::pixel_shuffle_rules(), rules::portable_transpose_rules()});
}

RewriteReport simplify(Graph& graph) { return rewrite(graph, simplification_rules()); }

}  // namespace edgewise
