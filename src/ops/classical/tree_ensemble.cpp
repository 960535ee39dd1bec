#include "ops/classical/tree_ensemble.hpp"

#include <cmath>

#include "base/error.hpp"
#include "ops/classical/attributes.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {
namespace {

template <class Enum>
Enum decode(int64_t code, Enum last, std::string_view name) {
  return static_cast<Enum>(checked_index(code, static_cast<size_t>(last) + 1, name));
}

void add_branches(const TreeEnsemble& op, Forest::Parts& parts) {
  const std::vector<int64_t> modes = op.modes.to_integers();
  const std::vector<double> thresholds = op.thresholds.to_doubles();
  const size_t count = modes.size();
  expect_same_lengths({{"nodes_modes", count},
                       {"nodes_splits", thresholds.size()},
                       {"nodes_featureids", op.features.size()},
                       {"nodes_truenodeids", op.if_true.size()},
                       {"nodes_trueleafs", op.true_is_leaf.size()},
                       {"nodes_falsenodeids", op.if_false.size()},
                       {"nodes_falseleafs", op.false_is_leaf.size()},
                       {"nodes_missing_value_tracks_true", op.nan_passes.empty() ? count : op.nan_passes.size()}});
  const auto child = [&](int64_t index, int64_t is_leaf, std::string_view name) {
    return is_leaf != 0 ? count + checked_index(index, op.leaf_targets.size(), name)
                        : checked_index(index, count, name);
  };
  for (size_t i = 0; i < count; ++i) {
    parts.nodes.push_back({.test = decode(modes[i], Forest::Test::kMember, "nodes_modes"),
                           .nan_passes = !op.nan_passes.empty() && op.nan_passes[i] != 0,
                           .feature = op.features[i],
                           .threshold = thresholds[i],
                           .if_true = child(op.if_true[i], op.true_is_leaf[i], "nodes_truenodeids"),
                           .if_false = child(op.if_false[i], op.false_is_leaf[i], "nodes_falsenodeids")});
  }
  for (const int64_t root : op.roots) {
    parts.roots.push_back(checked_index(root, count, "tree_roots"));
  }
}

void add_leaves(const TreeEnsemble& op, Forest::Parts& parts) {
  const std::vector<double> weights = op.leaf_weights.to_doubles();
  expect_same_lengths({{"leaf_weights", weights.size()}, {"leaf_targetids", op.leaf_targets.size()}});
  for (size_t i = 0; i < weights.size(); ++i) {
    parts.nodes.push_back({.begin = i, .end = i + 1});
    parts.votes.push_back({checked_index(op.leaf_targets[i], op.targets, "leaf_targetids"), weights[i]});
  }
}

void share_out_members(Forest::Parts& parts) {
  size_t next = 0;
  for (Forest::Node& node : parts.nodes) {
    if (node.test != Forest::Test::kMember) continue;
    if (next >= parts.members.size()) fail("'membership_values' has fewer sets than there are nodes that test for one");
    node.begin = next;
    while (next < parts.members.size() && !std::isnan(parts.members[next])) {
      ++next;
    }
    node.end = next++;
  }
}

const Forest& forest_of(const TreeEnsemble& op) {
  return op.forest.get([&] {
    Forest::Parts parts{.members = op.members.to_doubles(),
                        .targets = op.targets,
                        .aggregate = decode(op.aggregate_function, Forest::Aggregate::kMax, "aggregate_function"),
                        .post_transform = decode(op.post_transform, PostTransform::kProbit, "post_transform")};
    add_branches(op, parts);
    add_leaves(op, parts);
    share_out_members(parts);
    return Forest(std::move(parts));
  });
}

}  // namespace

void TreeEnsemble::fields(Fields& field) {
  field("aggregate_function", aggregate_function);
  field("leaf_targetids", leaf_targets);
  field("leaf_weights", leaf_weights);
  field("membership_values", members);
  field("n_targets", targets);
  field("nodes_falseleafs", false_is_leaf);
  field("nodes_falsenodeids", if_false);
  field("nodes_featureids", features);
  field("nodes_missing_value_tracks_true", nan_passes);
  field("nodes_modes", modes);
  field("nodes_splits", thresholds);
  field("nodes_trueleafs", true_is_leaf);
  field("nodes_truenodeids", if_true);
  field("post_transform", post_transform);
  field("tree_roots", roots);
}

void TreeEnsemble::infer(Inference& node) const {
  node.expect_float(0);
  forest_of(*this).infer(node);
}

void TreeEnsemble::eval(Evaluation& node) const { forest_of(*this).eval(node); }

int64_t TreeEnsemble::work(const Inference& node) const { return forest_of(*this).work(node); }

void TreeEnsemble::read(NodeReader& node) {
  node.take("nodes_hitrates");  // a hint for speed
}

}  // namespace edgewise::ops
