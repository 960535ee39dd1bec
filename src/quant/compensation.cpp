#include "quant/compensation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/interrupt.hpp"

namespace edgewise {
namespace {

/// Added to the diagonal, as a share of its mean, so that the matrix is far from singular.
constexpr double kDamping = 0.01;

/// Outputs are rounded this many at a time, on vectors.
constexpr int64_t kLanes = 16;
using Lanes = std::array<float, kLanes>;

/// In which order a block's inputs are rounded, and what each takes over from the errors before it.
class Compensator {
 public:
  Compensator(const InputMoments& moments, const InputBlock& block, bool is_centred)
      : size_(block.size), order_(block.size), shares_(block.size * block.size, 0) {
    const float* means = &moments.means[block.group * moments.inputs_per_group + block.first];
    // Few observations show likenesses that are not there.
    const double trust = static_cast<double>(moments.observations) / static_cast<double>(moments.observations + size_);
    const auto moment = [&](int64_t i, int64_t j) {
      const int64_t row = std::max(i, j);
      const double covariance = moments.covariances[block.first_covariance + row * (row + 1) / 2 + std::min(i, j)];
      return (i == j ? std::max(covariance, 0.0) : trust * covariance) +
             (is_centred ? 0.0 : double{means[i]} * means[j]);
    };
    // The strongest inputs go first, while there are most others left to make up for them.
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(), [&](int64_t a, int64_t b) { return moment(a, a) > moment(b, b); });
    std::vector<double> matrix;
    double trace = 0;
    for (const int64_t i : order_) {
      trace += moment(i, i);
      for (const int64_t j : order_) {
        matrix.push_back(moment(i, j));
      }
    }
    for (int64_t i = 0; i < size_; ++i) {
      matrix[i * size_ + i] += kDamping * trace / static_cast<double>(size_);
    }
    factorize(matrix);
  }

  /// `weights` and the result hold one entry for each input of the block.
  std::vector<Lanes> round(std::span<const Lanes> weights, float largest_code) const {
    std::vector<Lanes> codes(size_);
    std::vector<Lanes> errors(size_);
    for (int64_t turn = 0; turn < size_; ++turn) {
      const Lanes& original = weights[order_[turn]];
      Lanes wanted = original;
      for (int64_t earlier = 0; earlier < turn; ++earlier) {
        const float share = shares_[turn * size_ + earlier];
#pragma GCC unroll 16
        for (int64_t lane = 0; lane < kLanes; ++lane) {
          wanted[lane] += share * errors[earlier][lane];
        }
      }
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        // Covariances that no data could have give shares that overflow.
        const float aim = std::isfinite(wanted[lane]) ? wanted[lane] : original[lane];
        const float code = std::rint(std::clamp(aim, -largest_code, largest_code));
        codes[order_[turn]][lane] = code;
        errors[turn][lane] = original[lane] - code;
      }
    }
    return codes;
  }

 private:
  /// Writes the matrix as U D U', with U upper triangular and ones on its diagonal. The error is then a sum of squares,
  /// of which each turn can make one small. Where rounding has spoilt the matrix, the remaining inputs take no shares.
  void factorize(std::vector<double>& matrix) {
    for (int64_t turn = size_ - 1; turn > 0; --turn) {
      const double* row = &matrix[turn * size_];
      if (!(row[turn] > 0) || !std::isfinite(row[turn])) return;
      for (int64_t i = 0; i < turn; ++i) {
        const double share = row[i] / row[turn];
        shares_[turn * size_ + i] = static_cast<float>(share);
        for (int64_t j = 0; j <= i; ++j) {
          matrix[i * size_ + j] -= share * row[j];
        }
      }
    }
  }

  int64_t size_;
  std::vector<int64_t> order_;
  std::vector<float> shares_;  // [turn][earlier turn]
};

int64_t outputs_per_group(std::span<const float> steps, const InputMoments& moments) {
  return std::ssize(steps) / std::ssize(moments.means);
}

}  // namespace

void round_with_compensation(std::span<const float> steps, const InputMoments& moments, bool bias_takes_mean,
                             int largest_code, std::span<int8_t> codes) {
  const int64_t outputs = outputs_per_group(steps, moments);
  for (const InputBlock& block : blocks_of(moments)) {
    allow_interrupt();
    const Compensator compensator(moments, block, bias_takes_mean);
    for (int64_t first = 0; first < outputs; first += kLanes) {
      const int64_t lanes = std::min(kLanes, outputs - first);
      const auto index = [&](int64_t lane, int64_t input) {
        return (block.group * outputs + first + lane) * moments.inputs_per_group + block.first + input;
      };
      std::vector<Lanes> weights(block.size, Lanes{});
      for (int64_t lane = 0; lane < lanes; ++lane) {
        for (int64_t input = 0; input < block.size; ++input) {
          weights[input][lane] = steps[index(lane, input)];
        }
      }
      const std::vector<Lanes> rounded = compensator.round(weights, static_cast<float>(largest_code));
      for (int64_t lane = 0; lane < lanes; ++lane) {
        for (int64_t input = 0; input < block.size; ++input) {
          codes[index(lane, input)] = static_cast<int8_t>(rounded[input][lane]);
        }
      }
    }
  }
}

std::vector<double> mean_errors(std::span<const float> steps, std::span<const int8_t> codes,
                                const InputMoments& moments) {
  const int64_t inputs = moments.inputs_per_group;
  std::vector<double> errors(steps.size() / inputs, 0);
  for (int64_t output = 0; output < std::ssize(errors); ++output) {
    const float* means = &moments.means[output / outputs_per_group(steps, moments) * inputs];
    for (int64_t i = 0; i < inputs; ++i) {
      errors[output] += (codes[output * inputs + i] - double{steps[output * inputs + i]}) * means[i];
    }
  }
  return errors;
}

}  // namespace edgewise
