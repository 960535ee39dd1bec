#pragma once

#include "kernels/generic/functions.hpp"

// Kernels that combine rows, or work along one.

namespace edgewise::kernels {

/// Folds kVectors neighbouring vectors down the rows, as `fold(so_far, next, row)`.
template <class Vector, int kVectors, class Fold>
static inline void fold_columns(const CombineJob job, int64_t row_bytes, Vector start, const Fold fold) {
  for_each_block(row_bytes, kVectors * sizeof(Vector), [&](int64_t at) {
    Vector results[kVectors];
    for (Vector& result : results) {
      result = start;
    }
    for (int64_t row = 0; row < job.count; ++row) {
      const std::byte* input = job.base + job.offsets[row] + at;
      for (int i = 0; i < kVectors; ++i) {
        results[i] = fold(results[i], load<Vector>(input + i * sizeof(Vector)), row);
      }
    }
    for (int i = 0; i < kVectors; ++i) {
      store(job.output + at + i * sizeof(Vector), results[i]);
    }
  });
}

template <class Vector, class Fold>
static inline void fold_rows(const CombineJob& job, Vector start, const Fold& fold) {
  constexpr auto kWidth = static_cast<int64_t>(sizeof(Vector));
  const auto row_bytes = static_cast<int64_t>(job.columns * sizeof start[0]);
  if (row_bytes >= 4 * kWidth) return fold_columns<Vector, 4>(job, row_bytes, start, fold);
  if (row_bytes >= kWidth) return fold_columns<Vector, 1>(job, row_bytes, start, fold);
  Vector result = start;
  for (int64_t row = 0; row < job.count; ++row) {
    Vector next = {};
    std::memcpy(&next, job.base + job.offsets[row], row_bytes);
    result = fold(result, next, row);
  }
  std::memcpy(job.output, &result, row_bytes);
}

/// NaN wins, from either side.
template <class Isa>
inline Floats larger(Floats a, Floats b) {
  return b == b ? Isa::at_least(a, b) : b;  // NOLINT(misc-redundant-expression): the test for NaN
}

template <class Isa>
void maximum_of_rows(const CombineJob& job, Element element) {
  using SignedBytes = int8_t __attribute__((vector_size(sizeof(Bytes))));
  const auto larger_code = [](auto a, auto b, int64_t /*row*/) { return a > b ? a : b; };
  if (element == Element::kUint8) return fold_rows(job, Bytes{}, larger_code);
  if (element == Element::kInt8) return fold_rows(job, SignedBytes{} + INT8_MIN, larger_code);
  fold_rows(job, splat(-kInfinity), [](Floats a, Floats b, int64_t /*row*/) { return larger<Isa>(a, b); });
}

template <class Isa>
void weighted_sum_of_rows(const CombineJob& job, const float* weights) {
  fold_rows(job, Floats{},
            [=](Floats sum, Floats next, int64_t row) { return Isa::fma(next, splat(weights[row]), sum); });
}

template <class Isa>
void arithmetic(const ArithmeticJob& job) {
  const auto map = [job](const auto& function) {
    for (int64_t i = 0; i < job.count; i += kLanes) {
      const int64_t left = job.count - i;
      const Floats a = job.a_step == 0 ? splat(*job.a) : load_some(job.a + i, left);
      const Floats b = job.b_step == 0 ? splat(*job.b) : load_some(job.b + i, left);
      store_some(job.output + i, left, function(a, b));
    }
  };
  switch (job.operation) {
    case Arithmetic::kAdd:
      return map([](Floats a, Floats b) { return a + b; });
    case Arithmetic::kSubtract:
      return map([](Floats a, Floats b) { return a - b; });
    case Arithmetic::kMultiply:
      return map([](Floats a, Floats b) { return a * b; });
    case Arithmetic::kDivide:
      return map([](Floats a, Floats b) { return a / b; });
    case Arithmetic::kMinimum:
      return map([](Floats a, Floats b) { return -larger<Isa>(-a, -b); });
    case Arithmetic::kMaximum:
      return map([](Floats a, Floats b) { return larger<Isa>(a, b); });
  }
}

static inline float sum_of_lanes(Floats v) { return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])); }

template <class Isa>
float sum(const float* row, int64_t count) {
  // Partial sums keep the rounding error of a long row small.
  constexpr int64_t kPartial = 1024;
  Floats total = {};
  for (int64_t start = 0; start < count; start += kPartial) {
    Floats partial = {};
    for (int64_t i = start; i < smaller(count, start + kPartial); i += kLanes) {
      partial += load_some(row + i, count - i);
    }
    total += partial;
  }
  return sum_of_lanes(total);
}

template <class Isa>
float maximum(const float* row, int64_t count) {
  Floats lanes = splat(-kInfinity);
  for (int64_t i = 0; i < count; i += kLanes) {
    lanes = larger<Isa>(lanes, load_some(row + i, count - i, -kInfinity));
  }
  float result = lanes[0];
  for (int lane = 1; lane < kLanes; ++lane) {
    if (lanes[lane] > result || __builtin_isnan(lanes[lane])) result = lanes[lane];
  }
  return result;
}

template <class Isa>
void softmax(const float* row, int64_t count, float* output) {
  const float top = maximum<Isa>(row, count);
  Floats total = {};
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats share = exp<Isa>(load_some(row + i, count - i, -kInfinity) - top);
    store_some(output + i, count - i, share);
    total += share;
  }
  const float inverse = 1 / sum_of_lanes(total);
  for (int64_t i = 0; i < count; i += kLanes) {
    store_some(output + i, count - i, load_some(output + i, count - i) * inverse);
  }
}

template <class Isa>
void layer_norm(const float* row, int64_t count, const float* scale, const float* bias, float epsilon, float* output) {
  const float mean = sum<Isa>(row, count) / static_cast<float>(count);
  Floats squares = {};
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats centred = load_some(row + i, count - i, mean) - mean;
    squares = Isa::fma(centred, centred, squares);
  }
  const Floats inverse = 1 / Isa::sqrt(splat(sum_of_lanes(squares) / static_cast<float>(count) + epsilon));
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t left = count - i;
    const Floats shift = bias != nullptr ? load_some(bias + i, left) : Floats{};
    const Floats normal = (load_some(row + i, left) - mean) * inverse;
    store_some(output + i, left, Isa::fma(normal, load_some(scale + i, left), shift));
  }
}

}  // namespace edgewise::kernels
