// A Conv whose rank nothing told before the run is still channels first. It runs as a layer between two transposes.

#include <array>

#include "ops/layers/layer.hpp"
#include "ops/nn/conv.hpp"
#include "runtime/steps/strided_copy.hpp"
#include "runtime/steps/weighted_layers.hpp"

namespace edgewise::runtime {
namespace {

constexpr size_t kConvBias = 2;

StridedView channels_last_view(const Extents& planar) {
  const Permutation to_last = channels_to_last(planar.size());
  return {permute(planar, to_last), permute(strides_of(planar), to_last)};
}

}  // namespace

std::optional<Launch> plan_planar_conv(const LaunchRequest& request) {
  const auto* conv = request.as<ops::Conv>();
  if (conv == nullptr || request.dtype(ops::kData) != DType::kFloat32) return std::nullopt;
  const StridedView input = channels_last_view(request.extents(ops::kData));
  const StridedView output = channels_last_view(request.output_extents());
  const Fact input_fact{{DType::kFloat32, shape_of(input.extents)}};
  const Fact output_fact{{DType::kFloat32, shape_of(output.extents)}};

  LaunchRequest as_layer = request;
  as_layer.inputs.assign(ops::kLayerInputCount, nullptr);
  as_layer.inputs[ops::kData] = &input_fact;
  as_layer.inputs[ops::kWeights] = request.inputs[ops::kWeights];
  if (request.has(kConvBias)) as_layer.inputs[ops::kBias] = request.inputs[kConvBias];
  as_layer.outputs = {&output_fact};
  const std::optional<Launch> layer = plan_convolution(as_layer, {conv->window, conv->group, true});
  if (!layer) return std::nullopt;

  const StridedCopy gather(input, whole(input.extents), sizeof(float));
  const StridedCopy spread(whole(output.extents), output, sizeof(float));
  const std::shared_ptr<std::byte> before = allocate_aligned(count_bytes(DType::kFloat32, input.extents));
  const std::shared_ptr<std::byte> after = allocate_aligned(count_bytes(DType::kFloat32, output.extents));
  const auto run = [=](const StepData& data) {
    std::array<const std::byte*, ops::kLayerInputCount> inputs = {before.get(), data.input(ops::kWeights)};
    inputs[ops::kBias] = data.input(kConvBias);
    const std::array<std::byte*, 1> outputs = {after.get()};
    gather.run(data, data.input(ops::kData), before.get());
    layer->run({inputs, outputs, data.kernels, data.pool, data.scratch_base, data.scratch_stride});
    spread.run(data, after.get(), data.outputs[0]);
  };
  return Launch{layer->kernel, run, layer->scratch_bytes};
}

}  // namespace edgewise::runtime
