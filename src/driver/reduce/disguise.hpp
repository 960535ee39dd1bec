#pragma once

#include <set>

#include "onnx/proto.hpp"

// Takes out of a model what its owner may not want to show.

namespace edgewise {

/// Of its nodes, values, open sizes and functions.
std::set<std::string> names_in(ModelProto model);

/// Numbers all those, and drops documentation and metadata. The names of custom operators stay.
void replace_names(ModelProto& model);

/// Numbers that may have been learned: more than one float, 8-bit code, or integer bias.
struct Weight {
  std::string name;
  TensorProto* tensor = nullptr;       // either this,
  std::vector<float>* list = nullptr;  // or an attribute
};

/// In a fixed order.
std::vector<Weight> find_weights(ModelProto& model);

/// By seeded random numbers, of which only one thing follows from the old: whether any are negative.
void replace_weight(const Weight& weight, uint64_t seed);

}  // namespace edgewise
