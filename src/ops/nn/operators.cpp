#include "ops/nn/conv.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/loss.hpp"
#include "ops/nn/lp_norms.hpp"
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
      ops::GlobalLpPool{},
      ops::GlobalPool{.kind = ops::PoolKind::kAverage},
      ops::GlobalPool{.kind = ops::PoolKind::kMax},
      ops::GroupNorm{},
      ops::InstanceNorm{},
      ops::LayerNorm{},
      ops::LocalResponseNorm{},
      ops::Loss{.softmax = false},
      ops::Loss{.softmax = true},
      ops::LpNorm{},
      ops::LpPool{},
      ops::MatMul{},
      ops::MeanVarianceNorm{},
      ops::Pool{.kind = ops::PoolKind::kAverage},
      ops::Pool{.kind = ops::PoolKind::kMax},
      ops::Resize{},
      ops::RmsNorm{},
      ops::Softmax{.log = false},
      ops::Softmax{.log = true},
  };
}

}  // namespace edgewise
