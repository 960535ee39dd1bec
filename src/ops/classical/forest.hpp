#pragma once

#include "ops/classical/scores.hpp"

namespace edgewise::ops {

/// Decision trees, in the one form that all of ONNX's spellings are brought to.
class Forest {
 public:
  // Both are in the order of TreeEnsemble's codes.
  enum class Test : uint8_t { kLessOrEqual, kLess, kGreaterOrEqual, kGreater, kEqual, kNotEqual, kMember, kLeaf };
  enum class Aggregate { kAverage, kSum, kMin, kMax };

  struct Node {
    Test test = Test::kLeaf;
    bool nan_passes = false;
    int64_t feature = 0;
    double threshold = 0;
    size_t if_true = 0;
    size_t if_false = 0;

    // A leaf's part of `votes`, or the part of `members` that a node tests for.
    size_t begin = 0;
    size_t end = 0;
  };

  struct Vote {
    size_t target;
    double weight;
  };

  /// Every index among these is in range.
  struct Parts {
    std::vector<Node> nodes = {};
    std::vector<size_t> roots = {};
    std::vector<Vote> votes = {};
    std::vector<double> members = {};
    int64_t targets = 1;
    Aggregate aggregate = Aggregate::kSum;
    std::vector<double> base_values = {};  // none, one for all targets, or one for each
    PostTransform post_transform = PostTransform::kNone;
  };

  /// Fails on a cycle, so that every walk ends in a leaf.
  explicit Forest(Parts parts);

  /// For a node that takes [N, F], or one row as [F], and gives [N, targets].
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  int64_t work(const Inference& node) const;

 private:
  bool passes(const Node& node, double value) const;
  void score(const double* features, std::span<double> scores, std::vector<bool>& has_vote) const;

  Parts parts_;
  int64_t highest_feature_ = -1;
};

}  // namespace edgewise::ops
