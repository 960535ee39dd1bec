#pragma once

#include <type_traits>

#include "kernels/generic/vectors.hpp"

namespace edgewise::kernels {

template <class Isa, class Item>
inline Floats load_as_floats(const std::byte* address) {
  if constexpr (std::is_same_v<Item, float>) {
    return load<Floats>(address);
  } else {
    return to_floats(Isa::widen(load<HalfBytes>(address)));
  }
}

/// One vector of channels for kPixels outputs. Each input of a run is loaded once, and serves all the taps that meet
/// it. A run of one tap has any stride, and kStride is then 1.
template <class Isa, class Item, int kTaps, int kStride, int kPixels>
[[gnu::always_inline]] inline void depthwise_tile(const DepthwiseJob& job, int64_t channel, int64_t first_pixel) {
  const int64_t pixel_bytes = job.channels * static_cast<int64_t>(sizeof(Item));
  const int64_t input_step = kTaps == 1 ? job.stride * pixel_bytes : pixel_bytes;
  const int64_t start = first_pixel * job.stride * pixel_bytes + channel * static_cast<int64_t>(sizeof(Item));
  const std::byte* weights = job.weights + channel / kLanes * (1 + job.run_count * kTaps) * kVectorBytes;
  Floats sums[kPixels];
#pragma GCC unroll 8
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    sums[pixel] = load<Floats>(weights);
  }
  weights += kVectorBytes;
  int64_t run = 0;
  do {
    const std::byte* input = job.runs[run] + start;
#pragma GCC unroll 24
    for (int position = 0; position < (kPixels - 1) * kStride + kTaps; ++position, input += input_step) {
      asm("" : "+r"(input));  // or the compiler keeps every multiple of the step, and runs out of registers
      const Floats value = load_as_floats<Isa, Item>(input);
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int tap = position - pixel * kStride;
        if (tap >= 0 && tap < kTaps)
          sums[pixel] = Isa::fma(value, load<Floats>(weights + tap * kVectorBytes), sums[pixel]);
      }
    }
    weights += kTaps * kVectorBytes;
  } while (++run < job.run_count);
  std::byte* output = job.sums + (first_pixel * job.channels + channel) * kStepBytes;
#pragma GCC unroll 8
  for (int pixel = 0; pixel < kPixels; ++pixel, output += job.channels * kStepBytes) {
    asm("" : "+r"(output));
    store(output, sums[pixel]);
  }
}

/// It works on a copy of the job, which its stores cannot alias.
template <class Isa, class Item, int kTaps, int kStride>
[[gnu::noinline]] void depthwise_runs(const DepthwiseJob job) {
  // The last vector of a pixel may spill into the pixels after it, so it goes first and is overwritten.
  for (int64_t channel = (job.channels - 1) / kLanes * kLanes; channel >= 0; channel -= kLanes) {
    int64_t pixel = 0;
    for (; job.pixels - pixel > kDepthwisePixels; pixel += 2 * kDepthwisePixels) {
      depthwise_tile<Isa, Item, kTaps, kStride, 2 * kDepthwisePixels>(job, channel, pixel);
    }
    if (pixel < job.pixels) depthwise_tile<Isa, Item, kTaps, kStride, kDepthwisePixels>(job, channel, pixel);
  }
}

template <class Isa, class Item, int kTaps>
void depthwise_at_any_stride(const DepthwiseJob& job) {
  (job.stride == 1 ? depthwise_runs<Isa, Item, kTaps, 1> : depthwise_runs<Isa, Item, kTaps, 2>)(job);
}

template <class Isa, class Item>
void depthwise(const DepthwiseJob& job) {
  switch (job.taps_per_run) {
    case 3:
      return depthwise_at_any_stride<Isa, Item, 3>(job);
    case 5:
      return depthwise_at_any_stride<Isa, Item, 5>(job);
    case 7:
      return depthwise_at_any_stride<Isa, Item, 7>(job);
    default:
      return depthwise_runs<Isa, Item, 1, 1>(job);
  }
}

}  // namespace edgewise::kernels
