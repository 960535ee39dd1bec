#pragma once

#include <cstdint>

#include "tensor/dtype.hpp"

namespace edgewise {

/// The integer nearest to `value`, ties to even, plus `zero_point`, saturated to `range`. NaN gives the lowest code.
/// This is how ONNX's QuantizeLinear rounds, and how every integer layer does.
int64_t round_and_saturate(double value, int64_t zero_point, IntegerRange range);

/// The bits of the nearest float16 or bfloat16, ties to even.
uint16_t encode_small_float(double value, DType dtype);
float decode_small_float(uint16_t bits, DType dtype);

}  // namespace edgewise
