#pragma once

#include <type_traits>

#include "kernels/generic/functions.hpp"

// Kernels that combine rows, or work along one.

namespace edgewise::kernels {

/// Folds kVectors neighbouring vectors down the rows, as `fold(so_far, next, entry)`. Only the first kBytes of a
/// vector count.
template <int kVectors, int64_t kBytes, class Vector, class Fold>
[[gnu::flatten]] static inline void fold_columns(const CombineJob job, int64_t row_bytes, Vector start,
                                                 const Fold fold) {
  for (int64_t result = 0; result < job.results; ++result) {
    const int64_t first = result * job.table_step;
    for_each_span(row_bytes, kVectors * kBytes, [&](int64_t at) {
      const std::byte* base = job.base + result * job.base_step + at;
      Vector folded[kVectors];
      for (Vector& vector : folded) {
        vector = start;
      }
#pragma GCC unroll 1
      for (int64_t entry = first; entry < first + job.count; ++entry) {
        for (int i = 0; i < kVectors; ++i) {
          folded[i] = fold(folded[i], load_first<Vector, kBytes>(base + job.offsets[entry] + i * kBytes), entry);
        }
      }
      for (int i = 0; i < kVectors; ++i) {
        store_first<kBytes>(job.output + result * row_bytes + at + i * kBytes, folded[i]);
      }
    });
  }
}

template <class Vector, class Fold>
static inline void fold_rows(const CombineJob& job, Vector start, const Fold& fold) {
  const auto row_bytes = static_cast<int64_t>(job.columns * sizeof start[0]);
  if (row_bytes >= 4 * kRegisterBytes) return fold_columns<4, kRegisterBytes>(job, row_bytes, start, fold);
  if (row_bytes >= 2 * kRegisterBytes) return fold_columns<2, kRegisterBytes>(job, row_bytes, start, fold);
  if (row_bytes >= kRegisterBytes) return fold_columns<1, kRegisterBytes>(job, row_bytes, start, fold);
  if (row_bytes >= 16) return fold_columns<1, 16>(job, row_bytes, start, fold);
  if (row_bytes >= 8) return fold_columns<1, 8>(job, row_bytes, start, fold);
  if (row_bytes >= 4) return fold_columns<1, 4>(job, row_bytes, start, fold);
  fold_columns<1, 1>(job, row_bytes, start, fold);
}

/// NaN wins, from either side.
template <class Isa>
inline Floats larger(Floats a, Floats b) {
  return b == b ? Isa::at_least(a, b) : b;  // NOLINT(misc-redundant-expression): the test for NaN
}

template <class Isa>
void maximum_of_rows(const CombineJob& job, Element element) {
  using SignedBytes = int8_t __attribute__((vector_size(sizeof(Bytes))));
  const auto larger_code = [](auto a, auto b, int64_t /*entry*/) { return a > b ? a : b; };
  if (element == Element::kUint8) return fold_rows(job, Bytes{}, larger_code);
  if (element == Element::kInt8) return fold_rows(job, SignedBytes{} + INT8_MIN, larger_code);
  fold_rows(job, splat(-kInfinity), [](Floats a, Floats b, int64_t /*entry*/) { return larger<Isa>(a, b); });
}

/// Linear interpolation, where the general loops would cost more than the arithmetic.
template <class Isa>
[[gnu::flatten]] static void blend_two_rows(const CombineJob job, const float* weights) {
  const int64_t row_bytes = job.columns * kStepBytes;
  for (int64_t result = 0; result < job.results; ++result) {
    const int64_t entry = result * job.table_step;
    const std::byte* a = job.base + result * job.base_step + job.offsets[entry];
    const std::byte* b = job.base + result * job.base_step + job.offsets[entry + 1];
    const Floats of_a = splat(weights[entry]);
    const Floats of_b = splat(weights[entry + 1]);
    for_each_span(row_bytes, kRegisterBytes, [&](int64_t at) {
      const Floats first = Isa::fma(load<Floats>(a + at), of_a, Floats{});
      store(job.output + result * row_bytes + at, Isa::fma(load<Floats>(b + at), of_b, first));
    });
  }
}

template <class Isa>
void weighted_sum_of_rows(const CombineJob& job, const float* weights) {
  if (job.count == 2 && job.columns >= kWidth) return blend_two_rows<Isa>(job, weights);
  fold_rows(job, Floats{},
            [=](Floats sum, Floats next, int64_t entry) { return Isa::fma(next, splat(weights[entry]), sum); });
}

template <class Isa>
[[gnu::flatten]] void arithmetic(const ArithmeticJob& shared_job) {
  const ArithmeticJob job = shared_job;
  const auto map = [job](const auto& function) {
    for_each_block<Isa>(job.count, [&](const auto& read, const auto& write) {
      const Block<Isa> a = job.a_step == 0 ? Block<Isa>::all(*job.a) : read(job.a);
      const Block<Isa> b = job.b_step == 0 ? Block<Isa>::all(*job.b) : read(job.b);
      write(job.output, a.map(function, b));
    });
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

/// Folds the upper half of a vector onto the lower, until one lane is left.
template <class Vector, class Fold>
[[gnu::always_inline]] static inline float fold_lanes(Vector lanes, const Fold& fold) {
  if constexpr (sizeof(Vector) == 4 * sizeof(float)) {
    return fold(fold(lanes[0], lanes[2]), fold(lanes[1], lanes[3]));
  } else {
    using Four = float __attribute__((vector_size(16)));
    using Eight = float __attribute__((vector_size(32)));
    using Half = std::conditional_t<sizeof(Vector) == sizeof(Eight), Four, Eight>;
    const auto* halves = reinterpret_cast<const std::byte*>(&lanes);
    return fold_lanes(fold(load<Half>(halves), load<Half>(halves + sizeof(Half))), fold);
  }
}

/// Along a row, so many partial sums take the elements in turns, on every instruction set.
inline constexpr int64_t kPartialSums = 32;

/// Folds a row by `add(sums, vector)`. The last turn ends with the row, and has `neutral` for what is not new.
template <class Term>
[[gnu::always_inline]] static inline float sum_of_terms(const float* row, int64_t count, float neutral,
                                                        const Term& add) {
  constexpr int kVectors = kPartialSums / kWidth;
  Floats sums[kVectors] = {};
  int64_t done = 0;
  for (; done + kPartialSums <= count; done += kPartialSums) {
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector] = add(sums[vector], load<Floats>(row + done + vector * kWidth));
    }
  }
  Ints lanes;
  for (int lane = 0; lane < kWidth; ++lane) {
    lanes[lane] = lane;
  }
#pragma GCC unroll 8
  for (int vector = 0; vector < kVectors; ++vector) {
    const int64_t first = count - kPartialSums + vector * kWidth;
    if (first + kWidth <= done) continue;
    Floats last = splat(neutral);
    if (first >= 0) {
      last = lanes < static_cast<int32_t>(done - first) ? last : load<Floats>(row + first);
    } else {
      for (int64_t lane = -first; lane < kWidth; ++lane) {
        last[lane] = row[first + lane];
      }
    }
    sums[vector] = add(sums[vector], last);
  }
  // Always the upper half onto the lower.
  for (int half = kVectors / 2; half > 0; half /= 2) {
    for (int vector = 0; vector < half; ++vector) {
      sums[vector] += sums[vector + half];
    }
  }
  return fold_lanes(sums[0], [](auto a, auto b) { return a + b; });
}

template <class Isa>
float sum(const float* row, int64_t count) {
  // In parts, which keeps the rounding error of a long row small.
  constexpr int64_t kPart = 4096;
  double total = 0;
  for (int64_t start = 0; start < count; start += kPart) {
    total += sum_of_terms(row + start, smaller(kPart, count - start), 0, [](Floats a, Floats b) { return a + b; });
  }
  return static_cast<float>(total);
}

/// Passes over NaN.
template <class Isa>
[[gnu::flatten]] float largest_number(const float* row, int64_t count) {
  Block<Isa> most = Block<Isa>::all(-kInfinity);
  for_each_block<Isa>(count,
                      [&](const auto& read, const auto& /*write*/) { most = most.map(Isa::at_least, read(row)); });
  const Floats lanes = Isa::at_least(Isa::at_least(most.a, most.b), Isa::at_least(most.c, most.d));
  // Adding 0 drops the sign of a zero, which would depend on the width.
  return fold_lanes(lanes, [](auto a, auto b) { return a > b ? a : b; }) + 0;
}

template <class Isa>
float maximum(const float* row, int64_t count) {
  int32_t nans = 0;
  for (int64_t i = 0; i < count; ++i) {
    nans |= __builtin_isnan(row[i]);
  }
  return nans != 0 ? __builtin_nanf("") : largest_number<Isa>(row, count);
}

/// Each stage of a row waits for the one before it, so a few rows go through a stage together.
inline constexpr int64_t kRowsTogether = 4;

/// Calls every `stage(input, output, place)` for every row. `place` tells the rows apart that go together.
template <class... Stages>
[[gnu::always_inline]] static inline void in_stages(const RowsJob job, const Stages&... stages) {
  for (int64_t first = 0; first < job.rows; first += kRowsTogether) {
    const int64_t end = smaller(first + kRowsTogether, job.rows);
    const auto run = [&](const auto& stage) {
#pragma GCC unroll 1
      for (int64_t row = first; row < end; ++row) {
        stage(job.input + row * job.columns, job.output + row * job.columns, row - first);
      }
    };
    (run(stages), ...);
  }
}

template <class Isa>
[[gnu::flatten]] void softmax(const RowsJob& job) {
  const int64_t count = job.columns;
  float tops[kRowsTogether];
  float inverses[kRowsTogether];
  const auto find_top = [&](const float* row, float* /*output*/, int64_t place) {
    tops[place] = largest_number<Isa>(row, count);
  };
  const auto exponentiate = [&](const float* row, float* output, int64_t place) {
    const Block<Isa> top = Block<Isa>::all(tops[place]);
    for_each_block<Isa>(count, [&](const auto& read, const auto& write) { write(output, decay(top - read(row))); });
  };
  const auto add_up = [&](const float* /*row*/, const float* output, int64_t place) {
    inverses[place] = 1 / sum<Isa>(output, count);
  };
  const auto divide = [&](const float* /*row*/, float* output, int64_t place) {
    const float inverse = inverses[place];
    for (int64_t i = 0; i < count; ++i) {
      output[i] *= inverse;
    }
  };
  in_stages(job, find_top, exponentiate, add_up, divide);
}

template <class Isa>
[[gnu::flatten]] void layer_norm(const RowsJob& job, const float* scale, const float* bias, float epsilon) {
  const int64_t count = job.columns;
  float means[kRowsTogether];
  float inverses[kRowsTogether];
  const auto find_mean = [&](const float* row, float* /*output*/, int64_t place) {
    means[place] = sum<Isa>(row, count) / static_cast<float>(count);
  };
  const auto find_spread = [&](const float* row, float* /*output*/, int64_t place) {
    const float mean = means[place];
    const float squares =
        sum_of_terms(row, count, mean, [=](Floats total, Floats x) { return Isa::fma(x - mean, x - mean, total); });
    inverses[place] = 1 / __builtin_sqrtf(squares / static_cast<float>(count) + epsilon);
  };
  const auto normalize = [&](const float* row, float* output, int64_t place) {
    const Block<Isa> mean = Block<Isa>::all(means[place]);
    const float inverse = inverses[place];
    for_each_block<Isa>(count, [&](const auto& read, const auto& write) {
      const Block<Isa> normal = (read(row) - mean) * inverse;
      write(output, normal.fma(read(scale), bias != nullptr ? read(bias) : Block<Isa>::all(0)));
    });
  };
  in_stages(job, find_mean, find_spread, normalize);
}

}  // namespace edgewise::kernels
