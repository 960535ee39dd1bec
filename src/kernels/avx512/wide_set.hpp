#pragma once

#include "kernels/generic/instantiate.hpp"

namespace edgewise::kernels {

static_assert(kRegisterBytes == kWidestVectorBytes);

/// The kernels on 512 bits. Rows that would not fill their vectors go to those of AVX2, which give the same bits.
/// `Accumulating` has the Isa's `fma` for sums that stay in one register; `Pairs` and `Quads` are vpdpwssd and
/// vpdpbusd.
template <class Isa, class Accumulating, class Pairs, class Quads>
static KernelSet avx512_vnni_set() {
  constexpr int64_t kBlock = Block<Isa>::kFloats;
  KernelSet set = avx2_kernels();
  set.name = "avx512-vnni";
  set.byte_products = ByteProducts::kUnsigned;
  set.tile_panels = FloatProducts<Isa>::kMostVectors;
  set.shorts_per_cycle = 56;
  set.bytes_per_cycle = 112;
  set.dot_floats = kDotOf<FloatProducts<Accumulating>>;
  set.dot_shorts = kDotOf<IntegerProducts<Pairs, Product::kShorts>>;
  set.dot_bytes = kDotOf<IntegerProducts<Quads, Product::kBytes>>;
  set.depthwise_bytes = depthwise<StackedTaps<Quads>>;
  set.winograd_weights = winograd_weights<Isa>;
  set.winograd_output = winograd_output<Isa>;
  set.depthwise_floats = [](const DepthwiseJob& job) {
    (job.channels > kLanes ? depthwise<FloatTaps<Isa>> : avx2_kernels().depthwise_floats)(job);
  };
  set.winograd_input = [](const WinogradInputJob& job) {
    (job.channels >= 2 * kWidth ? winograd_input<Isa> : avx2_kernels().winograd_input)(job);
  };
  set.finish = [](const FinishJob& job) { (job.columns >= kWidth ? finish_wide<Isa> : avx2_kernels().finish)(job); };
  set.requantize = [](const FinishJob& job, const CodeBounds& bounds) {
    (job.columns >= kWidth ? requantize<Isa> : avx2_kernels().requantize)(job, bounds);
  };
  set.weighted_sum_of_rows = [](const CombineJob& job, const float* weights) {
    if (job.count == 2 && job.columns >= kWidth) return blend_two_rows<Isa>(job, weights);
    avx2_kernels().weighted_sum_of_rows(job, weights);
  };
  set.softmax = [](const RowsJob& job) { (job.columns >= kBlock ? softmax<Isa> : avx2_kernels().softmax)(job); };
  set.layer_norm = [](const RowsJob& job, const float* scale, const float* bias, float epsilon) {
    (job.columns >= kBlock ? layer_norm<Isa> : avx2_kernels().layer_norm)(job, scale, bias, epsilon);
  };
  return set;
}

}  // namespace edgewise::kernels
