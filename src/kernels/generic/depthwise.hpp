#pragma once

#include "kernels/generic/vectors.hpp"

// In both kernels the last vector of a pixel may spill into the pixels after it, so it goes first and is overwritten.
// They work on a copy of the job, which their stores cannot alias.

namespace edgewise::kernels {

template <class Isa>
void depthwise_floats(const DepthwiseJob& shared_job) {
  const DepthwiseJob job = shared_job;
  for (int64_t channel = (job.channels - 1) / kLanes * kLanes; channel >= 0; channel -= kLanes) {
    const std::byte* weights = job.weights + channel / kLanes * job.tap_count * kVectorBytes;
    for (int64_t first = 0; first < job.pixels; first += kDepthwisePixels) {
      const int64_t start = first * job.pixel_stride + channel * sizeof(float);
      Floats sums[kDepthwisePixels] = {};
      int64_t tap = 0;
      do {
        const Floats weight = load<Floats>(weights + tap * kVectorBytes);
#pragma GCC unroll 8
        for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
          sums[pixel] = Isa::fma(load<Floats>(job.taps[tap] + start + pixel * job.pixel_stride), weight, sums[pixel]);
        }
      } while (++tap < job.tap_count);
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
        store(job.sums + ((first + pixel) * job.channels + channel) * sizeof(float), sums[pixel]);
      }
    }
  }
}

/// Interleaving two taps lets one instruction multiply and add both.
template <class Isa>
void depthwise_integers(const DepthwiseJob& shared_job) {
  constexpr int kPixels = kDepthwisePixels / 2;
  constexpr int64_t kChannels = 2 * kLanes;
  const DepthwiseJob job = shared_job;
  for (int64_t channel = (job.channels - 1) / kChannels * kChannels; channel >= 0; channel -= kChannels) {
    const std::byte* weights = job.weights + channel / kChannels * job.tap_count * kVectorBytes;
    for (int64_t first = 0; first < job.pixels; first += kPixels) {
      const int64_t start = first * job.pixel_stride + channel * sizeof(int16_t);
      Sums sums[kPixels][2] = {};
      int64_t tap = 0;
      do {
        const Sums first_weights = load<Sums>(weights + tap * kVectorBytes);
        const Sums second_weights = load<Sums>(weights + (tap + 1) * kVectorBytes);
#pragma GCC unroll 4
        for (int pixel = 0; pixel < kPixels; ++pixel) {
          const int64_t at = start + pixel * job.pixel_stride;
          const Interleaved inputs =
              Isa::interleave(load<Shorts>(job.taps[tap] + at), load<Shorts>(job.taps[tap + 1] + at));
          sums[pixel][0] = Isa::add_pair_products(sums[pixel][0], inputs.first, first_weights);
          sums[pixel][1] = Isa::add_pair_products(sums[pixel][1], inputs.second, second_weights);
        }
        tap += 2;
      } while (tap < job.tap_count);
#pragma GCC unroll 4
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        std::byte* output = job.sums + ((first + pixel) * job.channels + channel) * sizeof(int32_t);
        store(output, lower_half(sums[pixel][0]));
        store(output + sizeof(HalfSums), lower_half(sums[pixel][1]));
        store(output + 2 * sizeof(HalfSums), upper_half(sums[pixel][0]));
        store(output + 3 * sizeof(HalfSums), upper_half(sums[pixel][1]));
      }
    }
  }
}

}  // namespace edgewise::kernels
