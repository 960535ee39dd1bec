#include "quant/weight_scales.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace edgewise {
namespace {

/// Leaves half of int32 for the sum of products, in runtimes that add the bias there.
constexpr double kLargestBiasCode = 1 << 30;

double squared_error(std::span<const float> weights, float scale, float largest_code) {
  double total = 0;
  for (const float weight : weights) {
    const double error = std::rint(std::clamp(weight / scale, -largest_code, largest_code)) * scale - weight;
    total += error * error;
  }
  return total;
}

/// With few codes, or few scales to choose from, it pays to clip the largest weights.
double scale_for(std::span<const float> weights, const Scheme& scheme) {
  constexpr double kSmallestScale = 1e-20;
  constexpr int kCandidates = 16;
  constexpr double kShrinkage = 0.94;
  const auto largest_code = static_cast<float>(scheme.largest_weight_code());
  float largest = 0;
  for (const float weight : weights) {
    largest = std::max(largest, std::fabs(weight));
  }
  double needed = std::max(static_cast<double>(largest) / largest_code, kSmallestScale);
  double best = allowed_scale(needed, scheme);
  if (scheme.weight_dtype == DType::kInt8 && !scheme.power_of_two_scales) return best;
  double least = squared_error(weights, static_cast<float>(best), largest_code);
  double tried = best;
  for (int i = 0; i < kCandidates; ++i) {
    needed *= kShrinkage;
    if (allowed_scale(needed, scheme) == tried) continue;
    tried = allowed_scale(needed, scheme);
    const double error = squared_error(weights, static_cast<float>(tried), largest_code);
    if (error >= least) continue;
    least = error;
    best = tried;
  }
  return best;
}

std::vector<float> plain_scales(const Tensor& rows, const Tensor* bias, float input_scale, const Scheme& scheme) {
  const double common = scheme.per_channel_weights ? 0 : scale_for(rows.values<float>(), scheme);
  std::vector<float> scales;
  for (int64_t channel = 0; channel < rows.extents()[0]; ++channel) {
    const Tensor row = rows.rows(channel, channel + 1);
    const double own = scheme.per_channel_weights ? scale_for(row.values<float>(), scheme) : common;
    // Weights near zero must not push the bias out of range. They barely matter beside it, so they give way.
    const double bias_needs =
        bias != nullptr ? std::fabs(bias->values<float>()[channel]) / (input_scale * kLargestBiasCode) : 0;
    scales.push_back(static_cast<float>(allowed_scale(std::max(own, bias_needs), scheme)));
  }
  if (!scheme.per_channel_weights) scales.assign(scales.size(), *std::max_element(scales.begin(), scales.end()));
  return scales;
}

/// The finest that the longest shift allows. They differ only by factors that come after the layer.
std::vector<float> shifted_scales(const WeightProblem& problem, const Scheme& scheme) {
  Scheme free = scheme;
  free.power_of_two_scales = false;
  const std::vector<float> least = plain_scales(problem.rows, problem.bias, problem.input_scale, free);
  double ratio = std::ldexp(1.0, kMostLayerShift);
  for (size_t row = 0; row < least.size(); ++row) {
    ratio = std::min(ratio, problem.sums_per_code[row] / problem.input_scale / least[row]);
  }
  // Extreme constants can take the ratio to zero, which has no logarithm, and a scale with it.
  const int shift = std::ilogb(std::max(ratio, std::numeric_limits<double>::min()));
  std::vector<float> scales;
  for (size_t row = 0; row < least.size(); ++row) {
    const double scale = std::ldexp(problem.sums_per_code[row] / problem.input_scale, -shift);
    scales.push_back(std::max(static_cast<float>(scale), least[row]));
  }
  return scales;
}

WeightScales within_bounds(const WeightProblem& problem, std::vector<float> scales, int64_t steps_per_lane,
                           const Scheme& scheme) {
  SumBounds bounds(problem.layer, steps_per_lane);
  for (int64_t row = 0; row < std::ssize(scales); ++row) {
    const double least = bounds.least_scale(problem.rows.rows(row, row + 1).values<float>());
    if (least > scales[row] && std::isfinite(least)) scales[row] = static_cast<float>(allowed_scale(least, scheme));
  }
  if (!scheme.per_channel_weights) scales.assign(scales.size(), std::ranges::max(scales));
  return {std::move(scales), std::move(bounds)};
}

/// The power that the rounding of weights meets in one sum. Compensation takes away about half of it.
double input_power(const WeightProblem& problem) {
  const auto inputs = static_cast<double>(problem.rows.count()) / static_cast<double>(problem.rows.extents()[0]);
  constexpr double kUsualDeviation = 25;  // in codes
  if (problem.moments == nullptr) {
    return inputs * kUsualDeviation * kUsualDeviation * problem.input_scale * problem.input_scale;
  }
  double variance = 0;
  for (const InputBlock& block : blocks_of(*problem.moments)) {
    for (int64_t i = 0; i < block.size; ++i) {
      variance += problem.moments->covariances[block.first_covariance + i * (i + 3) / 2];
    }
  }
  return variance / static_cast<double>(problem.moments->means.size()) * inputs / 2;
}

double sum_of_squares(std::span<const float> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0,
                         [](double sum, double number) { return sum + number * number; });
}

}  // namespace

WeightScales choose_scales(const WeightProblem& problem, const Scheme& scheme) {
  if (!problem.sums_per_code.empty()) return {shifted_scales(problem, scheme), std::nullopt};
  const std::vector<float> plain = plain_scales(problem.rows, problem.bias, problem.input_scale, scheme);
  if (!scheme.bounds_sums || !SumBounds::apply_to(problem.layer)) return {plain, std::nullopt};

  const double of_inputs = sum_of_squares(problem.rows.values<float>()) * problem.input_scale * problem.input_scale;
  const double power = input_power(problem);
  const auto noise_with = [&](const WeightScales& chosen) { return of_inputs + power * sum_of_squares(chosen.scales); };
  WeightScales shortest = within_bounds(problem, plain, 2, scheme);
  // Steps in a lane, and by how much the noise may grow for them. Four are a quarter faster than two, and eight little
  // more.
  constexpr std::array<std::pair<int64_t, double>, 2> kLongerLanes = {{{8, 1.05}, {4, 1.25}}};
  for (const auto& [steps, growth] : kLongerLanes) {
    WeightScales longer = within_bounds(problem, plain, steps, scheme);
    if (noise_with(longer) <= growth * noise_with(shortest)) return longer;
  }
  return shortest;
}

}  // namespace edgewise
