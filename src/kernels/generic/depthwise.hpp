#pragma once

#include "kernels/generic/dot.hpp"

// A depthwise convolution reads *positions*: pixels, or pairs of pixels. A kind of `Taps` has
//
//     kRuns, read(runs, offset)               how many runs go at once, and their vector at a position
//     kGroupBytes                             of the weights of one tap that lie together
//     position_step(job)                      the bytes to the next position
//     offset_of(job, channel)                 the offset of a channel at the first position
//
// and says, for runs of `taps` taps at `stride`,
//
//     weights(taps, stride)                   how many vectors of weights a run has
//     reach(taps)                             how many positions one output reads
//     first_position(taps, stride, pixel)     where those start
//     first_weight(taps, stride, pixel)       and where their weights do

namespace edgewise::kernels {

/// For positions that are pixels, of items of kItemBytes.
template <class Products, int64_t kItemBytes>
struct PixelTaps : Products {
  static constexpr int64_t kGroupBytes = kPanelStepBytes;

  static constexpr int weights(int taps, int /*stride*/) { return taps; }
  static constexpr int reach(int taps) { return taps; }
  static int64_t position_step(const DepthwiseJob& job) { return job.channels * kItemBytes; }
  static int64_t offset_of(const DepthwiseJob& /*job*/, int64_t channel) { return channel * kItemBytes; }
  static constexpr int64_t first_position(int /*taps*/, int64_t stride, int pixel) { return pixel * stride; }
  static constexpr int first_weight(int /*taps*/, int /*stride*/, int /*pixel*/) { return 0; }
};

template <class Isa>
struct FloatTaps : PixelTaps<FloatProducts<Isa>, sizeof(float)> {
  static constexpr int64_t kRuns = 1;

  static Floats read(const std::byte* const* runs, int64_t offset) { return load<Floats>(runs[0] + offset); }
};

/// `Quads::stack(a, b, c)` gives lanes whose first three bytes come from these three places. The fourth meets a zero.
template <class Quads>
struct StackedTaps : PixelTaps<IntegerProducts<Quads, Product::kBytes>, 1> {
  static constexpr int64_t kRuns = kStackedRuns;

  static Sums read(const std::byte* const* runs, int64_t offset) {
    return Quads::stack(runs[0] + offset, runs[1] + offset, runs[2] + offset);
  }
};

/// At stride 1 the odd pixels start in the middle of a pair, and have weights of their own.
template <class ShortProducts>
struct PairedTaps : ShortProducts {
  static constexpr int64_t kRuns = 1;
  static constexpr int64_t kGroupBytes = kVectorBytes;

  static Sums read(const std::byte* const* runs, int64_t offset) { return load<Sums>(runs[0] + offset); }
  static constexpr int weights(int taps, int stride) { return paired_weights(taps, stride); }
  static constexpr int reach(int taps) { return (taps + 1) / 2; }
  static int64_t position_step(const DepthwiseJob& /*job*/) { return kVectorBytes; }

  static int64_t offset_of(const DepthwiseJob& job, int64_t channel) {
    return channel / kLanes * job.group_step + channel % kLanes * kStepBytes;
  }

  static constexpr int64_t first_position(int taps, int64_t stride, int pixel) {
    return taps == 1 ? pixel * stride : pixel * stride / 2;
  }

  static constexpr int first_weight(int taps, int stride, int pixel) {
    return taps > 1 && stride == 1 ? pixel % 2 * reach(taps) : 0;
  }
};

/// One vector of channels for kPixels outputs. Each input of a run is loaded once, and serves all the taps that meet
/// it. A run of one tap has any stride, and kStride is then 1.
template <class Taps, int kTaps, int kStride, int kPixels>
[[gnu::always_inline]] inline void depthwise_tile(const DepthwiseJob& job, const std::byte* weights, int64_t start,
                                                  std::byte* output) {
  using Vector = typename Taps::Weights;
  constexpr int kPositions = Taps::first_position(kTaps, kStride, kPixels - 1) + Taps::reach(kTaps);
  const int64_t pixel_bytes = job.channels * kStepBytes;
  const int64_t input_step = (kTaps == 1 ? job.stride : 1) * Taps::position_step(job);
  typename Taps::Sum sums[kPixels];
#pragma GCC unroll 8
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    sums[pixel] = Taps::start(load<Vector>(weights));
  }
  weights += Taps::kGroupBytes;
  const std::byte* const* run = job.runs;
  do {
    const std::byte* inputs[Taps::kRuns];
    for (int i = 0; i < Taps::kRuns; ++i) {
      inputs[i] = run[i] + start;
    }
    int64_t offset = 0;
#pragma GCC unroll 24
    for (int position = 0; position < kPositions; ++position, offset += input_step) {
      // Or the compiler keeps every multiple of the step, and runs out of registers.
      if (!__builtin_constant_p(input_step)) asm volatile("" : "+r"(offset));
      const Vector value = Taps::read(inputs, offset);
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int64_t tap = position - Taps::first_position(kTaps, kStride, pixel);
        if (tap < 0 || tap >= Taps::reach(kTaps)) continue;
        const int64_t weight = Taps::first_weight(kTaps, kStride, pixel) + tap;
        sums[pixel] = Taps::add(sums[pixel], value, load<Vector>(weights + weight * Taps::kGroupBytes));
      }
    }
    weights += Taps::weights(kTaps, kStride) * Taps::kGroupBytes;
  } while ((run += Taps::kRuns) != job.runs + job.run_count);
#pragma GCC unroll 8
  for (int pixel = 0; pixel < kPixels; ++pixel, output += pixel_bytes) {
    asm("" : "+r"(output));
    store(output, Taps::result(sums[pixel]));
  }
}

/// It works on a copy of the job, which its stores cannot alias.
template <class Taps, int kTaps, int kStride>
[[gnu::noinline]] void depthwise_runs(const DepthwiseJob job) {
  constexpr int kTile = 2 * kDepthwisePixels;
  const int64_t pixel_bytes = job.channels * kStepBytes;
  const int64_t tile_step = Taps::first_position(kTaps, job.stride, kTile) * Taps::position_step(job);
  const int64_t group_bytes = (1 + job.run_count / Taps::kRuns * Taps::weights(kTaps, kStride)) * Taps::kGroupBytes;
  // The last vector of a pixel may spill into the pixels after it, so it goes first and is overwritten.
  for (int64_t at = (pixel_bytes - 1) / kRegisterBytes * kRegisterBytes; at >= 0; at -= kRegisterBytes) {
    const std::byte* weights = job.weights + at / Taps::kGroupBytes * group_bytes + at % Taps::kGroupBytes;
    std::byte* output = job.sums + at;
    int64_t start = Taps::offset_of(job, at / kStepBytes);
    int64_t left = job.pixels;
    for (; left > kDepthwisePixels; left -= kTile, start += tile_step, output += kTile * pixel_bytes) {
      depthwise_tile<Taps, kTaps, kStride, kTile>(job, weights, start, output);
    }
    if (left > 0) depthwise_tile<Taps, kTaps, kStride, kDepthwisePixels>(job, weights, start, output);
  }
}

template <class Taps, int kTaps>
void depthwise_at_any_stride(const DepthwiseJob& job) {
  (job.stride == 1 ? depthwise_runs<Taps, kTaps, 1> : depthwise_runs<Taps, kTaps, 2>)(job);
}

template <class Taps>
void depthwise(const DepthwiseJob& job) {
  switch (job.taps_per_run) {
    case 3:
      return depthwise_at_any_stride<Taps, 3>(job);
    case 5:
      return depthwise_at_any_stride<Taps, 5>(job);
    case 7:
      return depthwise_at_any_stride<Taps, 7>(job);
    default:
      return depthwise_runs<Taps, 1, 1>(job);
  }
}

}  // namespace edgewise::kernels
