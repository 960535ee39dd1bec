#include "runtime/steps/weights.hpp"

#include "ops/layers/layer.hpp"

namespace edgewise::runtime {

PackedWeights::PackedWeights(const LaunchRequest& request, kernels::WeightView view, int64_t columns,
                             int64_t packed_bytes, Packer packer, bool vary)
    : view_(view), zero_points_(columns, 0), packer_(std::move(packer)) {
  view_.element = format_of(request.dtype(ops::kWeights)).element;
  const Tensor* tensor = request.constant(ops::kWeightZeroPoints);
  if (tensor != nullptr && view_.element != kernels::Element::kFloat) {
    const std::vector<int64_t> given = tensor->to_integers();
    for (size_t column = 0; column < zero_points_.size(); ++column) {
      zero_points_[column] = static_cast<int32_t>(given[column % given.size()]);
    }
  }
  if (request.weight_cache == nullptr || vary) {
    own_ = allocate_aligned(packed_bytes);
    return;
  }
  const std::byte* data = request.constant(ops::kWeights)->bytes().data();
  stored_ = request.weight_cache->get(request.step, packed_bytes, [&](std::byte* packed) { pack(data, packed); });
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

PackedWeights panels_of(const LaunchRequest& request, const kernels::WeightView& view,
                        const kernels::PanelLayout& layout, bool vary) {
  const auto packer = [layout](const kernels::WeightView& weights, std::byte* packed) {
    pack_panels(weights, layout, packed);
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
