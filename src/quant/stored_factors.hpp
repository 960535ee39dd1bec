#pragma once

#include <string>
#include <string_view>

#include "ir/graph.hpp"

// Channel factors vanish into the weights of a Q/DQ file. Its metadata keeps them, so that its values can still be
// compared with those of the original.

namespace edgewise {

inline constexpr std::string_view kFactorsKey = "edgewise.channel_factors";

/// As JSON. Empty where no value has factors.
std::string describe_factors(const Graph& graph);

/// Gives the values that it names their meaning back. Another tool may have changed the model, so what does not fit is
/// ignored.
void recall_factors(Graph& graph, std::string_view description);

}  // namespace edgewise
