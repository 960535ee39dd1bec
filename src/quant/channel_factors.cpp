#include "quant/channel_factors.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ir/naming.hpp"
#include "ops/evaluation.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/normalization.hpp"
#include "quant/channel_map.hpp"
#include "rewrite/driver.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

using rules::BinaryKind;
using rules::UnaryKind;

class Rescaler {
 public:
  Rescaler(Graph& graph, const Placement& placement, LayerFilter accepts)
      : graph_(graph), map_(graph, placement, accepts), factors_(map_.channel_count(), 1) {}

  /// Takes the names that it uses out of `pending`.
  void apply(const ChannelFactors& given, std::set<std::string>& pending) {
    for (const ChannelMap::Group& group : map_.groups()) {
      const auto is_named = [&](const ChannelMap::Source& source) { return given.contains(source.value->name()); };
      if (std::none_of(group.sources.begin(), group.sources.end(), is_named)) continue;
      for (const ChannelMap::Source& source : group.sources) {
        if (pending.erase(source.value->name()) == 1) take_factors(source, given.at(source.value->name()));
      }
      rescale(group);
    }
  }

 private:
  void take_factors(const ChannelMap::Source& source, const std::vector<float>& factors) {
    if (std::ssize(factors) != source.channels) {
      fail("the plan has {} channel factors for '{}', which has {} channels", factors.size(), source.value->name(),
           source.channels);
    }
    std::copy(factors.begin(), factors.end(), factors_.begin() + source.first_channel);
  }

  /// They broadcast to the value.
  Tensor factors_of(const Value& value, bool inverted) const {
    const Tensor& channels = map_.channels_of(value);
    std::vector<float> numbers;
    for (const int64_t channel : channels.values<int64_t>()) {
      numbers.push_back(inverted ? 1 / factors_[channel] : factors_[channel]);
    }
    Extents extents = channels.extents();
    extents.erase(extents.begin(), std::find_if(extents.begin(), extents.end(), [](int64_t n) { return n != 1; }));
    return Tensor::of(extents, numbers);
  }

  /// Marks `even` as `original` divided by its factors.
  void mark_as_even(Patch& patch, Value* even, const Value& original) const {
    patch.rename(even, original.name() + std::string(kEvenSuffix));
    if (original.meaning() == nullptr) return;
    Meaning meaning = *original.meaning();
    const Tensor factors = factors_of(original, false).reshaped(map_.channels_of(original).extents());
    const Tensor upright = meaning.permutation.empty() ? factors : transposed(factors, inverse(meaning.permutation));
    meaning.factors = meaning.factors ? evaluate(ops::Binary{BinaryKind::kMul}, {*meaning.factors, upright}) : upright;
    patch.set_meaning(even, std::make_shared<Meaning>(std::move(meaning)));
  }

  Value* add_even(Patch& patch, Value* original) const {
    Value* even = patch.add(ops::Binary{BinaryKind::kMul}, {original, patch.constant(factors_of(*original, true))});
    mark_as_even(patch, even, *original);
    return even;
  }

  Value* add_restored(Patch& patch, Value* even, const Value& original) const {
    Value* restored = patch.add(ops::Binary{BinaryKind::kMul}, {even, patch.constant(factors_of(original, false))});
    patch.rename(restored, original.name() + "_restored");
    patch.set_meaning(restored, original.meaning());
    return restored;
  }

  void rescale(const ChannelMap::Group& group) {
    std::set<const Node*> members;
    for (const Value* value : group.moved) {
      members.insert(value->producer());
    }
    std::set<const Node*> layers;
    for (const ChannelMap::Reader& reader : group.readers) {
      layers.insert(reader.layer);
      scale_weights(reader);
    }
    const auto takes_even = [&](const Use& use) {
      return members.contains(use.node) || (layers.contains(use.node) && use.index == 0);
    };
    for (const ChannelMap::Source& source : group.sources) {
      Value* value = source.value;
      Patch patch(graph_, value->producer() != nullptr ? value->producer() : value->uses().front().node);
      Value* even = add_even(patch, value);
      // Where the floats exist anyway, other readers keep them.
      Value* plain = is_made_as_codes(*value) ? add_restored(patch, even, *value) : value;
      for (const Use& use : value->uses()) {
        patch.redirect(use, takes_even(use) ? even : plain);
      }
      patch.commit();
    }
    for (Value* value : group.moved) {
      Patch patch(graph_, value->producer());
      Value* plain = add_restored(patch, value, *value);
      for (const Use& use : value->uses()) {
        if (!takes_even(use)) patch.redirect(use, plain);
      }
      mark_as_even(patch, value, *value);
      patch.commit();
    }
  }

  void scale_weights(const ChannelMap::Reader& reader) {
    const WeightRuns runs(*reader.layer);
    const Tensor weights = rules::scaled(*reader.layer->constant_input(1), runs.length,
                                         [&](int64_t run) { return factors_[reader.channels[runs.channel_of(run)]]; });
    Patch patch(graph_, reader.layer);
    patch.redirect({reader.layer, 1}, patch.constant(weights, reader.layer->input(1)->name()));
    patch.commit();
  }

  Graph& graph_;
  ChannelMap map_;
  std::vector<float> factors_;  // by channel
};

/// A positive factor commutes with a rectifier, and can then join the weights before it.
Outcome factor_before_rectifier(const Node& node, Patch& patch) {
  const Tensor* factors = is_kind(&node, BinaryKind::kMul) ? node.constant_input(1) : nullptr;
  const Node* rectifier = factors != nullptr ? rules::private_producer(node.input(0)) : nullptr;
  if (!is_kind(rectifier, UnaryKind::kRelu) && !is_kind(rectifier, UnaryKind::kLeakyRelu)) return Outcome::no_match();
  Value* sums = rectifier->input(0);
  const bool has_weights = privately_produced_by<ops::Conv>(sums) || privately_produced_by<ops::Gemm>(sums) ||
                           privately_produced_by<ops::BatchNorm>(sums);
  if (!has_weights || !rules::is_positive(*factors)) return Outcome::no_match();
  Value* product = patch.add(node.op(), {sums, node.input(1)});
  return rules::replace_by(node, patch.add_copy_of(*rectifier, {product})->output(), patch);
}

}  // namespace

void apply_channel_factors(Graph& graph, const ChannelFactors& factors, LayerFilter accepts) {
  if (factors.empty()) return;
  const Placement placement = choose_placement(graph, accepts);
  std::set<std::string> pending;
  for (const auto& [name, list] : factors) {
    pending.insert(name);
  }
  for_each_graph(graph, [&](Graph& part) { Rescaler(part, placement, accepts).apply(factors, pending); });
  if (!pending.empty()) {
    const std::vector<std::string> names(pending.begin(), pending.end());
    fail("the plan has channel factors for values that cannot take them: {}; was it made for another model or target?",
         join_some(names));
  }
  const Rule commute{"factor-before-rectifier", Exactness::kReassociating, factor_before_rectifier};
  rewrite(graph, joined({{commute}, rules::weight_rules(), rules::layer_norm_rules()}));
  name_values(graph);
}

}  // namespace edgewise
