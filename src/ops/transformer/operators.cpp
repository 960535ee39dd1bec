#include "ops/registry.hpp"
#include "ops/transformer/attention.hpp"
#include "ops/transformer/einsum.hpp"
#include "ops/transformer/rotary_embedding.hpp"

namespace edgewise {

std::vector<Op> transformer_operators() { return {ops::Attention{}, ops::Einsum{}, ops::RotaryEmbedding{}}; }

}  // namespace edgewise
