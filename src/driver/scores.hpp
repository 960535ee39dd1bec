#pragma once

#include <span>
#include <string>
#include <vector>

#include "tensor/tensor.hpp"

namespace edgewise {

/// A classifier's result for one run: a row of scores for each entry of the batch.
struct ClassScores {
  std::string output;
  int64_t rows = 0;
  int64_t classes = 0;
  std::vector<double> values;

  std::span<const double> row(int64_t index) const { return std::span(values).subspan(index * classes, classes); }
};

/// Scores are [classes] or [batch, classes], with any further axes of size 1. They are the output called `name`, or
/// with an empty name the first that has such a shape, floats before integers.
ClassScores find_scores(std::span<const Port> ports, std::span<const Tensor> outputs, const std::string& name);

}  // namespace edgewise
