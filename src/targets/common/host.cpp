#include "targets/common/host.hpp"

#include <array>

#include "ops/layers/layer.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/recurrent/recurrent.hpp"
#include "quant/lowering.hpp"
#include "quant/qdq.hpp"
#include "rewrite/simplify.hpp"
#include "rewrite/transposes.hpp"
#include "targets/common/attention_fusion.hpp"
#include "targets/common/channel_selection.hpp"
#include "targets/common/layout.hpp"
#include "targets/common/respelling.hpp"

namespace edgewise {
namespace {

bool is_float32(const Node& node) { return node.output()->dtype() == DType::kFloat32; }

bool is_not_recurrence(const Node& node) { return !node.op().is<ops::Recurrence>(); }

bool is_not_transposed(const Node& node) { return !node.op().is<ops::ConvTranspose>(); }

bool fits_accumulator(const Node& node) {
  const Dim products = products_per_sum(node);
  return !products.is_static() || products.value() <= ops::kMostIntegerProducts;
}

constexpr std::array<Constraint, 4> kConstraints = {{
    {"float32", "only layers in float32 or narrower are quantized", is_float32},
    {"recurrence", "an LSTM, GRU or RNN multiplies only its input in int8, and not its state", is_not_recurrence},
    {"transposed-conv",
     "an int8 ConvTranspose has constant weights and bias, known sizes if it has an output_shape, and strides within "
     "its kernel, which are 1 if it is dilated or depthwise",
     is_not_transposed},
    {"accumulator", "an int8 sum has at most 33,025 products, so that int32 always holds it", fits_accumulator},
}};
static_assert(ops::kMostIntegerProducts == 33025);

void rewrite_and_clean(Graph& graph, const Rules& rules) { rewrite(graph, joined({cleanup_rules(), rules})); }

}  // namespace

std::span<const Constraint> host_constraints() { return kConstraints; }

Rules host_legalizing_rules() {
  return joined({{composite_rule(), widening_rule(), implied_rank_rule(), transposed_conv_rule(), recurrence_rule()},
                 coded_weight_rules()});
}

void move_data_as_codes(Graph& graph) {
  rewrite_and_clean(graph, {channel_selection_rule()});
  // Before and after, as moving codes both replaces QuantizeLinear nodes and makes new ones.
  note_meanings_of_codes(graph);
  rewrite_and_clean(graph, code_movement_rules());
  note_meanings_of_codes(graph);
}

void lower_to_layers(Graph& graph) {
  rewrite_and_clean(graph,
                    joined({layer_rules(), {integer_product_rule(), global_pool_rule(), channel_selection_rule()}}));
  rewrite_and_clean(graph, fusion_rules());
  for_each_graph(graph, [](Graph& part) { move_channels_last(part); });
  // Transposes that cancelled may have stood between a layer and what follows it.
  rewrite_and_clean(graph, joined({transpose_rules(), {dynamic_transpose_rule()}, fusion_rules()}));
}

void fuse_attention(Graph& graph) { rewrite(graph, {attention_rule()}); }

void lower_for_host(Graph& graph) {
  lower_to_layers(graph);
  fuse_attention(graph);
}

}  // namespace edgewise
