#pragma once

#include "ops/classical/derived.hpp"
#include "ops/classical/forest.hpp"

namespace edgewise::ops {

/// Trees whose branches and leaves are listed apart, and refer to each other by position.
struct TreeEnsemble {
  int64_t aggregate_function = static_cast<int64_t>(Forest::Aggregate::kSum);
  std::vector<int64_t> leaf_targets = {};
  Tensor leaf_weights = {};
  Tensor members = {};  // the set of each node that tests for membership, ended by NaN
  int64_t targets = 0;
  std::vector<int64_t> false_is_leaf = {};
  std::vector<int64_t> if_false = {};
  std::vector<int64_t> features = {};
  std::vector<int64_t> nan_passes = {};
  Tensor modes = {};
  Tensor thresholds = {};
  std::vector<int64_t> true_is_leaf = {};
  std::vector<int64_t> if_true = {};
  int64_t post_transform = 0;
  std::vector<int64_t> roots = {};
  Derived<Forest> forest = {};

  static std::string_view name() { return "ai.onnx.ml.TreeEnsemble"; }
  void fields(Fields& field);
  static Traits traits() { return {}; }
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  int64_t work(const Inference& node) const;
  static void read(NodeReader& node);
};

}  // namespace edgewise::ops
