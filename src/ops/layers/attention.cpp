#include "ops/layers/attention.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/softmax.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

Shape operand_shape(const Inference& node, size_t input, const Permutation& axes) {
  node.expect_dtype(input, DType::kFloat32);
  node.expect_rank(input, 2, kAnyNumber);
  if (axes.size() != node.rank(input) || !is_permutation(axes)) {
    fail("the axes of its input {} are no permutation", input);
  }
  return permute(node.shape(input), axes);
}

Shape shape_of_scores(const AttentionLayer& layer, const Inference& node) {
  return matmul_shape(operand_shape(node, kData, layer.query_axes),
                      operand_shape(node, AttentionLayer::kKeys, layer.key_axes));
}

}  // namespace

void AttentionLayer::fields(Fields& field) {
  field("query_axes", query_axes);
  field("key_axes", key_axes);
  field("value_axes", value_axes);
  field("score_scale", score_scale);
  field("zeroes_nan", zeroes_nan);
  fused.fields(field);
}

Traits AttentionLayer::traits() { return {.inputs = {2, kMask + 1}, .since_opset = 0}; }

void AttentionLayer::infer(Inference& node) const {
  node.set_dtype(fused.output_dtype);
  const Shape scores = shape_of_scores(*this, node);
  if (node.has(kMask)) {
    node.expect_dtype(kMask, DType::kFloat32);
    node.expect_rank(kMask, 0, scores.size());
    const Shape masked = broadcast(scores, node.shape(kMask));
    for (size_t axis = 0; axis < scores.size(); ++axis) {
      Inference::expect_equal(scores[axis], masked[axis], "the sizes of the scores and of their mask");
    }
  }
  const Fact weights{{DType::kFloat32, scores}};
  const Fact values{{DType::kFloat32, operand_shape(node, kWeights, value_axes)}};
  std::vector<const Fact*> last_inputs = {&weights, &values};
  for (size_t input = kWeights + 1; input < kLayerInputCount; ++input) {
    last_inputs.push_back(node.has(input) ? &node.input(input) : nullptr);
  }
  node.output().type = infer_types(MatMulLayer{.fused = fused}, last_inputs, 1).front().type;
}

void AttentionLayer::eval(Evaluation& node) const {
  Tensor scores =
      evaluate(MatMul{}, {transposed(node.input(kData), query_axes), transposed(node.input(kKeys), key_axes)});
  scores = evaluate(Binary{Binary::Kind::kMul}, {scores, Tensor::scalar(score_scale)});
  if (node.has(kMask)) scores = evaluate(Binary{Binary::Kind::kAdd}, {scores, node.input(kMask)});
  std::vector<double> weights = evaluate(Softmax{}, {scores}).to_doubles();
  if (zeroes_nan) {
    std::ranges::replace_if(
        weights, [](double weight) { return std::isnan(weight); }, 0);
  }
  const Tensor values = transposed(node.input(kWeights), value_axes);
  fused.eval(node, multiply_matrices(weights, scores.extents(), values.to_doubles(), values.extents()));
}

Dim AttentionLayer::macs(const Inference& node) const {
  const Shape scores = shape_of_scores(*this, node);
  const Dim depth = node.shape(kData)[query_axes.back()];
  return product(scores) * depth + product(*node.output().type.shape) * scores.back();
}

}  // namespace edgewise::ops
