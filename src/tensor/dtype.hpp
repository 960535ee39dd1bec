#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace edgewise {

/// The type of a tensor's elements. The values are ONNX's codes, and engine files store them.
enum class DType : uint8_t {
  kUnknown = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
  kFloat8E4m3fn = 17,
  kFloat8E4m3fnuz = 18,
  kFloat8E5m2 = 19,
  kFloat8E5m2fnuz = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2m1 = 23,
  kFloat8E8m0 = 24,
  kUint2 = 25,
  kInt2 = 26,
};

/// NumPy's name: "float32".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
std::optional<DType> dtype_with_code(int64_t code);

/// In memory, where an element of fewer than 8 bits has a byte of its own. ONNX files pack those.
size_t size_of(DType dtype);
size_t bits_of(DType dtype);

bool is_float(DType dtype);
bool is_integer(DType dtype);  // bool is not
bool is_signed(DType dtype);

/// A float type that is only stored: arithmetic on it happens in float32.
bool is_small_float(DType dtype);

struct IntegerRange {
  int64_t lowest;
  int64_t highest;
};

/// For integer types and bool. That of uint64 is cut off at the largest int64.
IntegerRange range_of(DType dtype);

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::kFloat32;
  if constexpr (std::is_same_v<T, double>) return DType::kFloat64;
  if constexpr (std::is_same_v<T, bool>) return DType::kBool;
  if constexpr (std::is_same_v<T, int8_t>) return DType::kInt8;
  if constexpr (std::is_same_v<T, uint8_t>) return DType::kUint8;
  if constexpr (std::is_same_v<T, int16_t>) return DType::kInt16;
  if constexpr (std::is_same_v<T, uint16_t>) return DType::kUint16;
  if constexpr (std::is_same_v<T, int32_t>) return DType::kInt32;
  if constexpr (std::is_same_v<T, uint32_t>) return DType::kUint32;
  if constexpr (std::is_same_v<T, int64_t>) return DType::kInt64;
  if constexpr (std::is_same_v<T, uint64_t>) return DType::kUint64;
  return DType::kUnknown;
}

}  // namespace edgewise
