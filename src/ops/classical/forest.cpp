#include "ops/classical/forest.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/work.hpp"

namespace edgewise::ops {
namespace {

/// Peels off the nodes that no remaining one leads to. Only a cycle can stop that early.
bool has_cycle(const std::vector<Forest::Node>& nodes) {
  std::vector<size_t> parents(nodes.size());
  for (const Forest::Node& node : nodes) {
    if (node.test == Forest::Test::kLeaf) continue;
    ++parents[node.if_true];
    ++parents[node.if_false];
  }
  std::vector<size_t> peeled;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (parents[i] == 0) peeled.push_back(i);
  }
  for (size_t i = 0; i < peeled.size(); ++i) {
    const Forest::Node& node = nodes[peeled[i]];
    if (node.test == Forest::Test::kLeaf) continue;
    for (const size_t child : {node.if_true, node.if_false}) {
      if (--parents[child] == 0) peeled.push_back(child);
    }
  }
  return peeled.size() != nodes.size();
}

double combine(Forest::Aggregate aggregate, double score, double weight) {
  if (aggregate == Forest::Aggregate::kMin) return std::min(score, weight);
  return aggregate == Forest::Aggregate::kMax ? std::max(score, weight) : score + weight;
}

}  // namespace

Forest::Forest(Parts parts) : parts_(std::move(parts)) {
  if (parts_.roots.empty()) fail("it has no trees");
  if (parts_.targets < 1) fail("it must have at least one target or class, but has {}", parts_.targets);
  if (const int64_t bases = std::ssize(parts_.base_values); bases > 1 && bases != parts_.targets) {
    fail("'base_values' must have an entry for each of {} scores, but has {}", parts_.targets, bases);
  }
  if (has_cycle(parts_.nodes)) fail("the branches of a tree form a cycle");
  for (const Node& node : parts_.nodes) {
    if (node.test == Test::kLeaf) continue;
    if (node.feature < 0) fail("'nodes_featureids' holds {}, but must count from 0", node.feature);
    highest_feature_ = std::max(highest_feature_, node.feature);
  }
}

void Forest::infer(Inference& node) const {
  node.expect_rank(0, 1, 2);
  const Shape& x = node.shape(0);
  if (x.back().is_static() && x.back().value() <= highest_feature_) {
    fail("the trees read feature {}, but the input has the shape {}", highest_feature_, format_shape(x));
  }
  node.set_shape({x.size() == 2 ? x.front() : Dim(1), parts_.targets});
}

void Forest::eval(Evaluation& node) const {
  // Integers meet the thresholds as float32.
  const Tensor& x = node.input(0);
  const std::vector<double> features = (is_float(x.dtype()) ? x : x.cast(DType::kFloat32)).to_doubles();
  std::vector<double> scores(count_elements(node.output_extents()));
  std::vector<bool> has_vote;
  for (int64_t row = 0; row < std::ssize(scores) / parts_.targets; ++row) {
    allow_interrupt();
    const std::span<double> row_scores = std::span(scores).subspan(row * parts_.targets, parts_.targets);
    score(features.data() + row * x.extents().back(), row_scores, has_vote);
  }
  node.set_doubles(scores);
}

int64_t Forest::work(const Inference& node) const {
  // Trees may share their nodes.
  const int64_t longest_walk = std::ssize(parts_.nodes) + std::ssize(parts_.votes) + std::ssize(parts_.members);
  return work_of_outputs(node, checked_multiply(std::ssize(parts_.roots), longest_walk)) / parts_.targets;
}

bool Forest::passes(const Node& node, double value) const {
  if (node.nan_passes && std::isnan(value)) return true;
  switch (node.test) {
    case Test::kLessOrEqual:
      return value <= node.threshold;
    case Test::kLess:
      return value < node.threshold;
    case Test::kGreaterOrEqual:
      return value >= node.threshold;
    case Test::kGreater:
      return value > node.threshold;
    case Test::kEqual:
      return value == node.threshold;
    case Test::kNotEqual:
      return value != node.threshold;
    default:
      const auto members = std::span(parts_.members).subspan(node.begin, node.end - node.begin);
      return std::find(members.begin(), members.end(), value) != members.end();
  }
}

void Forest::score(const double* features, std::span<double> scores, std::vector<bool>& has_vote) const {
  has_vote.assign(scores.size(), false);
  for (const size_t root : parts_.roots) {
    const Node* node = &parts_.nodes[root];
    while (node->test != Test::kLeaf) {
      node = &parts_.nodes[passes(*node, features[node->feature]) ? node->if_true : node->if_false];
    }
    for (const Vote& vote : std::span(parts_.votes).subspan(node->begin, node->end - node->begin)) {
      double& total = scores[vote.target];
      total = has_vote[vote.target] ? combine(parts_.aggregate, total, vote.weight) : vote.weight;
      has_vote[vote.target] = true;
    }
  }
  const std::vector<double>& bases = parts_.base_values;
  for (size_t target = 0; target < scores.size(); ++target) {
    if (parts_.aggregate == Aggregate::kAverage) scores[target] /= static_cast<double>(parts_.roots.size());
    if (!bases.empty()) scores[target] += bases[bases.size() == 1 ? 0 : target];
  }
  transform_row(scores, parts_.post_transform);
}

}  // namespace edgewise::ops
