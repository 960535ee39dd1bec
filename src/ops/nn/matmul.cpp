#include "ops/nn/matmul.hpp"

#include <numeric>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/nn/broadcasting.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

/// Adds the product of a row and a matrix of `depth` rows to `sums`.
template <class Number>
void add_row_product(const Number* row, const Number* matrix, int64_t depth, std::span<Number> sums) {
  const auto columns = std::ssize(sums);
  int64_t k = 0;
  // Four rows at a time: storing the sums is what the plain loop below spends its time on.
  for (; k + 4 <= depth; k += 4) {
    const Number a0 = row[k];
    const Number a1 = row[k + 1];
    const Number a2 = row[k + 2];
    const Number a3 = row[k + 3];
    const Number* b = matrix + k * columns;
    for (int64_t j = 0; j < columns; ++j) {
      sums[j] = sums[j] + a0 * b[j] + a1 * b[columns + j] + a2 * b[2 * columns + j] + a3 * b[3 * columns + j];
    }
  }
  for (; k < depth; ++k) {
    for (int64_t j = 0; j < columns; ++j) {
      sums[j] += row[k] * matrix[k * columns + j];
    }
  }
}

template <class Number>
std::vector<Number> multiply(std::span<const Number> a, Extents a_extents, std::span<const Number> b,
                             Extents b_extents) {
  if (a_extents.size() == 1) a_extents.insert(a_extents.begin(), 1);
  if (b_extents.size() == 1) b_extents.push_back(1);
  const Extents y_extents = extents_of(matmul_shape(shape_of(a_extents), shape_of(b_extents)));
  std::vector<Number> y(count_elements(y_extents));
  if (y.empty()) return y;

  // Each row of the result takes one row of a, and a whole matrix of b.
  const Extents a_strides = broadcast_strides(a_extents, y_extents.size());
  const Extents b_strides = broadcast_strides(b_extents, y_extents.size());
  const int64_t columns = y_extents.back();
  Extents row(y_extents.size() - 1, 0);
  for (int64_t offset = 0; offset < std::ssize(y); offset += columns) {
    const int64_t a_offset = std::inner_product(row.begin(), row.end(), a_strides.begin(), int64_t{0});
    const int64_t b_offset = std::inner_product(row.begin(), row.end() - 1, b_strides.begin(), int64_t{0});
    add_row_product(a.data() + a_offset, b.data() + b_offset, a_extents.back(), std::span(y).subspan(offset, columns));
    next_index(row, y_extents);
  }
  return y;
}

/// Integers are multiplied and added as unsigned ones, which wrap where signed ones would be undefined.
std::vector<uint64_t> to_unsigned(const Tensor& tensor) {
  const std::vector<int64_t> values = tensor.to_integers();
  return {values.begin(), values.end()};
}

std::vector<uint64_t> multiply_integers(const Tensor& a, const Tensor& b) {
  return multiply<uint64_t>(to_unsigned(a), a.extents(), to_unsigned(b), b.extents());
}

void set_unsigned(const Evaluation& node, const std::vector<uint64_t>& values) {
  node.set_integers(std::vector<int64_t>(values.begin(), values.end()));
}

void check_dtypes(const Inference& node) {
  if (node.dtype(0) == DType::kBool) fail("input 0 must hold numbers, but is bool");
  node.expect_dtype(1, node.dtype(0));
  if (node.has(2)) node.expect_dtype(2, node.dtype(0));
}

void require_opset_for_dtype(NodeWriter& node) {
  const DType dtype = node.inputs[0].operand->dtype();
  if (is_integer(dtype)) node.require_opset(size_of(dtype) >= 4 ? 9 : NodeWriter::kNoOpset);
  if (dtype == DType::kBfloat16) node.require_opset(13);
}

}  // namespace

Shape matmul_shape(const Shape& a, const Shape& b) {
  if (a.empty() || b.empty() || differs(a.back(), b[b.size() == 1 ? 0 : b.size() - 2])) {
    fail("the shapes {} and {} cannot be multiplied as matrices", format_shape(a), format_shape(b));
  }
  const auto batch_of = [](const Shape& shape) {
    return Shape(shape.begin(), shape.end() - (shape.size() > 1 ? 2 : 1));
  };
  Shape shape = broadcast(batch_of(a), batch_of(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

std::vector<double> multiply_matrices(std::span<const double> a, const Extents& a_extents, std::span<const double> b,
                                      const Extents& b_extents) {
  return multiply(a, a_extents, b, b_extents);
}

Traits MatMul::traits() { return {.inputs = {2, 2}, .quant_role = QuantRole::kWeighted}; }

void MatMul::infer(Inference& node) const {
  check_dtypes(node);
  node.set_shape(matmul_shape(node.shape(0), node.shape(1)));
}

void MatMul::eval(Evaluation& node) const {
  const Tensor& a = node.input(0);
  const Tensor& b = node.input(1);
  if (is_integer(a.dtype())) return set_unsigned(node, multiply_integers(a, b));
  node.set_doubles(multiply_matrices(a.to_doubles(), a.extents(), b.to_doubles(), b.extents()));
}

void MatMul::write(NodeWriter& node) { require_opset_for_dtype(node); }

Dim MatMul::macs(const Inference& node) { return product(*node.output().type.shape) * node.shape(0).back(); }

void Gemm::fields(Fields& field) {
  field("alpha", alpha);
  field("beta", beta);
  field("transA", trans_a);
  field("transB", trans_b);
}

Traits Gemm::traits() { return {.inputs = {2, 3}, .quant_role = QuantRole::kWeighted}; }

void Gemm::infer(Inference& node) const {
  check_dtypes(node);
  node.set_shape(unknown_shape(2));
  for (const size_t index : {0, 1}) {
    if (node.input(index).type.shape) node.expect_rank(index, 2, 2);
  }
  const auto matrix = [&](size_t index, bool transpose) {
    return transpose ? Shape{node.shape(index)[1], node.shape(index)[0]} : node.shape(index);
  };
  const Shape shape = matmul_shape(matrix(0, trans_a), matrix(1, trans_b));
  node.set_shape(shape);
  if (node.has(2)) expect_broadcasts_to(node.shape(2), shape, "C");
}

void Gemm::eval(Evaluation& node) const {
  const Tensor a = trans_a ? transposed(node.input(0), {1, 0}) : node.input(0);
  const Tensor b = trans_b ? transposed(node.input(1), {1, 0}) : node.input(1);
  // As in BLAS, a beta of zero leaves C unread.
  const bool has_c = node.has(2) && beta != 0;
  const Tensor c = broadcast_to(has_c ? node.input(2) : Tensor::zeros(a.dtype(), {}), node.output_extents());

  if (is_integer(a.dtype()) && alpha == 1 && (beta == 1 || !has_c)) {
    std::vector<uint64_t> y = multiply_integers(a, b);
    const std::vector<uint64_t> addends = to_unsigned(c);
    for (size_t i = 0; i < y.size(); ++i) {
      y[i] += addends[i];
    }
    return set_unsigned(node, y);
  }
  std::vector<double> y = multiply_matrices(a.to_doubles(), a.extents(), b.to_doubles(), b.extents());
  const std::vector<double> addends = c.to_doubles();
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = alpha * y[i] + (has_c ? beta * addends[i] : 0);
  }
  node.set_doubles(y);
}

void Gemm::read(NodeReader& node) {
  if (node.opset < 7) node.take("broadcast");  // C now always may
}

void Gemm::write(NodeWriter& node) {
  require_opset_for_dtype(node);
  if (node.opset >= 11 || node.has(2)) return;
  node.inputs.resize(3);
  node.inputs[2].constant = Tensor::zeros(node.inputs[0].operand->dtype(), {1});
}

Dim Gemm::macs(const Inference& node) const {
  return product(*node.output().type.shape) * node.shape(0)[trans_a ? 0 : 1];
}

}  // namespace edgewise::ops
