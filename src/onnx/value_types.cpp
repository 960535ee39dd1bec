#include "onnx/value_types.hpp"

#include "base/error.hpp"
#include "onnx/tensor_loader.hpp"
#include "tensor/limits.hpp"

namespace edgewise {
namespace {

/// Exporters also spell "any size" as a name, but two sizes spelled that way need not be equal.
bool is_symbol(const std::string& param) { return !param.empty() && param != "?" && param != "-1" && param != "None"; }

bool take_kind(std::span<const TypeProto::Kind>& kinds, TypeProto::Kind kind) {
  if (kinds.empty() || kinds.front() != kind) return false;
  kinds = kinds.subspan(1);
  return true;
}

Type import_type(const TypeProto& proto, FunctionRef<Dim(size_t axis)> unnamed_size) {
  if (proto.kinds.empty()) fail("it has no type");
  std::span<const TypeProto::Kind> kinds = proto.kinds;
  Type type;
  type.is_optional = take_kind(kinds, TypeProto::kOptional);
  type.is_sequence = take_kind(kinds, TypeProto::kSequence);
  if (!take_kind(kinds, TypeProto::kTensor)) {
    fail("only tensors, sequences of them and optionals of those are supported");
  }
  type.dtype = onnx_dtype(proto.elem_type);
  if (!proto.shape) return type;
  check_rank(proto.shape->size());
  Shape& shape = type.shape.emplace();
  for (const DimensionProto& size : *proto.shape) {
    if (size.value && *size.value >= 0) {
      shape.emplace_back(*size.value);
    } else {
      shape.push_back(is_symbol(size.param) ? Dim::symbol(size.param) : unnamed_size(shape.size()));
    }
  }
  check_limits(type);
  return type;
}

DimensionProto export_size(const Dim& inferred, const Dim& declared) {
  if (inferred.is_static()) return {inferred.value(), ""};
  if (const std::optional<std::string> name = inferred.symbol_name()) return {std::nullopt, *name};
  if (const std::optional<std::string> name = declared.symbol_name()) return {std::nullopt, *name};
  return {std::nullopt, inferred.has_unknown() ? "" : inferred.to_string()};
}

}  // namespace

InputTypes::InputTypes(std::span<const ValueInfoProto> inputs) {
  for (const ValueInfoProto& input : inputs) {
    if (!input.type.shape) continue;
    for (const DimensionProto& size : *input.type.shape) {
      symbols_.reserve(size.param);
    }
  }
}

Type InputTypes::read(const ValueInfoProto& input) {
  return import_type(
      input.type, [&](size_t axis) { return Dim::symbol(symbols_.claim(fmt::format("{}_dim{}", input.name, axis))); });
}

Type import_declared_type(const TypeProto& proto) {
  try {
    return import_type(proto, [](size_t /*axis*/) { return Dim::unknown(); });
  } catch (const Error&) {
    return {};
  }
}

TypeProto export_type(const Type& inferred, const Type& declared) {
  if (inferred.dtype == DType::kUnknown) return declared.dtype != DType::kUnknown ? export_type(declared) : TypeProto();
  TypeProto proto;
  if (inferred.is_optional) proto.kinds.push_back(TypeProto::kOptional);
  if (inferred.is_sequence) proto.kinds.push_back(TypeProto::kSequence);
  proto.kinds.push_back(TypeProto::kTensor);
  proto.elem_type = static_cast<int64_t>(inferred.dtype);
  if (!inferred.shape && !declared.shape) return proto;

  // ONNX's checker wants a rank for every output, so the declared one is better than none.
  const Shape shape = inferred.shape ? *inferred.shape : unknown_shape(declared.shape->size());
  const Shape& names = declared.shape && declared.shape->size() == shape.size() ? *declared.shape : shape;
  proto.shape.emplace();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    proto.shape->push_back(export_size(shape[axis], names[axis]));
  }
  return proto;
}

}  // namespace edgewise
