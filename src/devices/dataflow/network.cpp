#include "devices/dataflow/network.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise::dataflow {

int64_t Edge::first_row(int64_t row) const {
  return std::clamp<int64_t>(floor_divide(row * stride - padding, repeats), 0, rows);
}

int64_t Edge::end_row(int64_t row) const {
  return std::clamp<int64_t>(floor_divide(row * stride - padding, repeats) + window, 0, rows);
}

}  // namespace edgewise::dataflow
