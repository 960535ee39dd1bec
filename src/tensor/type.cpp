#include "tensor/type.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tensor/limits.hpp"

namespace edgewise {

Shape shape_of(std::span<const int64_t> extents) { return {extents.begin(), extents.end()}; }

Shape unknown_shape(size_t rank) {
  check_rank(rank);
  Shape shape(rank);
  std::generate(shape.begin(), shape.end(), Dim::unknown);
  return shape;
}

bool is_static(std::span<const Dim> shape) {
  return std::all_of(shape.begin(), shape.end(), [](const Dim& dim) { return dim.is_static(); });
}

Extents extents_of(std::span<const Dim> shape) {
  Extents extents;
  extents.reserve(shape.size());
  for (const Dim& dim : shape) {
    extents.push_back(dim.value());
  }
  return extents;
}

Dim product(std::span<const Dim> shape) {
  Dim total = 1;
  for (const Dim& dim : shape) {
    total = total * dim;
  }
  return total;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  try {
    for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
      result[result.size() - back] = broadcast(a[a.size() - back], b[b.size() - back]);
    }
  } catch (const Error&) {
    fail("the shapes {} and {} cannot be broadcast together", format_shape(a), format_shape(b));
  }
  return result;
}

std::string format_shape(std::span<const Dim> shape) {
  std::vector<std::string> sizes;
  for (const Dim& dim : shape) {
    sizes.push_back(dim.to_string());
  }
  return fmt::format("[{}]", join(sizes));
}

bool Type::is_static() const { return is_tensor() && shape && edgewise::is_static(*shape); }

bool Type::is_compatible_with(const Type& other) const {
  if (dtype == DType::kUnknown || other.dtype == DType::kUnknown) return true;
  if (dtype != other.dtype || is_sequence != other.is_sequence || is_optional != other.is_optional) return false;
  if (!shape || !other.shape) return true;
  return std::equal(shape->begin(), shape->end(), other.shape->begin(), other.shape->end(),
                    [](const Dim& a, const Dim& b) { return !differs(a, b); });
}

std::string Type::to_string() const {
  std::string text = fmt::format("{}{}", name_of(dtype), shape ? format_shape(*shape) : "[*]");
  if (is_sequence) text = fmt::format("sequence<{}>", text);
  if (is_optional) text = fmt::format("optional<{}>", text);
  return text;
}

Type either(const Type& a, const Type& b) {
  if (a.dtype == DType::kUnknown || b.dtype == DType::kUnknown) return {};
  if (a.dtype != b.dtype || a.is_sequence != b.is_sequence) {
    fail("one value cannot be both {} and {}", a.to_string(), b.to_string());
  }
  Type result = a;
  result.is_optional = a.is_optional || b.is_optional;
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) {
    result.shape.reset();
    return result;
  }
  for (size_t axis = 0; axis < a.shape->size(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) (*result.shape)[axis] = Dim::unknown();
  }
  return result;
}

}  // namespace edgewise
