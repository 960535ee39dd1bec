#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "tensor/tensor.hpp"

// The numbers in constants. One weight may be most of a model, so these never hold more than a little of it as doubles.

namespace edgewise::rules {

bool is_all(const Tensor& tensor, double number);
bool is_finite(const Tensor& tensor);
bool is_positive(const Tensor& tensor);

/// Multiplies each run of `run_length` elements by its own factor, rounding once.
Tensor scaled(const Tensor& tensor, int64_t run_length, FunctionRef<double(int64_t run)> factor_of);
Tensor scaled(const Tensor& tensor, double factor);

}  // namespace edgewise::rules
