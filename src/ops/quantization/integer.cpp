#include "ops/quantization/integer.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/nn/broadcasting.hpp"
#include "ops/nn/matmul.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

constexpr Traits kIntegerTraits = {.inputs = {2, 4}, .since_opset = 10};

constexpr size_t zero_point_of(size_t operand) { return operand + 2; }

void infer_dtypes(const Inference& node) {
  node.set_dtype(DType::kInt32);
  for (const size_t operand : {0, 1}) {
    const DType dtype = node.dtype(operand);
    if (dtype != DType::kInt8 && dtype != DType::kUint8) {
      fail("input {} must be int8 or uint8, but is {}", operand, name_of(dtype));
    }
    if (node.has(zero_point_of(operand))) node.expect_dtype(zero_point_of(operand), dtype);
  }
}

/// A vector of zero points runs along the axis that has `later_axes` after it. Other shapes broadcast as they are.
Shape aligned(Shape zero_point, size_t later_axes) {
  if (zero_point.size() == 1) zero_point.resize(1 + later_axes, 1);
  return zero_point;
}

void check_zero_point(const Inference& node, size_t operand, size_t later_axes) {
  if (!node.has(zero_point_of(operand))) return;
  expect_broadcasts_to(aligned(node.shape(zero_point_of(operand)), later_axes), node.shape(operand),
                       fmt::format("the zero point of input {}", operand));
}

std::vector<double> centred(const Evaluation& node, size_t operand, size_t later_axes) {
  std::vector<double> values = node.input(operand).to_doubles();
  if (!node.has(zero_point_of(operand))) return values;
  const Tensor& given = node.input(zero_point_of(operand));
  const Tensor zero_point = given.reshaped(extents_of(aligned(shape_of(given.extents()), later_axes)));
  const std::vector<double> offsets = broadcast_to(zero_point, node.input(operand).extents()).to_doubles();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] -= offsets[i];
  }
  return values;
}

void set_sums(const Evaluation& node, const std::vector<double>& sums) {
  node.set_integers(std::vector<int64_t>(sums.begin(), sums.end()));
}

size_t axes_after_rows(size_t rank) { return rank > 1 ? 1 : 0; }

}  // namespace

Traits MatMulInteger::traits() { return kIntegerTraits; }

void MatMulInteger::infer(Inference& node) {
  infer_dtypes(node);
  node.set_shape(matmul_shape(node.shape(0), node.shape(1)));
  check_zero_point(node, 0, axes_after_rows(node.rank(0)));
  check_zero_point(node, 1, 0);
}

void MatMulInteger::eval(Evaluation& node) {
  const Extents& a = node.input(0).extents();
  const Extents& b = node.input(1).extents();
  set_sums(node, multiply_matrices(centred(node, 0, axes_after_rows(a.size())), a, centred(node, 1, 0), b));
}

Dim MatMulInteger::macs(const Inference& node) { return MatMul::macs(node); }

Traits ConvInteger::traits() { return kIntegerTraits; }

void ConvInteger::infer(Inference& node) const {
  infer_dtypes(node);
  node.set_shape(conv_shape(node.shape(0), node.shape(1), conv.window, conv.group));
  if (node.has(zero_point_of(0))) {
    expect_broadcasts_to(node.shape(zero_point_of(0)), {Dim(1)}, "the zero point of input 0");
  }
  check_zero_point(node, 1, node.rank(1) - 1);
}

void ConvInteger::eval(Evaluation& node) const {
  const Extents& x = node.input(0).extents();
  const Extents& weights = node.input(1).extents();
  set_sums(node,
           convolve(centred(node, 0, 0), x, centred(node, 1, weights.size() - 1), weights, conv.window, conv.group));
}

}  // namespace edgewise::ops
