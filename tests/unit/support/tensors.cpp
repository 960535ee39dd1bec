#include "support/tensors.hpp"

#include <algorithm>
#include <cmath>

namespace edgewise::testing {

Tensor random_tensor(Random& random, DType dtype, const Extents& extents) {
  std::vector<double> values(count_elements(extents));
  for (double& value : values) {
    if (is_float(dtype)) {
      value = random.uniform(-2, 2);
      continue;
    }
    IntegerRange range = range_of(dtype);
    if (size_of(dtype) > 1) range = {std::max<int64_t>(range.lowest, -9), 9};
    const int64_t extreme = random.chance(0.5F) ? range.lowest : range.highest;
    value = static_cast<double>(random.chance(0.2F) ? extreme : random.integer(range.lowest, range.highest));
  }
  return Tensor::from_doubles(dtype, extents, values);
}

std::vector<Tensor> random_inputs(Random& random, const Graph& graph, int64_t open_size) {
  std::vector<Tensor> inputs;
  for (const Value* input : graph.inputs()) {
    Extents extents;
    for (const Dim& dim : *input->shape()) {
      extents.push_back(dim.is_static() ? dim.value() : open_size);
    }
    inputs.push_back(random_tensor(random, input->dtype(), extents));
  }
  return inputs;
}

::testing::AssertionResult identical(const Tensor& actual, const Tensor& expected) {
  if (!is_float(expected.dtype()) && actual.to_integers() != expected.to_integers() && close(actual, expected, 0)) {
    return ::testing::AssertionFailure() << "the integers differ beyond the precision of a double";
  }
  return close(actual, expected, 0);
}

::testing::AssertionResult close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.type() != expected.type()) {
    return ::testing::AssertionFailure() << actual.type().to_string() << " instead of " << expected.type().to_string();
  }
  const std::vector<double> got = actual.to_doubles();
  const std::vector<double> wanted = expected.to_doubles();
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) largest = std::max(largest, std::fabs(value));
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (std::fabs(got[i] - wanted[i]) <= tolerance * largest) continue;
    return ::testing::AssertionFailure() << "element " << i << " of " << expected.type().to_string() << " is " << got[i]
                                         << " instead of " << wanted[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace edgewise::testing
