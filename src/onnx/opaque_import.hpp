#pragma once

#include <unordered_map>

#include "onnx/proto.hpp"
#include "ops/control/opaque.hpp"

namespace edgewise {

/// The types that a graph declares for its values, by name.
using DeclaredTypes = std::unordered_map<std::string_view, const TypeProto*>;

DeclaredTypes declared_types(const GraphProto& graph);

/// Fails for a node that would not mean the same in another file.
ops::Opaque import_opaque(const NodeProto& node, const DeclaredTypes& types, int opset);

}  // namespace edgewise
