#include "runtime/steps/finisher.hpp"

#include <algorithm>
#include <cmath>

#include "tensor/rounding.hpp"

namespace edgewise::runtime {
namespace {

AlignedVector<float> repeated(const LaunchRequest& request, size_t input, float absent, int64_t channels) {
  if (request.is_computed(input)) return {};
  const Tensor* values = request.constant(input);
  AlignedVector<float> result(channels * rows_to_merge(channels), absent);
  if (values == nullptr) return result;
  const std::span<const float> given = values->values<float>();
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = given[i % given.size()];
  }
  return result;
}

void finish(const kernels::KernelSet& kernels, const kernels::FinishJob& job, const kernels::CodeBounds* bounds) {
  if (bounds != nullptr && job.columns >= kernels::kLanes) return kernels.requantize(job, *bounds);
  kernels.finish(job);
}

}  // namespace

kernels::FinishJob finish_job_for(const LaunchRequest& request, const ops::Fused& fused) {
  kernels::FinishJob job;
  if (request.has(ops::kResidual)) {
    job.residual_format = format_of(request.dtype(ops::kResidual), fused.residual_zero_point);
    job.residual_scale = fused.residual_scale;
  }
  job.activation = fused.activation;
  job.output_format = format_of(fused.output_dtype, fused.output_zero_point);
  if (ops::is_8_bit(fused.output_dtype)) job.output_multiplier = 1 / fused.output_scale;
  return job;
}

int64_t rows_to_merge(int64_t columns) {
  constexpr int64_t kWideEnough = 128;
  if (columns >= kWideEnough) return 1;
  int64_t rows = 1;
  while (rows * columns < (rows * columns % kernels::kWidestVectorBytes == 0 ? kWideEnough : 4 * kWideEnough)) {
    rows *= 2;
  }
  return rows;
}

void finish_merged(const kernels::KernelSet& kernels, kernels::FinishJob job, const kernels::CodeBounds* bounds) {
  const int64_t count = job.rows * job.columns;
  job.columns *= rows_to_merge(job.columns);
  job.source_stride = job.residual_stride = job.output_stride = job.columns;
  job.rows = count / job.columns;
  if (job.rows > 0) finish(kernels, job, bounds);

  const int64_t done = job.rows * job.columns;
  if (done == count) return;
  job.rows = 1;
  job.columns = count - done;
  job.source += done * kernels::size_of(job.source_format.element);
  if (job.residual != nullptr) job.residual += done * kernels::size_of(job.residual_format.element);
  job.output += done * kernels::size_of(job.output_format.element);
  finish(kernels, job, bounds);
}

Finisher::Finisher(const LaunchRequest& request, const ops::Fused& fused, int64_t channels, int64_t products)
    : kernels_(&request.kernels),
      job_(finish_job_for(request, fused)),
      channels_(channels),
      scale_(repeated(request, ops::kScale, 1, channels)),
      bias_(repeated(request, ops::kBias, 0, channels)) {
  if (request.has(ops::kResidualScales)) residual_scales_ = repeated(request, ops::kResidualScales, 1, channels);
  if (request.has(ops::kFactors)) factors_ = repeated(request, ops::kFactors, 1, channels);
  job_.residual_stride = job_.output_stride = channels;
  if (!ops::is_8_bit(request.dtype(ops::kData))) return;
  job_.source_format = {kernels::Element::kInt32};
  const bool has_float_residual = request.has(ops::kResidual) && !ops::is_8_bit(request.dtype(ops::kResidual));
  if (ops::is_8_bit(fused.output_dtype) && !has_float_residual && kernels::can_requantize(fused.activation.kind) &&
      stays_within_int32(products)) {
    bound_codes();
  }
}

float Finisher::multiplier_of(size_t column) const {
  return (factors_.empty() ? 1 : factors_[column]) * job_.output_multiplier;
}

bool Finisher::stays_within_int32(int64_t products) const {
  if (scale_.empty() || bias_.empty()) return false;
  constexpr double kLimit = 1 << 30;
  const auto [kind, alpha, beta] = job_.activation;
  if (kind != Activation::Kind::kClamp && !(std::fabs(alpha) + std::fabs(beta) < kLimit)) return false;
  const double gain = kind == Activation::Kind::kLeakyRelu ? 1 + std::fabs(alpha) : 1;
  const double largest_sum = 255.0 * 255 * static_cast<double>(products);
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const float residual_scale = residual_scales_.empty() ? job_.residual_scale : residual_scales_[channel];
    const double largest = gain * (largest_sum * std::fabs(scale_[channel]) + std::fabs(bias_[channel]) +
                                   255.0 * std::fabs(residual_scale));
    const float multiplier = multiplier_of(channel);
    if (!(multiplier > 0 && largest < kLimit && largest * multiplier < kLimit)) return false;
  }
  return true;
}

// Rounding keeps the order of numbers, so a clamp may as well follow it.
void Finisher::bound_codes() {
  const bool clamps = job_.activation.kind == Activation::Kind::kClamp;
  const kernels::Format format = job_.output_format;
  const int32_t zero_point = format.zero_point + (format.element == kernels::Element::kInt8 ? 128 : 0);
  const auto code_of = [&](float number) {
    return static_cast<uint8_t>(round_and_saturate(number, zero_point, {0, 255}));
  };
  for (size_t column = 0; column < scale_.size(); ++column) {
    const float multiplier = multiplier_of(column);
    multipliers_.push_back(multiplier);
    lowest_.push_back(clamps ? code_of(job_.activation.alpha * multiplier) : 0);
    highest_.push_back(clamps ? code_of(job_.activation.beta * multiplier) : 255);
  }
  const bool only_saturates = std::ranges::max(lowest_) == 0 && std::ranges::min(highest_) == 255;
  lowest_.resize(only_saturates ? 0 : lowest_.size() + kernels::kWidestVectorBytes);
  highest_.resize(lowest_.size());
}

void Finisher::announce(const StepData& data, int64_t first_pixel, int64_t first_channel, kernels::DotJob& job) const {
  const auto items = [&](const std::byte* tensor, kernels::Format format) -> kernels::ItemsBySum {
    if (tensor == nullptr) return {};
    const int64_t size = kernels::size_of(format.element);
    return {tensor + (first_pixel * channels_ + first_channel) * size, channels_ * size, size};
  };
  job.results = items(data.outputs[0], job_.output_format);
  job.residuals = items(data.input(ops::kResidual), job_.residual_format);
}

void Finisher::run(const StepData& data, const std::byte* sums, int64_t first_pixel, int64_t pixels,
                   int64_t first_channel, int64_t channels) const {
  const int64_t start = first_pixel * channels_ + first_channel;
  kernels::FinishJob job = job_;
  job.rows = pixels;
  job.columns = job.source_stride = channels;
  job.source = sums;
  job.scale = (scale_.empty() ? data.floats(ops::kScale) : scale_.data()) + first_channel;
  job.bias = (bias_.empty() ? data.floats(ops::kBias) : bias_.data()) + first_channel;
  if (!residual_scales_.empty()) job.residual_scales = residual_scales_.data() + first_channel;
  if (!factors_.empty()) job.factors = factors_.data() + first_channel;
  if (const std::byte* residual = data.input(ops::kResidual)) {
    job.residual = residual + start * kernels::size_of(job.residual_format.element);
  }
  job.output = data.outputs[0] + start * kernels::size_of(job.output_format.element);
  kernels::CodeBounds bounds = {};
  if (!multipliers_.empty()) bounds = {&multipliers_[first_channel]};
  if (!lowest_.empty()) bounds = {&multipliers_[first_channel], &lowest_[first_channel], &highest_[first_channel]};
  const kernels::CodeBounds* usable_bounds = multipliers_.empty() ? nullptr : &bounds;
  if (channels == channels_ && !scale_.empty() && !bias_.empty()) {
    finish_merged(*kernels_, job, usable_bounds);
  } else {
    finish(*kernels_, job, usable_bounds);
  }
}

}  // namespace edgewise::runtime
