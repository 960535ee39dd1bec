#include "ops/math/determinant.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/work.hpp"

namespace edgewise::ops {
namespace {

/// By Gaussian elimination in place, with the largest pivot of each column.
double determinant_of(double* matrix, int64_t size) {
  const auto row = [&](int64_t index) { return matrix + index * size; };
  double determinant = 1;
  for (int64_t column = 0; column < size; ++column) {
    int64_t best = column;
    for (int64_t other = column + 1; other < size; ++other) {
      if (std::fabs(row(other)[column]) > std::fabs(row(best)[column])) best = other;
    }
    if (best != column) {
      std::swap_ranges(row(best), row(best + 1), row(column));
      determinant = -determinant;
    }
    const double pivot = row(column)[column];
    determinant *= pivot;
    for (int64_t other = column + 1; other < size && pivot != 0; ++other) {
      const double factor = row(other)[column] / pivot;
      for (int64_t i = column + 1; i < size; ++i) {
        row(other)[i] -= factor * row(column)[i];
      }
    }
  }
  return determinant;
}

}  // namespace

Traits Determinant::traits() { return {.since_opset = 11}; }

void Determinant::infer(Inference& node) {
  node.expect_float(0);
  node.expect_rank(0, 2, kAnyNumber);
  const Shape& x = node.shape(0);
  Inference::expect_equal(x[x.size() - 2], x.back(), "the rows and columns of the matrices");
  node.set_shape(Shape(x.begin(), x.end() - 2));
}

int64_t Determinant::work(const Inference& node) {
  const int64_t side = node.shape(0).back().value();
  return work_of_outputs(node, checked_multiply(side, checked_multiply(side, side)));
}

void Determinant::eval(Evaluation& node) {
  std::vector<double> matrices = node.input(0).to_doubles();
  const int64_t size = node.input(0).extents().back();
  std::vector<double> determinants(count_elements(node.output_extents()));
  for (int64_t i = 0; i < std::ssize(determinants); ++i) {
    determinants[i] = determinant_of(matrices.data() + i * size * size, size);
  }
  node.set_doubles(determinants);
}

void Determinant::write(NodeWriter& node) { bfloat16_needs(node, 22); }

}  // namespace edgewise::ops
