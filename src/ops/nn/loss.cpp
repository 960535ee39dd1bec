#include "ops/nn/loss.hpp"

#include <array>
#include <numeric>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/reduction/lanes.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kScores, kLabels, kWeights };

constexpr std::array<std::string_view, 3> kReductionNames = {"none", "sum", "mean"};

}  // namespace

std::string_view Loss::name() const { return softmax ? "SoftmaxCrossEntropyLoss" : "NegativeLogLikelihoodLoss"; }

void Loss::fields(Fields& field) {
  field("reduction", reduction, kReductionNames);
  field("ignore_index", ignore_index);
}

Traits Loss::traits() const { return {.inputs = {2, 3}, .outputs = {1, softmax ? 2U : 1U}, .since_opset = 12}; }

void Loss::infer(Inference& node) const {
  node.expect_float(kScores);
  if (node.dtype(kLabels) != DType::kInt32) node.expect_dtype(kLabels, DType::kInt64);
  if (node.has(kWeights)) node.expect_dtype(kWeights, node.dtype(kScores));
  if (reduction != Reduction::kNone) node.set_shape({});
  node.expect_rank(kScores, 2, kAnyNumber);
  Shape samples = node.shape(kScores);
  samples.erase(samples.begin() + 1);
  if (reduction == Reduction::kNone) node.set_shape(samples);
  if (node.output_count() > 1) node.set_shape(node.shape(kScores), 1);
  node.expect_rank(kLabels, samples.size(), samples.size());
  for (size_t axis = 0; axis < samples.size(); ++axis) {
    Inference::expect_equal(node.shape(kLabels)[axis], samples[axis], "the sizes of the labels and of the scores");
  }
  if (!node.has(kWeights)) return;
  node.expect_rank(kWeights, 1, 1);
  Inference::expect_equal(node.shape(kWeights)[0], node.shape(kScores)[1], "the numbers of weights and of classes");
}

void Loss::eval(Evaluation& node) const {
  Tensor scores = node.input(kScores).cast(DType::kFloat64);
  if (softmax) scores = evaluate(Softmax{.log = true, .axis = 1}, {scores});
  const std::span<const double> likelihoods = scores.values<double>();
  const Lanes classes(scores.extents(), 1, 2);
  const std::vector<int64_t> labels = node.input(kLabels).to_integers();
  const std::vector<double> weights = node.has(kWeights) ? node.input(kWeights).to_doubles() : std::vector<double>();

  std::vector<double> losses(labels.size(), 0);
  double total_weight = 0;
  for (int64_t sample = 0; sample < std::ssize(labels); ++sample) {
    const int64_t label = labels[sample];
    if (label == ignore_index) continue;
    if (label < 0 || label >= classes.length) fail("the label {} is none of the {} classes", label, classes.length);
    const double weight = weights.empty() ? 1 : weights[label];
    losses[sample] = -weight * likelihoods[classes.offset(sample, label)];
    total_weight += weight;
  }
  if (reduction != Reduction::kNone) {
    const double sum = std::accumulate(losses.begin(), losses.end(), 0.0);
    losses.assign(1, reduction == Reduction::kMean ? sum / total_weight : sum);
  }
  node.set_doubles(losses);
  if (node.output_count() > 1) node.set_doubles(likelihoods, 1);
}

void Loss::write(NodeWriter& node) const { bfloat16_needs(node, softmax ? 13 : 22); }

}  // namespace edgewise::ops
