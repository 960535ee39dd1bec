// Tensor's conversions between element types. Each goes through double or int64, which keeps the number of loops linear
// in the number of types and still rounds only once.

#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "tensor/rounding.hpp"
#include "tensor/tensor.hpp"

namespace edgewise {
namespace {

/// Calls `visit(T{})` with the C++ type that holds the elements of a dtype, where there is one.
template <class Visit>
void with_element_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::kFloat32:
      return visit(float{});
    case DType::kFloat64:
      return visit(double{});
    case DType::kInt8:
    case DType::kInt4:
    case DType::kInt2:
      return visit(int8_t{});
    case DType::kUint8:
    case DType::kUint4:
    case DType::kUint2:
      return visit(uint8_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kUint16:
      return visit(uint16_t{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kUint32:
      return visit(uint32_t{});
    case DType::kInt64:
      return visit(int64_t{});
    case DType::kUint64:
      return visit(uint64_t{});
    default:
      fail_internal("{} has no C++ type", name_of(dtype));
  }
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // C++ leaves these cases undefined.
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(std::numeric_limits<To>::lowest())) return std::numeric_limits<To>::lowest();
    if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
  }
  return static_cast<To>(value);
}

template <class To>
std::vector<To> widen(const Tensor& tensor) {
  std::vector<To> result(tensor.count());
  const std::byte* bytes = tensor.bytes().data();
  if (is_small_float(tensor.dtype())) {
    const bool is_byte = size_of(tensor.dtype()) == 1;
    for (size_t i = 0; i < result.size(); ++i) {
      const uint16_t bits = is_byte ? std::to_integer<uint16_t>(bytes[i]) : reinterpret_cast<const uint16_t*>(bytes)[i];
      result[i] = convert<To>(decode_small_float(bits, tensor.dtype()));
    }
  } else if (tensor.dtype() == DType::kBool) {
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = bytes[i] == std::byte{0} ? 0 : 1;
    }
  } else {
    with_element_type(tensor.dtype(), [&]<class From>(From) {
      for (size_t i = 0; i < result.size(); ++i) {
        result[i] = convert<To>(reinterpret_cast<const From*>(bytes)[i]);
      }
    });
  }
  return result;
}

template <class From>
Tensor narrow(DType dtype, Extents extents, std::span<const From> values) {
  if (count_elements(extents) != std::ssize(values)) {
    fail("the shape {} does not hold {} elements", format_extents(extents), values.size());
  }
  TensorDraft draft(dtype, std::move(extents));
  if (is_small_float(dtype) && size_of(dtype) == 1) {
    for (size_t i = 0; i < values.size(); ++i) {
      draft.values<uint8_t>()[i] = static_cast<uint8_t>(encode_small_float(static_cast<double>(values[i]), dtype));
    }
  } else if (is_small_float(dtype)) {
    for (size_t i = 0; i < values.size(); ++i) {
      draft.values<uint16_t>()[i] = encode_small_float(static_cast<double>(values[i]), dtype);
    }
  } else if (dtype == DType::kBool) {
    for (size_t i = 0; i < values.size(); ++i) {
      draft.values<uint8_t>()[i] = values[i] != 0 ? 1 : 0;
    }
  } else if (is_integer(dtype) && bits_of(dtype) < 8) {
    // These wrap even when they come from floats, as in ONNX's reference.
    const IntegerRange range = range_of(dtype);
    for (size_t i = 0; i < values.size(); ++i) {
      const int64_t low_bits = convert<int64_t>(values[i]) & (range.highest - range.lowest);
      draft.values<int8_t>()[i] =
          static_cast<int8_t>(low_bits > range.highest ? low_bits + 2 * range.lowest : low_bits);
    }
  } else {
    with_element_type(dtype, [&]<class To>(To) {
      const std::span<To> result = draft.values<To>();
      for (size_t i = 0; i < values.size(); ++i) {
        result[i] = convert<To>(values[i]);
      }
    });
  }
  return draft.finish();
}

}  // namespace

Tensor Tensor::from_doubles(DType dtype, Extents extents, std::span<const double> values) {
  return narrow(dtype, std::move(extents), values);
}

Tensor Tensor::from_integers(DType dtype, Extents extents, std::span<const int64_t> values) {
  return narrow(dtype, std::move(extents), values);
}

std::vector<float> Tensor::to_floats() const { return widen<float>(*this); }
std::vector<double> Tensor::to_doubles() const { return widen<double>(*this); }
std::vector<int64_t> Tensor::to_integers() const { return widen<int64_t>(*this); }

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (dtype == DType::kFloat32) return of(extents_, to_floats());
  if (is_float(dtype_) || is_float(dtype)) return from_doubles(dtype, extents_, to_doubles());
  return from_integers(dtype, extents_, to_integers());
}

}  // namespace edgewise
