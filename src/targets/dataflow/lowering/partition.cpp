#include "targets/dataflow/lowering/partition.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "ops/nn/normalization.hpp"
#include "ops/nn/pool.hpp"
#include "ops/nn/softmax.hpp"
#include "rewrite/match.hpp"
#include "rewrite/transposes.hpp"
#include "targets/dataflow/lowering/nodes.hpp"

namespace edgewise::dataflow {
namespace {

/// The others run on the fabric only if their input is there already.
bool is_worth_a_journey(const Node& node) {
  return is_weighted(node) || node.op().is<ops::LayerNorm>() || node.op().is<ops::Softmax>() ||
         node.op().is<ops::Pool>();
}

/// It only converts or rearranges what enters or leaves the fabric.
bool is_at_border(const Node& node) {
  const Traits traits = node.op().traits();
  return traits.is_view || traits.has_effect || traits.quant_role == QuantRole::kBoundary || permutation_of(&node);
}

bool has_pole_at_zero(const Use& use) {
  using Unary = ops::Unary::Kind;
  return is_kind(use.node, Unary::kReciprocal) || is_kind(use.node, Unary::kLog) ||
         is_kind(use.node, ops::Binary::Kind::kPow) || (is_kind(use.node, ops::Binary::Kind::kDiv) && use.index == 1);
}

/// Host and fabric take turns, and each does all that it can in its turn.
class Partitioner {
 public:
  Partitioner(const Fabric& fabric, const Graph& graph, LoweringReport& report)
      : fabric_(fabric), nodes_(graph.sorted_nodes()), places_(graph.node_id_limit()), report_(report) {
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      look_ahead(**node);
    }
    for (const Node* node : nodes_) {
      place(*node);
    }
  }

  std::vector<BuiltRegion> finish() {
    std::vector<BuiltRegion> regions;
    // A region may read codes from behind a DequantizeLinear, so the later ones say what the earlier must give.
    std::set<const Value*> read_by_regions;
    for (auto entry = builders_.rbegin(); entry != builders_.rend(); ++entry) {
      const auto is_on_host = [&](const Use& use) {
        return use.node == nullptr || !places_[use.node->id()].is_on_fabric;
      };
      report_.loose.insert(report_.loose.begin(), entry->second.loose_nodes.begin(), entry->second.loose_nodes.end());
      BuiltRegion region = std::move(entry->second).finish([&](const Value& value) {
        return read_by_regions.contains(&value) || std::ranges::any_of(value.uses(), is_on_host);
      });
      read_by_regions.insert(region.inputs.begin(), region.inputs.end());
      if (!region.outputs.empty()) regions.insert(regions.begin(), std::move(region));
    }
    return regions;
  }

 private:
  struct Place {
    bool leads_to_weights = false;
    bool leads_only_to_pole = false;  // where a number that was rounded to zero would give infinity
    bool is_on_fabric = false;
    size_t turn = 0;
  };

  void look_ahead(const Node& node) {
    Place& own = places_[node.id()];
    own.leads_to_weights = is_weighted(node);
    for (const Value* output : node.outputs()) {
      for (const Use& use : output->uses()) {
        if (use.node == nullptr) continue;
        const Place& reader = places_[use.node->id()];
        own.leads_to_weights = own.leads_to_weights || reader.leads_to_weights;
        own.leads_only_to_pole = !is_weighted(node) && output->sole_consumer() != nullptr &&
                                 (has_pole_at_zero(use) || reader.leads_only_to_pole);
      }
    }
  }

  size_t first_turn(const Node& node, bool is_on_fabric) const {
    size_t turn = 0;
    for (const Value* input : node.inputs()) {
      if (input == nullptr || input->producer() == nullptr) continue;
      const Place& source = places_[input->producer()->id()];
      turn = std::max(turn, source.turn + (source.is_on_fabric && !is_on_fabric ? 1 : 0));
    }
    return turn;
  }

  void place(const Node& node) {
    Place& own = places_[node.id()];
    try {
      lower(node, builders_.try_emplace(first_turn(node, true), fabric_).first->second);
      own.is_on_fabric = true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadInput) throw;
      if (!is_at_border(node)) report_.on_host[error.what()].emplace_back(node.sources().name_or(node.op().name()));
    }
    own.turn = first_turn(node, own.is_on_fabric);
  }

  void lower(const Node& node, RegionBuilder& builder) const {
    constexpr std::string_view kNoLayer = "the fabric has no such layer";
    if (node.input(0) == nullptr || node.outputs().empty() || !node.bodies().empty()) fail(kNoLayer);
    if (builder.holds(node.output())) return;  // the layer before it took it in
    const auto is_known = [](const Value* value) { return value == nullptr || value->type().is_static(); };
    const auto is_empty = [](const Value* value) { return product(*value->shape()) == 0; };
    const auto is_vast = [](const Value* value) {
      return value != nullptr && product(*value->shape()).value() > kMostElements;
    };
    const auto is_held = [&](const Value* value) { return builder.holds(value); };
    const auto is_stored = [](const Value* value) { return value == nullptr || value->constant() != nullptr; };
    if (!std::ranges::all_of(node.inputs(), is_known) || !std::ranges::all_of(node.outputs(), is_known)) {
      fail("its sizes depend on the data");
    }
    if (std::ranges::any_of(node.inputs(), is_vast) || std::ranges::any_of(node.outputs(), is_vast)) {
      fail("one of its tensors has more than 2^31 elements");
    }
    const bool reads_nothing = is_empty(node.input(0)) ||
                               (node.op().traits().moved_inputs > 1 && std::ranges::any_of(node.inputs(), is_empty));
    if (reads_nothing || std::ranges::any_of(node.outputs(), is_empty) || node.input(0)->shape()->empty()) {
      fail("it works on a scalar, or on nothing");
    }
    if (std::ranges::none_of(node.inputs(), is_held) &&
        (!is_worth_a_journey(node) || std::ranges::all_of(node.inputs(), is_stored))) {
      fail("its input is on the processor, and it is worth no journey");
    }
    if (lower_view(node, builder)) return;
    const Place& own = places_[node.id()];
    if (own.leads_only_to_pole) {
      fail("it leads to a divisor, a power or a logarithm, which must not be rounded to zero");
    }
    if (lower_layer(node, builder) || lower_normalization(node, builder) || lower_window(node, builder)) return;
    // Floats then keep their own grids, as the boxes and scores of a detector must.
    if (!own.leads_to_weights && node.op().traits().quant_role == QuantRole::kTransparent) {
      fail("it only arranges outputs");
    }
    if (!lower_copy(node, builder)) fail(kNoLayer);
  }

  const Fabric& fabric_;
  std::vector<Node*> nodes_;
  std::vector<Place> places_;                 // by node
  std::map<size_t, RegionBuilder> builders_;  // by turn
  LoweringReport& report_;
};

}  // namespace

std::vector<BuiltRegion> lower_regions(const Fabric& fabric, const Graph& graph, LoweringReport& report) {
  return Partitioner(fabric, graph, report).finish();
}

}  // namespace edgewise::dataflow
