// Stockham's algorithm where the length has only small factors, and otherwise Bluestein's, which turns the transform
// into a convolution of a length that has.

#include "ops/math/fft.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

#include "base/arithmetic.hpp"

namespace edgewise::ops {
namespace {

constexpr int64_t kLargestRadix = 31;

/// Without the checks for infinities that make the standard product a function call.
Complex times(const Complex& a, const Complex& b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Complex times_minus_i(const Complex& a) { return {a.imag(), -a.real()}; }

}  // namespace

Complex root_of_unity(int64_t step, int64_t steps) {
  // Whole quarter turns are exact. For the rest, Taylor's series reaches the last bit with this many terms.
  constexpr int kTerms = 24;
  const int64_t quarters = checked_multiply(step % steps, 4);
  const double angle = std::numbers::pi / 2 * static_cast<double>(quarters % steps) / static_cast<double>(steps);
  Complex root = 1;
  for (int term = kTerms; term > 0; --term) {
    root = 1.0 + times_minus_i(root) * (angle / term);
  }
  for (int64_t quarter = 0; quarter < quarters / steps; ++quarter) {
    root = times_minus_i(root);
  }
  return root;
}

Fft::Fft(int64_t length) : length_(length) {
  int64_t rest = length;
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    for (; rest % radix == 0; rest /= radix) {
      radices_.push_back(radix);
    }
  }
  if (rest > 1) {
    prepare_chirp();
    return;
  }
  spare_.resize(length);
  for (int64_t step = 0; step < length; ++step) {
    roots_.push_back(root_of_unity(step, length));
  }
}

void Fft::prepare_chirp() {
  spare_.resize(std::bit_ceil(static_cast<uint64_t>(checked_multiply(length_, 2))));
  padded_ = std::make_unique<Fft>(std::ssize(spare_));
  filter_spectrum_.resize(spare_.size());
  for (int64_t i = 0; i < length_; ++i) {
    chirp_.push_back(root_of_unity(checked_multiply(i, i), 2 * length_));
    filter_spectrum_[i] = std::conj(chirp_[i]);
    if (i > 0) filter_spectrum_[spare_.size() - i] = filter_spectrum_[i];
  }
  padded_->forward(filter_spectrum_);
}

void Fft::convolve_with_chirp(std::vector<Complex>& values) {
  std::fill(std::transform(values.begin(), values.end(), chirp_.begin(), spare_.begin(), times), spare_.end(), 0);
  padded_->forward(spare_);
  std::transform(spare_.begin(), spare_.end(), filter_spectrum_.begin(), spare_.begin(), times);
  padded_->inverse(spare_);
  std::transform(chirp_.begin(), chirp_.end(), spare_.begin(), values.begin(), times);
}

/// Splits each of `stride` interleaved transforms into `radix` shorter ones.
void Fft::run_stage(const Complex* from, Complex* to, int64_t radix, int64_t stride) const {
  const int64_t part = length_ / radix;
  for (int64_t start = 0; start < part; start += stride) {
    for (int64_t lane = 0; lane < stride; ++lane) {
      const Complex* input = from + start + lane;
      Complex* output = to + start * radix + lane;
      if (radix == 2) {
        output[0] = input[0] + input[part];
        output[stride] = times(input[0] - input[part], roots_[start]);
        continue;
      }
      for (int64_t k = 0; k < radix; ++k) {
        Complex sum = input[0];
        int64_t phase = 0;
        for (int64_t j = 1; j < radix; ++j) {
          phase += phase + k < radix ? k : k - radix;
          sum += times(input[j * part], roots_[phase * part]);
        }
        output[k * stride] = times(sum, roots_[k * start]);
      }
    }
  }
}

void Fft::forward(std::vector<Complex>& values) {
  if (padded_ != nullptr) return convolve_with_chirp(values);
  int64_t stride = 1;
  for (const int64_t radix : radices_) {
    run_stage(values.data(), spare_.data(), radix, stride);
    values.swap(spare_);
    stride *= radix;
  }
}

void Fft::inverse(std::vector<Complex>& values) {
  forward(values);
  std::reverse(values.begin() + 1, values.end());
  for (Complex& value : values) {
    value /= static_cast<double>(length_);
  }
}

}  // namespace edgewise::ops
