#pragma once

#include <span>

#include "quant/placement.hpp"

// Layers that stay in float by the model's structure, or by the user's word.

namespace edgewise {

/// Layers that decode probabilities, as a detector's distribution over box sides is: they read a Softmax, and no other
/// layer reads them. They do next to no work, and each error of theirs goes straight to an output.
FloatLayers find_decoding_layers(const Graph& graph, LayerFilter accepts);

/// Whether `pattern` is all of `name`, where `*` stands for any text and `?` for one character.
bool matches_pattern(std::string_view name, std::string_view pattern);

/// The layers with float weights that hold a node whose name matches.
std::vector<std::string> find_layers_matching(const Graph& graph, std::string_view pattern);

}  // namespace edgewise
