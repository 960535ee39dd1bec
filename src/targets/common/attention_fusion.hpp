#pragma once

#include "rewrite/rule.hpp"

namespace edgewise {

/// Joins two float MatMulLayers and the Softmax between them into an AttentionLayer, whose scores never leave the
/// cache. It goes after all other fusion.
Rule attention_rule();

}  // namespace edgewise
