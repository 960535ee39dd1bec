#include "rewrite/rules/numbers.hpp"

#include <algorithm>
#include <cmath>

namespace edgewise::rules {
namespace {

constexpr int64_t kPieceLength = 4096;

std::vector<double> piece_of(const Tensor& tensor, int64_t first) {
  return tensor.reshaped({tensor.count()}).rows(first, std::min(first + kPieceLength, tensor.count())).to_doubles();
}

template <class Predicate>
bool holds_for_all(const Tensor& tensor, const Predicate& predicate) {
  for (int64_t first = 0; first < tensor.count(); first += kPieceLength) {
    const std::vector<double> piece = piece_of(tensor, first);
    if (!std::all_of(piece.begin(), piece.end(), predicate)) return false;
  }
  return true;
}

}  // namespace

bool is_all(const Tensor& tensor, double number) {
  return holds_for_all(tensor, [&](double value) { return value == number; });
}

bool is_finite(const Tensor& tensor) {
  return holds_for_all(tensor, [](double value) { return std::isfinite(value); });
}

bool is_positive(const Tensor& tensor) {
  return holds_for_all(tensor, [](double value) { return value > 0; });
}

Tensor scaled(const Tensor& tensor, int64_t run_length, FunctionRef<double(int64_t run)> factor_of) {
  TensorDraft result(tensor.dtype(), tensor.extents());
  std::byte* next = result.bytes().data();
  int64_t run = 0;
  int64_t left_in_run = 0;
  double factor = 1;
  for (int64_t first = 0; first < tensor.count(); first += kPieceLength) {
    std::vector<double> piece = piece_of(tensor, first);
    for (double& value : piece) {
      if (left_in_run == 0) {
        factor = factor_of(run++);
        left_in_run = run_length;
      }
      value *= factor;
      --left_in_run;
    }
    const Tensor rounded = Tensor::from_doubles(tensor.dtype(), {std::ssize(piece)}, piece);
    next = std::copy(rounded.bytes().begin(), rounded.bytes().end(), next);
  }
  return result.finish();
}

Tensor scaled(const Tensor& tensor, double factor) {
  return scaled(tensor, tensor.count(), [&](int64_t /*run*/) { return factor; });
}

}  // namespace edgewise::rules
