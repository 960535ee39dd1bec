#pragma once

#include <array>

#include "ops/inference.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {

/// The distance from each row of one matrix to each row of another. skl2onnx writes it for nearest neighbours.
struct CDist {
  enum class Metric { kSquared, kEuclidean };
  static constexpr std::array<std::string_view, 2> kMetrics = {"sqeuclidean", "euclidean"};

  Metric metric = Metric::kSquared;

  static std::string_view name() { return "com.microsoft.CDist"; }
  static Traits traits() { return {.inputs = {2, 2}}; }

  void fields(Fields& field) { field("metric", metric, kMetrics); }

  static void infer(Inference& node) {
    node.expect_float(0);
    node.expect_dtype(1, node.dtype(0));
    node.expect_rank(0, 2, 2);
    node.expect_rank(1, 2, 2);
    Inference::expect_equal(node.shape(0)[1], node.shape(1)[1], "the lengths of the rows");
    node.set_shape({node.shape(0)[0], node.shape(1)[0]});
  }

  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const {
    const Term rows(builder, inputs[0]);
    const Term columns = Term(builder, inputs[1]).transpose({1, 0});
    const Term lengths =
        (rows * rows).reduce(Reduce::Kind::kSum, {1}) + (columns * columns).reduce(Reduce::Kind::kSum, {0});
    // Rounding may take the distance of near rows below zero.
    const Term squared = (lengths - rows.matmul(columns) * 2).apply(Unary::Kind::kRelu);
    return {metric == Metric::kEuclidean ? squared.apply(Unary::Kind::kSqrt) : squared};
  }
};

}  // namespace edgewise::ops
