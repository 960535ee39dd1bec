#include "runtime/steps/launch.hpp"

#include <algorithm>

#include "ops/movement/concat.hpp"

namespace edgewise::runtime {

void StepData::for_ranges(int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t, int)> work) const {
  // Neighbouring steps leave their data with the threads, so even little work is best shared out in the same way.
  constexpr int64_t kLeastShare = 2048;
  constexpr int64_t kLeastRange = 32768;
  constexpr int64_t kRangesPerThread = 4;
  const auto parts_of = [&](int64_t least) { return count / std::max<int64_t>(least / std::max<int64_t>(cost, 1), 1); };
  const int64_t threads = std::clamp<int64_t>(parts_of(kLeastShare), 1, pool.threads());
  const int64_t ranges =
      threads == 1 ? 1 : threads * std::clamp<int64_t>(parts_of(kLeastRange) / threads, 1, kRangesPerThread);
  pool.run(ranges,
           [&](int64_t range, int thread) { work(count * range / ranges, count * (range + 1) / ranges, thread); });
}

const Tensor* LaunchRequest::constant(size_t index) const {
  return has(index) && inputs[index]->constant ? &*inputs[index]->constant : nullptr;
}

bool LaunchRequest::is_constant_from(size_t first) const {
  for (size_t index = first; index < inputs.size(); ++index) {
    if (is_computed(index)) return false;
  }
  return true;
}

kernels::Format format_of(DType dtype, int64_t zero_point) {
  if (dtype == DType::kFloat32) return {};
  return {dtype == DType::kInt8 ? kernels::Element::kInt8 : kernels::Element::kUint8, static_cast<int32_t>(zero_point)};
}

std::optional<Launch> plan_launch(const LaunchRequest& request) {
  if (request.step.op.traits().is_view && request.outputs.size() == 1) {
    // Computed axes can imply a scalar by their number alone, and `infer` has then checked no size.
    if (count_elements(request.extents(0)) != count_elements(request.output_extents())) return std::nullopt;
    return Launch::view();
  }
  const auto is_empty = [](const Fact* fact) { return product(*fact->type.shape) == 0; };
  if (std::all_of(request.outputs.begin(), request.outputs.end(), is_empty)) {
    return Launch{"empty", [](const StepData&) {}};
  }
  // Something out of nothing, such as a sum of no terms, is no case for a kernel.
  if (!request.has(0) || (is_empty(request.inputs[0]) && request.as<ops::Concat>() == nullptr)) return std::nullopt;

  for (const auto plan : {plan_conv_layer, plan_matmul_layer, plan_attention, plan_planar_conv, plan_transposed_conv,
                          plan_recurrence, plan_dynamic_quantize, plan_elementwise, plan_copy, plan_pool,
                          plan_reduction, plan_resampling, plan_vta_region, plan_dataflow_region}) {
    if (std::optional<Launch> launch = plan(request)) return launch;
  }
  return std::nullopt;
}

}  // namespace edgewise::runtime
