#pragma once

#include "ops/classical/derived.hpp"
#include "ops/classical/forest.hpp"

// The operators from before TreeEnsemble, which most exporters write.

namespace edgewise::ops {

/// Trees whose nodes are known by the ids of their tree and of themselves. The first node listed of a tree is its root.
struct ListedTrees {
  /// Floats, or the tensor that may stand in their place to hold doubles.
  struct Numbers {
    std::vector<float> list = {};
    Tensor tensor = {};

    void fields(Fields& field, const std::string& name);
    std::vector<double> to_doubles() const;
  };

  std::vector<int64_t> node_trees = {};
  std::vector<int64_t> node_ids = {};
  std::vector<std::string> modes = {};
  std::vector<int64_t> features = {};
  Numbers thresholds = {};
  std::vector<int64_t> if_true = {};
  std::vector<int64_t> if_false = {};
  std::vector<int64_t> nan_passes = {};

  std::vector<int64_t> vote_trees = {};
  std::vector<int64_t> vote_nodes = {};
  std::vector<int64_t> vote_targets = {};
  Numbers vote_weights = {};

  Numbers base_values = {};
  PostTransform post_transform = PostTransform::kNone;

  /// The names of the votes' attributes begin with `votes`.
  void fields(Fields& field, const std::string& votes);
};

struct TreeRegressor {
  ListedTrees trees = {};
  int64_t targets = 0;
  Forest::Aggregate aggregate = Forest::Aggregate::kSum;
  Derived<Forest> forest = {};

  static std::string_view name() { return "ai.onnx.ml.TreeEnsembleRegressor"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  int64_t work(const Inference& node) const;
  static void read(NodeReader& node);
};

/// Outputs: the labels and the scores.
///
/// For two classes, exporters cast every vote for class 0, and mean the sum as the score of the second. That is its
/// probability if no weight is negative and no logistic or softmax follows, and otherwise a margin.
struct TreeClassifier {
  ListedTrees trees = {};
  std::vector<int64_t> labels = {};

  static std::string_view name() { return "ai.onnx.ml.TreeEnsembleClassifier"; }
  void fields(Fields& field);
  static Traits traits() { return {.outputs = {2, 2}}; }
  static void read(NodeReader& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
