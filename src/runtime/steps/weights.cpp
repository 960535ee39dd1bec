#include "runtime/steps/weights.hpp"

#include <algorithm>

#include "runtime/memory_limit.hpp"

namespace edgewise::runtime {
namespace {

std::vector<int32_t> zero_points_of(const LaunchRequest& request, int64_t columns) {
  std::vector<int32_t> zero_points(columns, 0);
  const Tensor* tensor = request.constant(ops::kWeightZeroPoints);
  if (tensor == nullptr || request.dtype(ops::kWeights) == DType::kFloat32) return zero_points;
  const std::vector<int64_t> given = tensor->to_integers();
  for (size_t column = 0; column < zero_points.size(); ++column) {
    zero_points[column] = static_cast<int32_t>(given[column % given.size()]);
  }
  return zero_points;
}

}  // namespace

PackedWeights::PackedWeights(const LaunchRequest& request, kernels::WeightView view, int64_t columns,
                             int64_t packed_bytes, Packer packer, bool vary, WeightCache::Form form)
    : view_(view), zero_points_(zero_points_of(request, columns)), packer_(std::move(packer)) {
  view_.element = format_of(request.dtype(ops::kWeights)).element;
  if (request.weight_cache == nullptr || vary) {
    own_ = allocate_aligned(within_memory(packed_bytes));
    return;
  }
  const Tensor& weights = *request.constant(ops::kWeights);
  stored_ = request.weight_cache->get(request.step, form, packed_bytes, [&](std::byte* packed) {
    pack(weights.bytes().data(), packed);
    request.weight_cache->release(weights);
  });
}

void PackedWeights::pack(const std::byte* data, std::byte* packed) const {
  kernels::WeightView view = view_;
  view.data = data;
  view.zero_points = zero_points_.data();
  packer_(view, packed);
}

const std::byte* PackedWeights::get(const std::byte* data) {
  if (stored_ != nullptr) return stored_;
  pack(data, own_.get());
  return own_.get();
}

bool has_symmetric_weights(const LaunchRequest& request) {
  if (request.dtype(ops::kWeights) != DType::kInt8) return false;
  if (!request.has(ops::kWeightZeroPoints)) return true;
  const std::span<const int8_t> zero_points = request.constant(ops::kWeightZeroPoints)->values<int8_t>();
  return std::ranges::all_of(zero_points, [](int8_t zero_point) { return zero_point == 0; });
}

std::optional<kernels::WeightFacts> examine_weights(const LaunchRequest& request, kernels::WeightView view,
                                                    const kernels::PanelLayout& layout) {
  if (request.weight_cache == nullptr || !ops::is_8_bit(request.dtype(ops::kWeights))) return std::nullopt;
  // Only 16-bit lanes and Winograd's 3x3 ask more of the weights than to be bytes.
  const int64_t taps = layout.runs * layout.taps_per_run;
  const int64_t largest_sum = taps * layout.channels * 255 * 128;
  const bool needs_a_look = request.kernels.byte_products == kernels::ByteProducts::kInLanes ||
                            (taps == 9 && largest_sum > kernels::kLargestWinogradSum);
  if (!needs_a_look && has_symmetric_weights(request)) return kernels::WeightFacts{.largest_sum = largest_sum};
  return request.weight_cache->facts(request.step, [&] {
    const std::vector<int32_t> zero_points = zero_points_of(request, layout.groups * layout.columns);
    view.data = request.constant(ops::kWeights)->bytes().data();
    view.element = format_of(request.dtype(ops::kWeights)).element;
    view.zero_points = zero_points.data();
    return examine(view, layout);
  });
}

int32_t unsigned_zero_point(const LaunchRequest& request, const ops::Fused& fused) {
  return static_cast<int32_t>(fused.input_zero_point) + (request.dtype(ops::kData) == DType::kInt8 ? 128 : 0);
}

PackedWeights panels_of(const LaunchRequest& request, const kernels::WeightView& view,
                        const kernels::PanelLayout& layout, int32_t input_zero_point, bool vary) {
  if (request.kernels.byte_products == kernels::ByteProducts::kSigned) input_zero_point -= 128;
  const auto packer = [=](const kernels::WeightView& weights, std::byte* packed) {
    pack_panels(weights, layout, packed, input_zero_point);
  };
  return {request, view, layout.groups * layout.columns, layout.total_bytes(), packer, vary};
}

bool has_usable_parameters(const LaunchRequest& request, int64_t channels) {
  for (const size_t input : {ops::kScale, ops::kBias}) {
    if (request.is_computed(input) && count_elements(request.extents(input)) != channels) return false;
  }
  return !request.is_computed(ops::kWeightZeroPoints) && !request.is_computed(ops::kResidualScales) &&
         !request.is_computed(ops::kFactors);
}

}  // namespace edgewise::runtime
