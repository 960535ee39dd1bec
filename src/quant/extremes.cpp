#include "quant/extremes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"

namespace edgewise {
namespace {

void insert(std::span<float> furthest, float distance) {
  for (float& kept : furthest) {
    if (distance > kept) std::swap(distance, kept);
  }
}

/// Where a tail falls off exponentially, its scale is the mean excess of the furthest over the next.
float extrapolated(std::span<const float> furthest, int64_t samples, double spreads) {
  constexpr double kUsualSamples = 32;
  constexpr double kMostGrowth = 2;
  const size_t count = std::min<size_t>(furthest.size(), samples);
  if (count < 2) return furthest.front();
  double excess = 0;
  for (size_t i = 0; i + 1 < count; ++i) {
    excess += (furthest[i] - furthest[count - 1]) / static_cast<double>(count - 1);
  }
  const double room = spreads * excess * std::sqrt(std::min(kUsualSamples / static_cast<double>(samples), 1.0));
  const double most = std::min<double>(kMostGrowth * furthest.front(), std::numeric_limits<float>::max());
  return static_cast<float>(std::min(furthest.front() + room, most));
}

}  // namespace

Range range_of_numbers(std::span<const float> numbers) {
  // In lanes, which the compiler puts on vectors. Zero times a number is NaN unless that is finite.
  constexpr size_t kLanes = 8;
  std::array<float, kLanes> lows = {};
  std::array<float, kLanes> highs = {};
  std::array<float, kLanes> zeros = {};
  const auto take = [&](size_t lane, float number) {
    lows[lane] = number < lows[lane] ? number : lows[lane];
    highs[lane] = number > highs[lane] ? number : highs[lane];
    zeros[lane] += 0 * number;
  };
  size_t first = 0;
  for (; first + kLanes <= numbers.size(); first += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      take(lane, numbers[first + lane]);
    }
  }
  for (const float number : numbers.subspan(first)) {
    take(0, number);
  }
  if (std::ranges::any_of(zeros, [](float zero) { return zero != 0; })) {
    fail("it holds NaN or infinity; check the calibration data and its preprocessing");
  }
  return {std::ranges::min(lows), std::ranges::max(highs)};
}

void Extremes::add(Range of_sample) {
  insert(lows_, -of_sample.low);
  insert(highs_, of_sample.high);
  ++samples_;
}

Extremes Extremes::without_furthest() const {
  Extremes rest;
  std::copy(lows_.begin() + 1, lows_.end(), rest.lows_.begin());
  std::copy(highs_.begin() + 1, highs_.end(), rest.highs_.begin());
  rest.samples_ = std::clamp<int64_t>(samples_ - 1, 0, std::ssize(lows_) - 1);
  return rest;
}

Range Extremes::with_headroom(double spreads) const {
  return {0 - extrapolated(lows_, samples_, spreads), extrapolated(highs_, samples_, spreads)};
}

}  // namespace edgewise
