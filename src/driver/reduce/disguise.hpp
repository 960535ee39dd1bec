#pragma once

#include <set>

#include "onnx/proto.hpp"

// Takes out of a model what its owner may not want to show.

namespace edgewise {

/// Of its nodes, values, open sizes and functions.
std::set<std::string> names_in(ModelProto model);

/// Numbers all those, and drops documentation and metadata. The names of custom operators stay.
void replace_names(ModelProto& model);

/// The tensors that may have been learned, in a fixed order: more than one float, 8-bit code, or quantized bias.
std::vector<TensorProto*> find_weights(ModelProto& model);

/// By seeded random numbers, of which only one thing follows from the old: whether any are negative.
void replace_weight(TensorProto& weight, uint64_t seed);

}  // namespace edgewise
