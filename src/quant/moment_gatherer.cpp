#include "quant/moment_gatherer.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "quant/qdq.hpp"
#include "quant/weights.hpp"

namespace edgewise {
namespace {

/// The first samples give many positions each, until there are enough for a block. Later ones add variety.
constexpr int64_t kEnoughObservations = 4096;
constexpr int64_t kPositionsAtFirst = 256;
constexpr int64_t kPositionsLater = 32;

constexpr int64_t kLanes = 16;

/// In a fixed order, and one that the compiler can put on vectors.
double dot(const float* a, const float* b, int64_t count) {
  std::array<float, kLanes> sums = {};
  for (int64_t first = 0; first < count; first += kLanes) {
#pragma GCC unroll 16
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] += a[first + lane] * b[first + lane];
    }
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

}  // namespace

bool MomentGatherer::suits(const Node& layer) {
  return has_float_weights(layer) && (layer.op().is<ops::Conv>() || layer.constant_input(1)->rank() == 2);
}

MomentGatherer::MomentGatherer(const Node& layer) {
  const auto* conv = layer.as<ops::Conv>();
  const Extents& weights = layer.constant_input(1)->extents();
  if (conv != nullptr) {
    window_ = conv->window;
    kernel_.assign(weights.begin() + 2, weights.end());
  }
  has_inputs_in_columns_ = layer.op().is<ops::Gemm>() && layer.as<ops::Gemm>()->trans_a;
  layout_.inputs_per_group = products_per_sum(layer).value();
  // The taps of one channel are the most alike, so they stay in one block. The blocks are about equal.
  const int64_t taps = count_elements(kernel_) <= kMostBlockSize ? count_elements(kernel_) : 1;
  const int64_t channels = layout_.inputs_per_group / taps;
  layout_.block_size = taps * ceil_divide(channels, ceil_divide(channels, kMostBlockSize / taps));
  layout_.means.resize(layout_.inputs_per_group * (conv != nullptr ? conv->group : 1));
  sums_.resize(layout_.means.size());
  products_.resize(covariance_count(layout_));
}

std::vector<int64_t> MomentGatherer::choose_positions(int64_t available) {
  const int64_t wanted = layout_.observations < kEnoughObservations ? kPositionsAtFirst : kPositionsLater;
  const int64_t count = std::min(wanted, available);
  std::vector<int64_t> positions;
  for (int64_t part = 0; part < count; ++part) {
    const int64_t begin = available * part / count;
    const int64_t length = available * (part + 1) / count - begin;
    positions.push_back(begin + std::min(static_cast<int64_t>(random_.uniform(0, 1) * length), length - 1));
  }
  return positions;
}

std::vector<float> MomentGatherer::sample_windows(const Tensor& input, int64_t& count) {
  const std::vector<ops::WindowAxis> axes = window_->resolve(ops::spatial(input.extents()), kernel_);
  int64_t windows = 1;
  for (const ops::WindowAxis& axis : axes) {
    windows *= axis.output;
  }
  const int64_t channels = input.extents()[1];
  const int64_t plane = count_elements(ops::spatial(input.extents()));
  const std::span<const float> numbers = input.values<float>();
  const std::vector<int64_t> positions = choose_positions(input.extents()[0] * windows);
  count = std::ssize(positions);
  const int64_t stride = round_up(count, kLanes);
  std::vector<float> sample(sums_.size() * stride, 0);
  for (int64_t column = 0; column < count; ++column) {
    const std::vector<int64_t> offsets = ops::tap_offsets(axes, positions[column] % windows, 1);
    int64_t row = 0;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t start = (positions[column] / windows * channels + channel) * plane;
      for (const int64_t offset : offsets) {
        sample[row++ * stride + column] = offset < 0 ? 0 : numbers[start + offset];
      }
    }
  }
  return sample;
}

std::vector<float> MomentGatherer::sample_rows(const Tensor& input, int64_t& count) {
  const int64_t depth = std::ssize(sums_);
  const int64_t rows = input.count() / depth;
  const std::span<const float> numbers = input.values<float>();
  const std::vector<int64_t> positions = choose_positions(rows);
  count = std::ssize(positions);
  const int64_t stride = round_up(count, kLanes);
  std::vector<float> sample(depth * stride, 0);
  for (int64_t column = 0; column < count; ++column) {
    const int64_t row = positions[column];
    for (int64_t i = 0; i < depth; ++i) {
      sample[i * stride + column] = numbers[has_inputs_in_columns_ ? i * rows + row : row * depth + i];
    }
  }
  return sample;
}

void MomentGatherer::add(const Tensor& input) {
  if (input.count() == 0) return;
  int64_t count = 0;
  const std::vector<float> sample = window_ ? sample_windows(input, count) : sample_rows(input, count);
  const int64_t stride = round_up(count, kLanes);
  layout_.observations += count;
  for (const InputBlock& block : blocks_of(layout_)) {
    const int64_t first = block.group * layout_.inputs_per_group + block.first;
    double* product = &products_[block.first_covariance];
    for (int64_t i = first; i < first + block.size; ++i) {
      const float* row = sample.data() + i * stride;
      sums_[i] += std::accumulate(row, row + count, 0.0);
      for (int64_t j = first; j <= i; ++j) {
        *product++ += dot(row, sample.data() + j * stride, stride);
      }
    }
  }
}

InputMoments MomentGatherer::finish() const {
  InputMoments moments = layout_;
  const auto count = static_cast<double>(std::max<int64_t>(moments.observations, 1));
  for (const InputBlock& block : blocks_of(layout_)) {
    const int64_t first = block.group * layout_.inputs_per_group + block.first;
    for (int64_t i = first; i < first + block.size; ++i) {
      moments.means[i] = static_cast<float>(sums_[i] / count);
      for (int64_t j = first; j <= i; ++j) {
        const double product = products_[moments.covariances.size()];
        moments.covariances.push_back(static_cast<float>((product - sums_[i] * sums_[j] / count) / count));
      }
    }
  }
  return moments;
}

}  // namespace edgewise
