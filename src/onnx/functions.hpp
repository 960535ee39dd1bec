#pragma once

#include "onnx/proto.hpp"

namespace edgewise {

/// Replaces each call of a local function by the function's nodes, in subgraphs too. A node `inner` that came through
/// the call `outer` is named `outer/inner`. Fails on recursion, and on calls that nest or multiply beyond reason.
void inline_functions(ModelProto& model);

}  // namespace edgewise
