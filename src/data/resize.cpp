// A separable triangle filter that widens with the reduction. Weights have 22 fractional bits, and each of the two
// passes rounds to 8 bits: both as in Pillow, whose pixels this gives whenever it too takes the width first.

#include <algorithm>
#include <array>
#include <cmath>

#include "data/image.hpp"

namespace edgewise {
namespace {

constexpr int kFractionBits = 22;
constexpr int32_t kHalf = 1 << (kFractionBits - 1);

/// The source pixels that make one result, along one axis.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

Taps taps_around(double centre, double radius, int64_t source_size) {
  const int64_t first = std::max<int64_t>(std::llround(centre - radius), 0);
  const int64_t end = std::min<int64_t>(std::llround(centre + radius), source_size);
  const auto triangle = [&](int64_t position) {
    return std::max(0.0, 1 - std::abs((static_cast<double>(position) - centre + 0.5) / radius));
  };
  double total = 0;
  for (int64_t position = first; position < end; ++position) {
    total += triangle(position);
  }
  Taps taps{first, std::vector<int32_t>(end - first)};
  for (int64_t position = first; position < end; ++position) {
    taps.weights[position - first] = static_cast<int32_t>(std::lround(triangle(position) / total * (2 * kHalf)));
  }
  return taps;
}

std::vector<Taps> taps_along(int64_t source_size, const ResizeAxis& axis) {
  const double step = static_cast<double>(source_size) / static_cast<double>(axis.scaled);
  std::vector<Taps> all;
  for (int64_t i = axis.offset; i < axis.offset + axis.size; ++i) {
    all.push_back(taps_around((static_cast<double>(i) + 0.5) * step, std::max(step, 1.0), source_size));
  }
  return all;
}

uint8_t to_pixel(int32_t sum) { return std::min((sum + kHalf) >> kFractionBits, 255); }

void filter_grey_row(const uint8_t* from, const std::vector<Taps>& columns, uint8_t* to) {
  for (const Taps& taps : columns) {
    const uint8_t* pixel = from + taps.first;
    int32_t sum = 0;
    for (const int32_t weight : taps.weights) {
      sum += *pixel++ * weight;
    }
    *to++ = to_pixel(sum);
  }
}

void filter_rgb_row(const uint8_t* from, const std::vector<Taps>& columns, uint8_t* to) {
  for (const Taps& taps : columns) {
    const uint8_t* pixel = from + taps.first * 3;
    std::array<int32_t, 3> sums = {};
    for (const int32_t weight : taps.weights) {
      sums[0] += *pixel++ * weight;
      sums[1] += *pixel++ * weight;
      sums[2] += *pixel++ * weight;
    }
    *to++ = to_pixel(sums[0]);
    *to++ = to_pixel(sums[1]);
    *to++ = to_pixel(sums[2]);
  }
}

/// Resizes rows `top` to `bottom` horizontally.
Image filter_rows(const Image& image, const ResizeAxis& horizontal, int64_t top, int64_t bottom) {
  Image result = Image::filled(horizontal.size, bottom - top, image.channels);
  const std::vector<Taps> columns = taps_along(image.width, horizontal);
  const auto filter = image.channels == 1 ? filter_grey_row : filter_rgb_row;
  for (int64_t y = top; y < bottom; ++y) {
    filter(image.row(y), columns, result.row(y - top));
  }
  return result;
}

void blend_rows(const Image& image, int64_t first, const std::vector<int32_t>& weights, uint8_t* to) {
  const int64_t length = image.width * image.channels;
  const uint8_t* rows = image.row(first);
  std::vector<int32_t> sums(length);
  for (const int32_t weight : weights) {
    for (int32_t& sum : sums) {
      sum += *rows++ * weight;
    }
  }
  std::transform(sums.begin(), sums.end(), to, to_pixel);
}

}  // namespace

Image resize(const Image& image, const ResizeAxis& horizontal, const ResizeAxis& vertical) {
  Image result = Image::filled(horizontal.size, vertical.size, image.channels);
  if (horizontal.scaled == image.width && vertical.scaled == image.height) {
    for (int64_t y = 0; y < result.height; ++y) {
      const uint8_t* from = image.row(vertical.offset + y) + horizontal.offset * image.channels;
      std::copy_n(from, result.width * image.channels, result.row(y));
    }
    return result;
  }
  const std::vector<Taps> rows = taps_along(image.height, vertical);
  const int64_t top = rows.front().first;
  const Image narrow = filter_rows(image, horizontal, top, rows.back().first + std::ssize(rows.back().weights));
  for (int64_t y = 0; y < result.height; ++y) {
    blend_rows(narrow, rows[y].first - top, rows[y].weights, result.row(y));
  }
  return result;
}

}  // namespace edgewise
