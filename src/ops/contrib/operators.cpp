#include "ops/contrib/cdist.hpp"
#include "ops/contrib/fused_attention.hpp"
#include "ops/contrib/fused_products.hpp"
#include "ops/contrib/gelu.hpp"
#include "ops/contrib/layer_norms.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> contrib_operators() {
  using Gelu = ops::FusedGelu::Kind;
  return {
      ops::CDist{},
      ops::EmbedLayerNorm{},
      ops::FusedConv{},
      ops::FusedGelu{.kind = Gelu::kBiased},
      ops::FusedGelu{.kind = Gelu::kExact},
      ops::FusedGelu{.kind = Gelu::kFast},
      ops::FusedGelu{.kind = Gelu::kQuick},
      ops::FusedGemm{},
      ops::FusedMatMul{},
      ops::MultiHeadAttention{},
      ops::ProjectedAttention{},
      ops::SimplifiedLayerNorm{},
      ops::SkipLayerNorm{.simplified = false},
      ops::SkipLayerNorm{.simplified = true},
  };
}

}  // namespace edgewise
