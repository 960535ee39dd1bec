#include "ops/classical/listed_trees.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "ops/classical/attributes.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {
namespace {

constexpr std::array<std::string_view, 4> kAggregateNames = {"AVERAGE", "SUM", "MIN", "MAX"};

/// The position of each node in the lists, by its tree and then its id.
using Positions = std::unordered_map<int64_t, std::unordered_map<int64_t, size_t>>;

Forest::Test test_named(const std::string& mode) {
  static constexpr std::array<std::string_view, 6> kComparisons = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                                   "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  if (mode == "LEAF") return Forest::Test::kLeaf;
  for (size_t i = 0; i < kComparisons.size(); ++i) {
    if (mode == kComparisons[i]) return static_cast<Forest::Test>(i);
  }
  fail("'nodes_modes' holds '{}', which is neither LEAF nor a comparison such as BRANCH_LEQ", mode);
}

size_t position_of(const Positions& positions, int64_t tree, int64_t id) {
  if (const auto nodes = positions.find(tree); nodes != positions.end()) {
    if (const auto node = nodes->second.find(id); node != nodes->second.end()) return node->second;
  }
  fail("a branch or weight refers to node {} of tree {}, which does not exist", id, tree);
}

Positions add_nodes(const ListedTrees& trees, Forest::Parts& parts) {
  const std::vector<double> thresholds = trees.thresholds.to_doubles();
  const size_t count = trees.node_ids.size();
  expect_same_lengths(
      {{"nodes_nodeids", count},
       {"nodes_treeids", trees.node_trees.size()},
       {"nodes_modes", trees.modes.size()},
       {"nodes_featureids", trees.features.size()},
       {"nodes_values", thresholds.size()},
       {"nodes_truenodeids", trees.if_true.size()},
       {"nodes_falsenodeids", trees.if_false.size()},
       {"nodes_missing_value_tracks_true", trees.nan_passes.empty() ? count : trees.nan_passes.size()}});
  Positions positions;
  for (size_t i = 0; i < count; ++i) {
    std::unordered_map<int64_t, size_t>& tree = positions[trees.node_trees[i]];
    if (tree.empty()) parts.roots.push_back(i);
    if (!tree.emplace(trees.node_ids[i], i).second) {
      fail("tree {} has two nodes with the id {}", trees.node_trees[i], trees.node_ids[i]);
    }
  }
  parts.nodes.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const Forest::Test test = test_named(trees.modes[i]);
    if (test == Forest::Test::kLeaf) continue;
    parts.nodes[i] = {.test = test,
                      .nan_passes = !trees.nan_passes.empty() && trees.nan_passes[i] != 0,
                      .feature = trees.features[i],
                      .threshold = thresholds[i],
                      .if_true = position_of(positions, trees.node_trees[i], trees.if_true[i]),
                      .if_false = position_of(positions, trees.node_trees[i], trees.if_false[i])};
  }
  return positions;
}

void add_votes(const ListedTrees& trees, const Positions& positions, Forest::Parts& parts) {
  const std::vector<double> weights = trees.vote_weights.to_doubles();
  for (const std::vector<int64_t>* ids : {&trees.vote_trees, &trees.vote_nodes, &trees.vote_targets}) {
    if (ids->size() == weights.size()) continue;
    fail("each of the {} weights needs the id of a tree, of a node, and of a target or class", weights.size());
  }
  std::vector<std::pair<size_t, size_t>> by_node;
  for (size_t i = 0; i < weights.size(); ++i) {
    by_node.emplace_back(position_of(positions, trees.vote_trees[i], trees.vote_nodes[i]), i);
  }
  std::sort(by_node.begin(), by_node.end());
  for (const auto& [position, vote] : by_node) {
    const int64_t target = trees.vote_targets[vote];
    if (target < 0 || target >= parts.targets) fail("a weight is for target or class {} of {}", target, parts.targets);
    Forest::Node& node = parts.nodes[position];
    if (node.begin == node.end) node.begin = parts.votes.size();
    parts.votes.push_back({static_cast<size_t>(target), weights[vote]});
    node.end = parts.votes.size();
  }
}

const Forest& forest_of(const TreeRegressor& op) {
  return op.forest.get([&] {
    Forest::Parts parts{.targets = op.targets,
                        .aggregate = op.aggregate,
                        .base_values = op.trees.base_values.to_doubles(),
                        .post_transform = op.trees.post_transform};
    const Positions positions = add_nodes(op.trees, parts);
    add_votes(op.trees, positions, parts);
    return Forest(std::move(parts));
  });
}

bool sums_to_probability(const ListedTrees& trees) {
  if (trees.post_transform != PostTransform::kNone && trees.post_transform != PostTransform::kProbit) return false;
  const std::vector<double> weights = trees.vote_weights.to_doubles();
  return std::none_of(weights.begin(), weights.end(), [](double weight) { return weight < 0; });
}

}  // namespace

void ListedTrees::Numbers::fields(Fields& field, const std::string& name) {
  field(name, list);
  field(name + "_as_tensor", tensor);
}

std::vector<double> ListedTrees::Numbers::to_doubles() const {
  return list.empty() ? tensor.to_doubles() : std::vector<double>(list.begin(), list.end());
}

void ListedTrees::fields(Fields& field, const std::string& votes) {
  field("nodes_treeids", node_trees);
  field("nodes_nodeids", node_ids);
  field("nodes_modes", modes);
  field("nodes_featureids", features);
  thresholds.fields(field, "nodes_values");
  field("nodes_truenodeids", if_true);
  field("nodes_falsenodeids", if_false);
  field("nodes_missing_value_tracks_true", nan_passes);
  field(votes + "_treeids", vote_trees);
  field(votes + "_nodeids", vote_nodes);
  field(votes + "_ids", vote_targets);
  vote_weights.fields(field, votes + "_weights");
  base_values.fields(field, "base_values");
  field("post_transform", post_transform, kPostTransformNames);
}

void TreeRegressor::fields(Fields& field) {
  trees.fields(field, "target");
  field("n_targets", targets);
  field("aggregate_function", aggregate, kAggregateNames);
}

void TreeRegressor::infer(Inference& node) const {
  node.set_dtype(DType::kFloat32);
  forest_of(*this).infer(node);
}

void TreeRegressor::eval(Evaluation& node) const { forest_of(*this).eval(node); }

int64_t TreeRegressor::work(const Inference& node) const { return forest_of(*this).work(node); }

// Both are hints for speed.
void TreeRegressor::read(NodeReader& node) {
  node.take("nodes_hitrates");
  node.take("nodes_hitrates_as_tensor");
}

void TreeClassifier::fields(Fields& field) {
  trees.fields(field, "class");
  field("classlabels_int64s", labels);
}

void TreeClassifier::read(NodeReader& node) {
  refuse_strings(node, {"classlabels_strings"});
  TreeRegressor::read(node);
}

std::vector<Operand*> TreeClassifier::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  TreeRegressor regressor{trees, std::ssize(labels)};
  regressor.trees.post_transform = PostTransform::kNone;
  Term scores = Term(builder, inputs[0]).apply(regressor);
  const std::vector<int64_t>& classes = trees.vote_targets;
  if (labels.size() == 2 && std::count(classes.begin(), classes.end(), 0) == std::ssize(classes)) {
    const Term second = scores.slice(1, 0, 1);
    const Term first = sums_to_probability(trees) ? second.number(1) - second : second.apply(Unary::Kind::kNeg);
    scores = concat({first, second}, 1);
  }
  return classify(scores, labels, trees.post_transform);
}

}  // namespace edgewise::ops
