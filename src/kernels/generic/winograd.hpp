#pragma once

#include "kernels/generic/codes.hpp"

// The transforms of F(2x2, 3x3). They only add and subtract, so in integers they lose nothing.

namespace edgewise::kernels {

template <class Isa>
void winograd_input(const WinogradInputJob& shared_job) {
  const WinogradInputJob job = shared_job;
  const UnsignedCodes codes = as_unsigned(job.format);
  struct Four {
    Shorts at[4];
  };
  const auto transform = [](Shorts a, Shorts b, Shorts c, Shorts d) { return Four{{a - c, b + c, c - b, b - d}}; };
  for_each_block(job.channels, kByteLanes, [&](int64_t channel) {
    const auto pixel = [&](int index) { return centred_shorts<Isa>(job.pixels[index] + channel, codes); };
    Four rows[4];
#pragma GCC unroll 4
    for (int y = 0; y < 4; ++y) {
      rows[y] = transform(pixel(4 * y), pixel(4 * y + 1), pixel(4 * y + 2), pixel(4 * y + 3));
    }
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) {
      const Four points = transform(rows[0].at[x], rows[1].at[x], rows[2].at[x], rows[3].at[x]);
#pragma GCC unroll 4
      for (int y = 0; y < 4; ++y) {
        store(job.points + (4 * y + x) * job.point_stride + channel * sizeof(int16_t), points.at[y]);
      }
    }
  });
}

template <class Isa>
void winograd_output(const WinogradOutputJob& shared_job) {
  const WinogradOutputJob job = shared_job;
  const int64_t pixel_bytes = job.columns * kStepBytes;
  const auto store_pair = [&](std::byte* output, const Sums(&row)[4]) {
    // The weights were four times too large.
    store(output, reinterpret_cast<Ints>(row[0] + row[1] + row[2]) >> 2);
    store(output + pixel_bytes, reinterpret_cast<Ints>(row[1] - row[2] - row[3]) >> 2);
  };
  for (int64_t patch = 0; patch < job.patches; ++patch) {
    for_each_block(pixel_bytes, kVectorBytes, [&](int64_t at) {
      const auto point = [&](int index) {
        return load<Sums>(job.points + index * job.point_stride + patch * pixel_bytes + at);
      };
      Sums upper[4];
      Sums lower[4];
#pragma GCC unroll 4
      for (int x = 0; x < 4; ++x) {
        upper[x] = point(x) + point(4 + x) + point(8 + x);
        lower[x] = point(4 + x) - point(8 + x) - point(12 + x);
      }
      store_pair(job.upper + 2 * patch * pixel_bytes + at, upper);
      store_pair(job.lower + 2 * patch * pixel_bytes + at, lower);
    });
  }
}

}  // namespace edgewise::kernels
