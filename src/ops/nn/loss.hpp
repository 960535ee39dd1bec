#pragma once

#include <limits>

#include "ops/op.hpp"

namespace edgewise::ops {

/// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which takes a LogSoftmax first and may give that too.
/// Inputs: scores [N, C, ...], labels [N, ...], weights? [C].
struct Loss {
  enum class Reduction { kNone, kSum, kMean };

  bool softmax = false;
  Reduction reduction = Reduction::kMean;
  int64_t ignore_index = std::numeric_limits<int64_t>::min();  // which is no label

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
