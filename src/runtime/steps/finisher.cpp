#include "runtime/steps/finisher.hpp"

namespace edgewise::runtime {
namespace {

std::vector<float> repeated(const LaunchRequest& request, size_t input, float absent, int64_t channels) {
  if (request.is_computed(input)) return {};
  const Tensor* values = request.constant(input);
  std::vector<float> result(channels * rows_to_merge(channels), absent);
  if (values == nullptr) return result;
  const std::span<const float> given = values->values<float>();
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = given[i % given.size()];
  }
  return result;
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
  job.output_multiplier = 1 / fused.output_scale;
  return job;
}

int64_t rows_to_merge(int64_t columns) {
  constexpr int64_t kWideEnough = 128;
  if (columns >= kWideEnough) return 1;
  int64_t rows = 1;
  while (rows * columns % kernels::kPanelWidth != 0 || rows * columns < kWideEnough / 2) {
    rows *= 2;
  }
  return rows;
}

void finish_merged(const kernels::KernelSet& kernels, kernels::FinishJob job) {
  const int64_t count = job.rows * job.columns;
  job.columns *= rows_to_merge(job.columns);
  job.source_stride = job.residual_stride = job.output_stride = job.columns;
  job.rows = count / job.columns;
  if (job.rows > 0) kernels.finish(job);

  const int64_t done = job.rows * job.columns;
  if (done == count) return;
  job.rows = 1;
  job.columns = count - done;
  job.source += done * kernels::size_of(job.source_format.element);
  if (job.residual != nullptr) job.residual += done * kernels::size_of(job.residual_format.element);
  job.output += done * kernels::size_of(job.output_format.element);
  kernels.finish(job);
}

Finisher::Finisher(const LaunchRequest& request, const ops::Fused& fused, kernels::Element sums, int64_t channels)
    : kernels_(&request.kernels),
      job_(finish_job_for(request, fused)),
      channels_(channels),
      scale_(repeated(request, ops::kScale, 1, channels)),
      bias_(repeated(request, ops::kBias, 0, channels)) {
  if (request.has(ops::kResidualScales)) residual_scales_ = repeated(request, ops::kResidualScales, 1, channels);
  if (request.has(ops::kFactors)) factors_ = repeated(request, ops::kFactors, 1, channels);
  job_.source_format = {sums};
  job_.residual_stride = job_.output_stride = channels;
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
  if (channels == channels_ && !scale_.empty() && !bias_.empty()) {
    finish_merged(*kernels_, job);
  } else {
    kernels_->finish(job);
  }
}

}  // namespace edgewise::runtime
