#pragma once

#include "kernels/generic/finish.hpp"

namespace edgewise::kernels {

/// kCount columns, down all the rows, so that their numbers stay in registers. A part of a block repeats its vectors,
/// which the compiler then computes once.
template <class Isa, int64_t kCount, bool kHasResidual, bool kIsBounded, class Function>
[[gnu::always_inline]] static inline void requantize_columns(const FinishJob& job, const CodeBounds& bounds,
                                                             int64_t column, const Function& activate) {
  const auto block_of = [](const auto& vector_at) {
    return Block<Isa>::of([&](int64_t i) { return vector_at(i % kCount); });
  };
  const auto by_column = [&](const float* numbers) {
    return block_of([&](int64_t i) { return load<Floats>(numbers + column + i); });
  };
  const Block<Isa> scale = by_column(job.scale);
  const Block<Isa> bias = by_column(job.bias);
  const Block<Isa> multipliers = by_column(bounds.multipliers);
  const Block<Isa> residual_scale =
      job.residual_scales != nullptr ? by_column(job.residual_scales) : Block<Isa>::all(job.residual_scale);
  const Bytes lowest = kIsBounded ? load<Bytes>(bounds.lowest + column) : Bytes{};
  const Bytes highest = kIsBounded ? load<Bytes>(bounds.highest + column) : Bytes{};
  const UnsignedCodes codes = as_unsigned(job.output_format);
  const UnsignedCodes residual_codes = as_unsigned(job.residual_format);
  for (int64_t row = 0; row < job.rows; ++row) {
    Block<Isa> values = block_of(SumReader<Isa>{job.source + (row * job.source_stride + column) * kStepBytes});
    values = values.fma(scale, bias);
    if constexpr (kHasResidual) {
      const CodeReader<Isa> residual{job.residual + row * job.residual_stride + column, residual_codes};
      values = block_of(residual).fma(residual_scale, values);
    }
    Bytes rounded = Isa::saturate_to_bytes(activate(values) * multipliers, codes.zero_point);
    if constexpr (kIsBounded) {
      rounded = rounded < lowest ? lowest : rounded;
      rounded = rounded > highest ? highest : rounded;
    }
    store_first<kCount>(job.output + row * job.output_stride + column, rounded ^ codes.flip);
  }
}

/// It works on copies of its arguments, which its stores cannot alias.
template <class Isa, bool kHasResidual, bool kIsBounded, class Function>
[[gnu::flatten, gnu::noinline]] static void requantize_rows(const FinishJob job, const CodeBounds bounds,
                                                            const Function activate) {
  constexpr int64_t kBlock = Block<Isa>::kFloats;
  int64_t column = 0;
  for (; column + kBlock <= job.columns; column += kBlock) {
    requantize_columns<Isa, kBlock, kHasResidual, kIsBounded>(job, bounds, column, activate);
  }
  if (column + kBlock / 2 <= job.columns) {
    requantize_columns<Isa, kBlock / 2, kHasResidual, kIsBounded>(job, bounds, column, activate);
    column += kBlock / 2;
  }
  for (; column < job.columns; column += kWidth) {
    const int64_t start = smaller(column, job.columns - kWidth);
    requantize_columns<Isa, kWidth, kHasResidual, kIsBounded>(job, bounds, start, activate);
  }
}

template <class Isa, bool kIsBounded = false, class Function>
static void requantize_with(const FinishJob& job, const CodeBounds& bounds, const Function& activate) {
  if (job.residual != nullptr) return requantize_rows<Isa, true, kIsBounded>(job, bounds, activate);
  requantize_rows<Isa, false, kIsBounded>(job, bounds, activate);
}

template <class Isa>
void requantize(const FinishJob& job, const CodeBounds& bounds) {
  using X = Block<Isa>;
  const float alpha = job.activation.alpha;
  const float beta = job.activation.beta;
  switch (job.activation.kind) {
    case Activation::Kind::kLeakyRelu:
      return requantize_with<Isa>(job, bounds, [=](X x) { return leaky_relu(x, alpha); });
    case Activation::Kind::kHardSwish:
      return requantize_with<Isa>(job, bounds, [=](X x) { return x * hard_sigmoid(x, alpha, beta); });
    case Activation::Kind::kSwish:
      return requantize_with<Isa>(job, bounds, [=](X x) { return swish(x, alpha); });
    case Activation::Kind::kGelu:
      return requantize_with<Isa>(job, bounds, [](X x) { return gelu(x); });
    default:
      if (bounds.lowest != nullptr) return requantize_with<Isa, true>(job, bounds, [](X x) { return x; });
      return requantize_with<Isa>(job, bounds, [](X x) { return x; });
  }
}

}  // namespace edgewise::kernels
