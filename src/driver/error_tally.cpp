#include "driver/error_tally.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/math.hpp"
#include "driver/outputs.hpp"

namespace edgewise {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Number>
void add_numbers(ErrorTally& tally, std::span<const Number> actual, std::span<const Number> expected) {
  ErrorTally sums = tally;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double wanted = expected[i];
    double error = std::fabs(actual[i] - wanted);
    if (!std::isfinite(error)) {
      if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(wanted))) continue;
      error = kInfinity;
    } else {
      sums.signal += wanted * wanted;
    }
    sums.noise += error * error;
    sums.largest_error = std::max(sums.largest_error, error);
  }
  tally = sums;
}

}  // namespace

void ErrorTally::add(const Tensor& actual, const Tensor& expected) {
  if (actual.extents() != expected.extents()) {
    shapes_differ = true;
    const Tensor& larger = actual.count() > expected.count() ? actual : expected;
    return add(Tensor::zeros(larger.dtype(), larger.extents()), larger);
  }
  if (actual.dtype() == DType::kFloat32 && expected.dtype() == DType::kFloat32) {
    return add_numbers(*this, actual.values<float>(), expected.values<float>());
  }
  add_numbers<double>(*this, actual.to_doubles(), expected.to_doubles());
}

void ErrorTally::add_datum(const Datum& actual, const Datum& expected) {
  const std::span<const Tensor> given = tensors_in(actual);
  const std::span<const Tensor> wanted = tensors_in(expected);
  for (size_t i = 0; i < std::max(given.size(), wanted.size()); ++i) {
    add(i < given.size() ? given[i] : Tensor(), i < wanted.size() ? wanted[i] : Tensor());
  }
}

double ErrorTally::ratio() const {
  if (noise == 0) return 0;
  return signal > 0 && std::isfinite(noise) ? noise / signal : kInfinity;
}

double ErrorTally::sqnr_db() const { return -10 * std::log10(ratio()); }

// By our own exp, as the result decides what an engine holds.
double ratio_of_db(double sqnr_db) {
  constexpr double kLn10 = 2.302585092994046;
  const double amplitude = math::exp(static_cast<float>(-sqnr_db / 20 * kLn10));
  return amplitude * amplitude;
}

}  // namespace edgewise
