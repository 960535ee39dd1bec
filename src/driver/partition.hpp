#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "ir/parts.hpp"

namespace edgewise {

inline constexpr std::array<std::string_view, 3> kPartNames = {"head", "body", "tail"};

/// Cuts a graph at names of nodes or tensors. The head is all that `from` needs, the body all else that `to` needs, or
/// the outputs where `to` is empty, and the tail the rest. Named nodes lie in the body. Parts with no node are left
/// out.
///
/// A part takes what it reads of the inputs and of earlier parts, and gives what later parts read and its share of the
/// outputs, all by name. What follows from constants is copied into each part that reads it. Values without a name get
/// one.
std::vector<GraphPart> partition(Graph& graph, const std::vector<std::string>& from,
                                 const std::vector<std::string>& to);

}  // namespace edgewise
