#include "tensor/dtype.hpp"

#include <array>
#include <limits>

#include "base/error.hpp"

namespace edgewise {
namespace {

enum class Family { kOther, kFloat, kSigned, kUnsigned };

struct Description {
  DType dtype;
  std::string_view name;
  size_t bits;
  Family family;
};

constexpr std::array<Description, 24> kDescriptions = {{
    {DType::kUnknown, "unknown", 0, Family::kOther},
    {DType::kFloat32, "float32", 32, Family::kFloat},
    {DType::kInt64, "int64", 64, Family::kSigned},
    {DType::kUint8, "uint8", 8, Family::kUnsigned},
    {DType::kInt8, "int8", 8, Family::kSigned},
    {DType::kInt32, "int32", 32, Family::kSigned},
    {DType::kBool, "bool", 8, Family::kOther},
    {DType::kFloat16, "float16", 16, Family::kFloat},
    {DType::kBfloat16, "bfloat16", 16, Family::kFloat},
    {DType::kFloat64, "float64", 64, Family::kFloat},
    {DType::kUint16, "uint16", 16, Family::kUnsigned},
    {DType::kInt16, "int16", 16, Family::kSigned},
    {DType::kUint32, "uint32", 32, Family::kUnsigned},
    {DType::kUint64, "uint64", 64, Family::kUnsigned},
    {DType::kFloat8E4m3fn, "float8_e4m3fn", 8, Family::kFloat},
    {DType::kFloat8E4m3fnuz, "float8_e4m3fnuz", 8, Family::kFloat},
    {DType::kFloat8E5m2, "float8_e5m2", 8, Family::kFloat},
    {DType::kFloat8E5m2fnuz, "float8_e5m2fnuz", 8, Family::kFloat},
    {DType::kFloat8E8m0, "float8_e8m0fnu", 8, Family::kFloat},
    {DType::kFloat4E2m1, "float4_e2m1fn", 4, Family::kFloat},
    {DType::kUint4, "uint4", 4, Family::kUnsigned},
    {DType::kInt4, "int4", 4, Family::kSigned},
    {DType::kUint2, "uint2", 2, Family::kUnsigned},
    {DType::kInt2, "int2", 2, Family::kSigned},
}};

const Description& describe(DType dtype) {
  for (const Description& description : kDescriptions) {
    if (description.dtype == dtype) return description;
  }
  return kDescriptions.front();
}

}  // namespace

std::string_view name_of(DType dtype) { return describe(dtype).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (const Description& description : kDescriptions) {
    if (description.name == name && description.dtype != DType::kUnknown) return description.dtype;
  }
  return std::nullopt;
}

std::optional<DType> dtype_with_code(int64_t code) {
  for (const Description& description : kDescriptions) {
    if (static_cast<int64_t>(description.dtype) == code && code != 0) return description.dtype;
  }
  return std::nullopt;
}

size_t size_of(DType dtype) { return (bits_of(dtype) + 7) / 8; }

size_t bits_of(DType dtype) { return describe(dtype).bits; }

bool is_float(DType dtype) { return describe(dtype).family == Family::kFloat; }

bool is_integer(DType dtype) {
  const Family family = describe(dtype).family;
  return family == Family::kSigned || family == Family::kUnsigned;
}

bool is_signed(DType dtype) { return is_float(dtype) || describe(dtype).family == Family::kSigned; }

bool is_small_float(DType dtype) { return is_float(dtype) && size_of(dtype) < sizeof(float); }

IntegerRange range_of(DType dtype) {
  if (dtype == DType::kBool) return {0, 1};
  if (!is_integer(dtype)) fail("expected an integer type, not {}", name_of(dtype));
  const size_t value_bits = bits_of(dtype) - (is_signed(dtype) ? 1 : 0);
  const int64_t highest = value_bits >= 63 ? std::numeric_limits<int64_t>::max() : (int64_t{1} << value_bits) - 1;
  return {is_signed(dtype) ? -highest - 1 : 0, highest};
}

}  // namespace edgewise
