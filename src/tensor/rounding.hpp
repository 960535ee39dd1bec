#pragma once

#include <cstdint>

#include "tensor/dtype.hpp"

namespace edgewise {

/// The integer nearest to `value`, ties to even, plus `zero_point`, saturated to `range`. NaN gives the lowest code.
/// This is how ONNX's QuantizeLinear rounds, and how every integer layer does.
int64_t round_and_saturate(double value, int64_t zero_point, IntegerRange range);

/// The bits of the nearest float of 16 bits or fewer, ties to even. What is too large becomes an infinity, or NaN in a
/// type that has none. Float4 has neither: it saturates, and takes -0 for NaN.
uint16_t encode_small_float(double value, DType dtype);
float decode_small_float(uint16_t bits, DType dtype);

/// `value`, moved into the finite range of an 8-bit float type: ONNX's `saturate`. It leaves NaN, and other types,
/// alone.
double saturate_float8(double value, DType dtype);

}  // namespace edgewise
