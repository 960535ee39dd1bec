#pragma once

#include "kernels/generic/finish.hpp"

namespace edgewise::kernels {

/// It works on copies of its arguments, which its stores cannot alias.
template <class Isa, bool kHasResidual, class Function>
[[gnu::flatten, gnu::noinline]] static void requantize_rows(const FinishJob job, const CodeBounds bounds,
                                                            const Function activate) {
  constexpr int64_t kBlock = Block<Isa>::kFloats;
  const UnsignedCodes codes = as_unsigned(job.output_format);
  const UnsignedCodes residual_codes = as_unsigned(job.residual_format);
  const ResidualScales<Isa> residual_scales(job);
  for (int64_t row = 0; row < job.rows; ++row) {
    const SumReader<Isa> sums{job.source + row * job.source_stride * kStepBytes};
    std::byte* output = job.output + row * job.output_stride;
    const auto value_at = [&](int64_t column) {
      const Floats value = Isa::fma(sums(column), load<Floats>(job.scale + column), load<Floats>(job.bias + column));
      if constexpr (!kHasResidual) return value;
      const CodeReader<Isa> residual{job.residual + row * job.residual_stride, residual_codes};
      return Isa::fma(residual(column), residual_scales(column), value);
    };
    // A part of a block repeats its vectors, which the compiler then computes once.
    const auto write = [&]<int64_t kCount>(int64_t column) {
      const auto values = Block<Isa>::of([&](int64_t i) { return value_at(column + i % kCount); });
      const auto multipliers =
          Block<Isa>::of([&](int64_t i) { return load<Floats>(bounds.multipliers + column + i % kCount); });
      const Bytes rounded = Isa::saturate_to_bytes(activate(values) * multipliers, codes.zero_point);
      const auto lowest = load<Bytes>(bounds.lowest + column);
      const auto highest = load<Bytes>(bounds.highest + column);
      const Bytes raised = rounded < lowest ? lowest : rounded;
      store_first<kCount>(output + column, (raised > highest ? highest : raised) ^ codes.flip);
    };
    int64_t column = 0;
    for (; column + kBlock <= job.columns; column += kBlock) {
      write.template operator()<kBlock>(column);
    }
    if (column + kBlock / 2 <= job.columns) {
      write.template operator()<kBlock / 2>(column);
      column += kBlock / 2;
    }
    for (; column < job.columns; column += kWidth) {
      write.template operator()<kWidth>(smaller(column, job.columns - kWidth));
    }
  }
}

template <class Isa>
void requantize(const FinishJob& job, const CodeBounds& bounds) {
  const auto run = [&](const auto& activate) {
    if (job.residual != nullptr) return requantize_rows<Isa, true>(job, bounds, activate);
    requantize_rows<Isa, false>(job, bounds, activate);
  };
  using X = Block<Isa>;
  const float alpha = job.activation.alpha;
  const float beta = job.activation.beta;
  switch (job.activation.kind) {
    case Activation::Kind::kLeakyRelu:
      return run([=](X x) { return leaky_relu(x, alpha); });
    case Activation::Kind::kHardSwish:
      return run([=](X x) { return x * hard_sigmoid(x, alpha, beta); });
    case Activation::Kind::kSwish:
      return run([=](X x) { return swish(x, alpha); });
    case Activation::Kind::kGelu:
      return run([](X x) { return gelu(x); });
    default:
      return run([](X x) { return x; });
  }
}

}  // namespace edgewise::kernels
