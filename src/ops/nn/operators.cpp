#include "ops/nn/conv.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/normalization.hpp"
#include "ops/nn/pool.hpp"
#include "ops/nn/resize.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> nn_operators() {
  return {
      ops::BatchNorm{},
      ops::Conv{},
      ops::ConvTranspose{},
      ops::Gemm{},
      ops::GlobalPool{.kind = ops::PoolKind::kAverage},
      ops::GlobalPool{.kind = ops::PoolKind::kMax},
      ops::InstanceNorm{},
      ops::LayerNorm{},
      ops::LocalResponseNorm{},
      ops::MatMul{},
      ops::Pool{.kind = ops::PoolKind::kAverage},
      ops::Pool{.kind = ops::PoolKind::kMax},
      ops::Resize{},
      ops::Softmax{.log = false},
      ops::Softmax{.log = true},
  };
}

}  // namespace edgewise
