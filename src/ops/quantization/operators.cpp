#include "ops/elementwise/cast.hpp"
#include "ops/quantization/dynamic.hpp"
#include "ops/quantization/dynamic_lstm.hpp"
#include "ops/quantization/integer.hpp"
#include "ops/quantization/linear.hpp"
#include "ops/quantization/matmul_nbits.hpp"
#include "ops/quantization/products.hpp"
#include "ops/quantization/qlinear.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> quantization_operators() {
  std::vector<Op> operators = {
      ops::BitCast{},
      ops::ContribBoundary{.quantizes = false},
      ops::ContribBoundary{.quantizes = true},
      ops::ConvInteger{},
      ops::Dequantize{},
      ops::DynamicQuantize{},
      ops::DynamicQuantizeLstm{},
      ops::DynamicQuantizeMatMul{},
      ops::MatMulInteger{},
      ops::MatMulIntegerToFloat{},
      ops::MatMulNBits{},
      ops::QGemm{},
      ops::QLinearConv{.is_contrib = false},
      ops::QLinearConv{.is_contrib = true},
      ops::QLinearMatMul{},
      ops::Quantize{},
  };
  for (size_t kind = 0; kind < ops::kQLinearKinds; ++kind) {
    operators.emplace_back(ops::QLinear{static_cast<ops::QLinear::Kind>(kind)});
  }
  return operators;
}

}  // namespace edgewise
