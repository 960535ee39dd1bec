#pragma once

#include <vector>

#include "ir/patch.hpp"

namespace edgewise {

/// The types of the inputs that a node's operator gives its body, before the captures. Reading the body's nodes needs
/// element types and ranks, which files often leave out or get wrong. Sizes are left to inference.
/// `spec` has only the node's own inputs.
std::vector<Type> body_input_types(const NodeSpec& spec);

}  // namespace edgewise
