#include "runtime/steps/weighted_layers.hpp"

#include <algorithm>
#include <bit>

#include "ops/nn/matmul.hpp"
#include "runtime/steps/depthwise_plan.hpp"
#include "runtime/steps/dot_plan.hpp"
#include "runtime/steps/loop_nest.hpp"
#include "runtime/steps/weights.hpp"
#include "runtime/steps/winograd_plan.hpp"

namespace edgewise::runtime {
namespace {

using kernels::PanelLayout;
using kernels::Product;
using kernels::WeightView;

bool is_one_to_one(const ops::WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
}

/// Kernels copy their input with all its padding, which strides and dilations can make any size at no cost in results.
bool stages_mostly_padding(const ImageWindow& window) {
  constexpr double kAlwaysAffordable = 1 << 26;  // in elements
  constexpr double kMostWaste = 64;
  double staged = static_cast<double>(window.planes()) * static_cast<double>(window.channels);
  double needed = staged;
  for (const ops::WindowAxis& axis : {window.y, window.x}) {
    staged *= static_cast<double>(reach(axis, axis.output + kernels::kDepthwisePixels - 1));
    needed *= static_cast<double>(axis.input) + static_cast<double>(axis.output) * static_cast<double>(axis.kernel);
  }
  return staged > kAlwaysAffordable && staged > kMostWaste * needed;
}

Launch plan_depthwise(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
                      const WeightView& view) {
  const DepthwisePlan plan(request, fused, window, has_symmetric_weights(request));
  const auto packer = [layout = plan.layout(), zero_point = unsigned_zero_point(request, fused)](
                          const WeightView& weights, std::byte* packed) {
    pack_depthwise(weights, layout, zero_point, packed);
  };
  // The image's shape may decide whether taps form runs.
  const auto form = plan.layout().taps_per_run > 1 ? WeightCache::Form::kRuns : WeightCache::Form::kPlain;
  PackedWeights weights(request, view, window.channels, plan.layout().total_bytes(), packer, false, form);
  const auto run = [plan, weights](const StepData& data) mutable {
    plan.run(data, weights.get(data.input(ops::kWeights)));
  };
  return {"depthwise", run, plan.scratch_bytes()};
}

/// Bytes where the kernels multiply these weights exactly so, and faster.
void choose_product(const LaunchRequest& request, const std::optional<kernels::WeightFacts>& weights,
                    PanelLayout& layout) {
  using kernels::ByteProducts;
  if (!ops::is_8_bit(request.dtype(ops::kData))) return;
  const ByteProducts kind = request.kernels.byte_products;
  const bool is_in_lanes = kind == ByteProducts::kInLanes;
  const bool takes_bytes =
      kind != ByteProducts::kNone && weights && weights->fit_bytes && (!is_in_lanes || weights->lane_steps > 0);
  layout.product = takes_bytes ? Product::kBytes : Product::kShorts;
  if (takes_bytes && is_in_lanes) layout.lane_steps = weights->lane_steps;
  layout.pairs_steps = takes_bytes && kind == ByteProducts::kPairedSteps;
}

/// What the products of a layer are, where its kernel's name does not tell.
std::string_view products_of(const PanelLayout& layout) {
  if (layout.product != Product::kBytes) return layout.product == Product::kShorts ? "int16" : "";
  constexpr std::array<std::string_view, 5> kLanes = {"bytes", "bytes/1", "bytes/2", "bytes/4", "bytes/8"};
  return kLanes[std::bit_width(static_cast<uint64_t>(layout.lane_steps))];
}

template <class Plan>
Launch plan_dot(std::string_view kernel, const PanelLayout& layout, Plan plan, PackedWeights weights) {
  const int64_t scratch_bytes = plan.scratch_bytes();
  auto run = [plan = std::move(plan), weights = std::move(weights)](const StepData& data) mutable {
    plan.run(data, data.input(ops::kData), weights.get(data.input(ops::kWeights)));
  };
  return {kernel, std::move(run), scratch_bytes, products_of(layout)};
}

Launch plan_winograd(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
                     const WeightView& view) {
  const PanelLayout layout{
      .product = Product::kShorts, .columns = request.output_extents().back(), .channels = window.channels};
  const WinogradPlan plan(request, fused, window, layout);
  const auto packer = [plan](const WeightView& weights, std::byte* packed) { plan.pack(weights, packed); };
  const auto form = plan.stores_points() ? WeightCache::Form::kWinogradPoints : WeightCache::Form::kWinogradTaps;
  return plan_dot("winograd", layout, plan,
                  PackedWeights(request, view, layout.columns, plan.packed_bytes(), packer, false, form));
}

/// A product for each matrix of the weights, as in attention.
Launch plan_batched_matmul(const LaunchRequest& request, const ops::Fused& fused, const WeightView& view,
                           const PanelLayout& layout) {
  Extents input = request.extents(ops::kData);
  Extents weight_batch = request.extents(ops::kWeights);
  if (input.size() == 1) input.insert(input.begin(), 1);
  const int64_t rows = input[input.size() - 2];
  input.resize(input.size() - 2);
  weight_batch.resize(weight_batch.size() - 2);
  const Extents batch = extents_of(broadcast(shape_of(input), shape_of(weight_batch)));
  const LoopNest nest(batch, broadcast_strides(input, batch.size()), broadcast_strides(weight_batch, batch.size()));
  const auto input_bytes = static_cast<int64_t>(rows * layout.channels * size_of(request.dtype(ops::kData)));
  const auto weight_bytes =
      static_cast<int64_t>(layout.columns * layout.channels * size_of(request.dtype(ops::kWeights)));

  // With enough matrices, each thread packs and multiplies whole ones.
  const bool shares_matrices = nest.rounds() % request.threads == 0 || nest.rounds() >= 4 * request.threads;
  DotPlan plan(request, fused, ImageWindow::over_rows(rows, layout.channels), layout, !shares_matrices);
  std::vector<PackedWeights> weights;
  for (int thread = 0; thread < (shares_matrices ? request.threads : 1); ++thread) {
    weights.push_back(panels_of(request, view, layout, 0, true));
  }
  const auto run = [=](const StepData& data) mutable {
    const auto multiply = [&](int64_t round, int thread) {
      const LoopNest::Offsets matrix = nest.offsets(round);
      const std::byte* panels = weights[thread].get(data.input(ops::kWeights) + matrix[1] * weight_bytes);
      const std::byte* rows_of_input = data.input(ops::kData) + matrix[0] * input_bytes;
      if (shares_matrices) return plan.run_alone(data, rows_of_input, panels, round * rows, thread);
      plan.run(data, rows_of_input, panels, round * rows);
    };
    if (shares_matrices) return data.pool.run(nest.rounds(), multiply);
    for (int64_t round = 0; round < nest.rounds(); ++round) {
      multiply(round, 0);
    }
  };
  return {"batched matmul", run, plan.scratch_bytes()};
}

/// The weights may be one vector, unlike those of a layer.
std::optional<Launch> plan_product(const LaunchRequest& request, const ops::MatMulLayer& matmul) {
  const Extents input = request.extents(ops::kData);
  const Extents weights = request.extents(ops::kWeights);
  PanelLayout layout{.columns = weights.size() > 1 ? request.output_extents().back() : 1, .channels = input.back()};
  if (!has_usable_parameters(request, layout.columns)) return std::nullopt;
  const WeightView view{.column_stride = matmul.transposed_weights ? layout.channels : 1,
                        .channel_stride = matmul.transposed_weights ? 1 : layout.columns};
  const bool is_batched = count_elements(weights) != layout.columns * layout.channels;
  choose_product(request, is_batched ? std::nullopt : examine_weights(request, view, layout), layout);
  if (is_batched) return plan_batched_matmul(request, matmul.fused, view, layout);
  const ImageWindow rows = ImageWindow::over_rows(count_elements(input) / layout.channels, layout.channels);
  return plan_dot("matmul", layout, DotPlan(request, matmul.fused, rows, layout),
                  panels_of(request, view, layout, unsigned_zero_point(request, matmul.fused)));
}

}  // namespace

std::optional<Launch> plan_convolution(const LaunchRequest& request, const ops::ConvLayer& conv) {
  const Extents weights = request.extents(ops::kWeights);
  if (!conv.channels_last || !has_usable_parameters(request, weights[0])) return std::nullopt;

  ImageWindow window = ImageWindow::over(request.extents(ops::kData), conv.window, ops::spatial(weights));
  if (stages_mostly_padding(window)) return std::nullopt;
  const WeightView view{.column_stride = weights[1] * window.taps(), .channel_stride = window.taps(), .tap_stride = 1};
  if (weights[1] == 1 && weights[0] == conv.group) return plan_depthwise(request, conv.fused, window, view);

  const int64_t taps_per_run = conv.group == 1 && window.x.dilation == 1 ? window.x.kernel : 1;
  PanelLayout layout{Product::kFloats, conv.group, weights[0] / conv.group, weights[1], window.taps() / taps_per_run,
                     taps_per_run};
  const std::optional<kernels::WeightFacts> facts = examine_weights(request, view, layout);
  choose_product(request, facts, layout);
  if (facts && conv.group == 1 && window.outer.empty() &&
      WinogradPlan::suits(request, window, *facts, layout.product)) {
    return plan_winograd(request, conv.fused, window, view);
  }
  const bool is_pointwise = is_one_to_one(window.y) && is_one_to_one(window.x) &&
                            std::all_of(window.outer.begin(), window.outer.end(), is_one_to_one);
  if (is_pointwise) window = ImageWindow::over_rows(window.images * window.y.input * window.x.input, window.channels);
  return plan_dot(is_pointwise ? "pointwise" : "conv", layout, DotPlan(request, conv.fused, window, layout),
                  panels_of(request, view, layout, unsigned_zero_point(request, conv.fused)));
}

std::optional<Launch> plan_conv_layer(const LaunchRequest& request) {
  const auto* conv = request.as<ops::ConvLayer>();
  return conv != nullptr ? plan_convolution(request, *conv) : std::nullopt;
}

std::optional<Launch> plan_matmul_layer(const LaunchRequest& request) {
  if (const auto* matmul = request.as<ops::MatMulLayer>()) return plan_product(request, *matmul);
  // A MatMul becomes no layer if its weights are a vector, or their rank is known only now.
  const bool is_plain = request.as<ops::MatMul>() != nullptr && request.dtype(ops::kData) == DType::kFloat32;
  return is_plain ? plan_product(request, {}) : std::nullopt;
}

}  // namespace edgewise::runtime
