#include "ops/elementwise/cast.hpp"
#include "ops/quantization/integer.hpp"
#include "ops/quantization/linear.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> quantization_operators() {
  return {ops::BitCast{}, ops::ConvInteger{}, ops::Dequantize{}, ops::MatMulInteger{}, ops::Quantize{}};
}

}  // namespace edgewise
