#pragma once

#include <vector>

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "ir/graph.hpp"

namespace edgewise::testing {

/// Floats from -2 to 2. Integers of 8 bits span their whole range and favour its ends; wider ones stay small.
Tensor random_tensor(Random& random, DType dtype, const Extents& extents);

/// One for each input, with every open size set to `open_size`.
std::vector<Tensor> random_inputs(Random& random, const Graph& graph, int64_t open_size = 2);

/// Equal in type, shape and every element. Zeros of either sign are equal, and so are NaNs.
::testing::AssertionResult identical(const Tensor& actual, const Tensor& expected);

/// Equal in type and shape, and no element further off than `tolerance` times the largest expected magnitude.
::testing::AssertionResult close(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);

}  // namespace edgewise::testing
