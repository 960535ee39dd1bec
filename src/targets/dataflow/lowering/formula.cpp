#include "targets/dataflow/lowering/formula.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "targets/dataflow/lowering/curves.hpp"

namespace edgewise::dataflow {
namespace {

constexpr int64_t kTableReach = int64_t{1} << 29;

/// Of what goes into the clamp or the function.
double sum_bound(const Formula& formula, int64_t channel) {
  double bound =
      std::max(at_channel(formula.core_bounds, channel), 1.0) * std::fabs(at_channel(formula.scales, channel));
  for (const Formula::Term& term : formula.addends) {
    bound += std::max(term.bound, 1.0) * std::fabs(at_channel(term.scales, channel));
  }
  return bound + std::fabs(at_channel(formula.biases, channel));
}

double largest_sum(const Formula& formula) {
  double largest = std::numeric_limits<float>::min();
  for (int64_t channel = 0; channel < formula.channels(); ++channel) {
    largest = std::max(largest, sum_bound(formula, channel));
  }
  return largest;
}

/// The most bits after the point with which a number of this size stays within 61.
int shift_for(double bound) {
  constexpr int kBits = 60;
  if (!(bound < std::ldexp(1.0, kBits))) fail("its numbers are too large for integers");
  return bound < 1 ? kBits : kBits - std::ilogb(bound);
}

int64_t fixed(double number, int shift) { return std::llround(std::ldexp(number, shift)); }

/// Adds one channel to the lists, so that the sum comes out times `gain`.
void add_sum(const Formula& formula, int64_t channel, double gain, Finish& finish) {
  const int shift = shift_for(sum_bound(formula, channel) * std::fabs(gain));
  finish.shifts.push_back(shift);
  finish.multipliers.push_back(fixed(at_channel(formula.scales, channel) * gain, shift));
  finish.biases.push_back(fixed(at_channel(formula.biases, channel) * gain, shift));
  for (size_t i = 0; i < formula.addends.size(); ++i) {
    finish.addends[i].multipliers.push_back(fixed(at_channel(formula.addends[i].scales, channel) * gain, shift));
  }
}

void finish_with_clamp(const Formula& formula, const CodeRange& codes, Finish& finish) {
  if (std::isnan(formula.low) || std::isnan(formula.high)) fail("a bound of its clamp is not a number");
  finish.lows.clear();
  finish.highs.clear();
  for (int64_t channel = 0; channel < formula.channels(); ++channel) {
    const double gain = at_channel(formula.factors, channel) / codes.step;
    add_sum(formula, channel, gain, finish);
    const auto code_of = [&](double number) {
      const double code = (gain == 0 ? 0 : std::nearbyint(number * gain)) + static_cast<double>(codes.zero_point);
      return static_cast<int64_t>(
          std::clamp(code, static_cast<double>(codes.lowest), static_cast<double>(codes.highest)));
    };
    // As in ONNX's Clip, the upper bound wins over a lower one above it.
    const int64_t first = code_of(std::min(formula.low, formula.high));
    const int64_t second = code_of(formula.high);
    finish.lows.push_back(std::min(first, second));
    finish.highs.push_back(std::max(first, second));
  }
}

/// Of the function, before the factors.
double function_bound(const Formula& formula) {
  constexpr double kProbeRatio = 0.97;
  constexpr double kMargin = 1.01;  // for a peak between probes
  const double largest = largest_sum(formula);
  double bound = std::fabs(formula.function(0));
  for (double x = largest; x > largest / kTableReach; x *= kProbeRatio) {
    bound = std::fmax(bound, std::fmax(std::fabs(formula.function(x)), std::fabs(formula.function(-x))));
  }
  return bound * kMargin;
}

void finish_with_curve(const Formula& formula, const CodeRange& codes, Finish& finish) {
  double least_factor = std::numeric_limits<double>::infinity();
  double most_factor = std::numeric_limits<float>::min();
  for (const double factor : formula.factors) {
    if (factor != 0) least_factor = std::min(least_factor, std::fabs(factor));
    most_factor = std::max(most_factor, std::fabs(factor));
  }
  const double saturating = static_cast<double>(codes.magnitude() + 1) * codes.step / least_factor;
  const double y_reach =
      std::max<double>(std::min(saturating, function_bound(formula)), std::numeric_limits<float>::min());
  const double x_unit = largest_sum(formula) / kTableReach;
  const double y_unit = y_reach / kTableReach;
  const auto in_units = [&](int64_t x) {
    const double y = formula.function(static_cast<double>(x) * x_unit);
    return std::isnan(y) ? 0 : std::clamp(y, -y_reach, y_reach) / y_unit;
  };
  const double quarter_step = codes.step / most_factor / y_unit / 4;
  const FittedCurve fitted = fit_curve(in_units, -kTableReach, kTableReach, quarter_step);
  constexpr double kTolerableError = kTableReach / 8192.0;
  if (fitted.error > std::max(quarter_step, kTolerableError)) fail("no table follows its function closely enough");
  finish.curve = fitted.curve;
  finish.curve_multipliers.clear();
  finish.curve_shifts.clear();
  for (int64_t channel = 0; channel < formula.channels(); ++channel) {
    add_sum(formula, channel, 1 / x_unit, finish);
  }
  for (const double factor : formula.factors) {
    const double gain = factor * y_unit / codes.step;
    const int shift = shift_for(std::fabs(gain) * kTableReach);
    finish.curve_shifts.push_back(shift);
    finish.curve_multipliers.push_back(fixed(gain, shift));
  }
}

void shorten_if_even(ByChannel& numbers) {
  if (std::ranges::count(numbers, numbers.front()) == std::ssize(numbers)) numbers.resize(1);
}

}  // namespace

Reals times(Reals numbers, double factor) {
  for (double& number : numbers) {
    number *= factor;
  }
  return numbers;
}

int64_t Formula::channels() const {
  size_t most = std::max({core_bounds.size(), scales.size(), biases.size(), factors.size()});
  for (const Term& term : addends) {
    most = std::max(most, term.scales.size());
  }
  return static_cast<int64_t>(most);
}

Formula Formula::of_channels(Stretch part) const {
  Formula result = *this;
  std::vector<Reals*> lists = {&result.core_bounds, &result.scales, &result.biases, &result.factors};
  for (Term& term : result.addends) {
    lists.push_back(&term.scales);
    term.operand.view.extents.back() = part.end - part.begin;
    term.operand.view.offset += part.begin * term.operand.view.strides.back();
  }
  for (Reals* list : lists) {
    if (list->size() > 1) *list = Reals(list->begin() + part.begin, list->begin() + part.end);
  }
  return result;
}

double Formula::bound() const {
  const double of_function = function ? function_bound(*this) : 0;
  double largest = 0;
  for (int64_t channel = 0; channel < channels(); ++channel) {
    const auto clamped = [&](double number) { return std::fabs(std::min(std::max(number, low), high)); };
    const double sum = sum_bound(*this, channel);
    const double own = function ? of_function : std::max(clamped(sum), clamped(-sum));
    largest = std::max(largest, own * std::fabs(at_channel(factors, channel)));
  }
  return largest;
}

bool Formula::saturates() const {
  constexpr double kFar = 1e6;
  constexpr double kNear = 16;
  if (!function) return std::isfinite(low) && std::isfinite(high);
  return std::fabs(function(kFar)) < kNear && std::fabs(function(-kFar)) < kNear;
}

Finish integer_finish(const Formula& formula, const CodeRange& codes) {
  Finish finish{.multipliers = {},
                .biases = {},
                .shifts = {},
                .zero_point = codes.zero_point,
                .lows = {codes.lowest},
                .highs = {codes.highest}};
  for (const Formula::Term& term : formula.addends) {
    finish.addends.push_back({term.operand, {}});
  }
  if (formula.function) {
    finish_with_curve(formula, codes, finish);
  } else {
    finish_with_clamp(formula, codes, finish);
  }
  for (ByChannel* numbers : {&finish.multipliers, &finish.biases, &finish.shifts, &finish.lows, &finish.highs}) {
    shorten_if_even(*numbers);
  }
  return finish;
}

}  // namespace edgewise::dataflow
