#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "ops/nn/pool.hpp"
#include "ops/nn/resize.hpp"
#include "ops/reduction/reduce.hpp"
#include "targets/dataflow/lowering/nodes.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;
using RealTaps = ops::ResizeAxis;

/// The code lists every tap of an axis.
void expect_few_taps(int64_t positions, int64_t width) {
  constexpr int64_t kMostTaps = int64_t{1} << 24;
  if (positions > kMostTaps / width) fail("it has more than 2^24 taps along one axis");
}

bool keeps_axis(const RealTaps& taps, int64_t size) {
  for (int64_t position = 0; position < std::ssize(taps); ++position) {
    const std::vector<ops::ResizeTap>& own = taps[position];
    if (own.size() != 1 || own.front().index != position || own.front().weight != 1) return false;
  }
  return taps.empty() || std::ssize(taps) == size;
}

/// Where all weights are the same, as in most pools, they become exactly 1.
void set_taps(const RealTaps& real, size_t axis, int weight_bits, Draft& draft) {
  Taps& taps = draft.instruction.taps[axis];
  taps.width = 1;
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (const std::vector<ops::ResizeTap>& own : real) {
    taps.width = std::max<int64_t>(taps.width, std::ssize(own));
    for (const ops::ResizeTap& tap : own) {
      least = std::min(least, tap.weight);
      most = std::max(most, std::fabs(tap.weight));
    }
  }
  const double unit = most == 0 ? 1 : least == most ? most : std::ldexp(most, -weight_bits);
  int64_t largest_sum = 1;
  for (const std::vector<ops::ResizeTap>& own : real) {
    int64_t sum = 0;
    for (int64_t tap = 0; tap < taps.width; ++tap) {
      taps.positions.push_back(tap < std::ssize(own) ? own[tap].index : kNoTap);
      taps.weights.push_back(tap < std::ssize(own) ? std::llround(own[tap].weight / unit) : 0);
      sum += std::abs(taps.weights.back());
    }
    largest_sum = std::max(largest_sum, sum);
  }
  draft.instruction.extents[axis] = std::ssize(real);
  if (draft.instruction.kind == Kind::kTapMax) return;
  draft.formula.core_bounds = times(draft.formula.core_bounds, static_cast<double>(largest_sum));
  draft.formula.scales = times(draft.formula.scales, unit);
}

/// An axis without taps stays as it is.
void compute_taps(const Node& node, Kind kind, std::string_view operation, const std::vector<RealTaps>& axes,
                  RegionBuilder& builder) {
  const Signal x = builder.read(node.input(0));
  Draft draft = passing_draft(kind, node, x, operation);
  draft.instruction.taps.resize(axes.size());
  std::vector<size_t> changed;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!keeps_axis(axes[axis], x.extents()[axis])) changed.push_back(axis);
  }
  // The weights of all axes multiply, and must leave room for the scale.
  constexpr int kBitsOfAllWeights = 28;
  constexpr int kMostWeightBits = 14;
  for (const size_t axis : changed) {
    set_taps(axes[axis], axis, std::min(kBitsOfAllWeights / static_cast<int>(changed.size()), kMostWeightBits), draft);
  }
  builder.compute(node, std::move(draft));
}

RealTaps taps_of(const ops::WindowAxis& axis, const ops::Pool& pool) {
  expect_few_taps(axis.output, axis.kernel);
  RealTaps taps(axis.output);
  for (int64_t position = 0; position < axis.output; ++position) {
    int64_t counted = 0;
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      const int64_t source = position * axis.stride + tap * axis.dilation - axis.pad_begin;
      const bool is_inside = source >= 0 && source < axis.input;
      if (is_inside) taps[position].push_back({source});
      if (pool.count_include_pad ? source < axis.input + axis.pad_end : is_inside) ++counted;
    }
    if (pool.kind == ops::PoolKind::kMax && taps[position].empty()) {
      fail("one of its windows lies wholly in the padding");
    }
    for (ops::ResizeTap& tap : taps[position]) {
      tap.weight = pool.kind == ops::PoolKind::kMax ? 1 : 1 / static_cast<double>(counted);
    }
  }
  return taps;
}

void lower_pool(const Node& node, const ops::Pool& pool, RegionBuilder& builder) {
  if (node.outputs().size() > 1) fail("a pool on the fabric gives no indices");
  const Extents extents = static_extents(node.input(0));
  size_t axis = pool.channels_last ? 1 : 2;
  const std::span<const int64_t> sizes = std::span(extents).subspan(axis, extents.size() - 2);
  std::vector<RealTaps> taps(extents.size());
  for (const ops::WindowAxis& window : pool.counted_window().resolve(sizes, pool.window.kernel_shape)) {
    taps[axis++] = taps_of(window, pool);
  }
  const bool is_max = pool.kind == ops::PoolKind::kMax;
  compute_taps(node, is_max ? Kind::kTapMax : Kind::kTapSum, is_max ? "max pool" : "average pool", taps, builder);
}

void lower_reduce(const Node& node, const ops::Reduce& reduce, RegionBuilder& builder) {
  using Reduce = ops::Reduce::Kind;
  const bool is_max = reduce.kind == Reduce::kMax;
  const bool adds_floats =
      (reduce.kind == Reduce::kSum || reduce.kind == Reduce::kMean) && is_float(node.output()->dtype());
  if (!is_max && !adds_floats) fail("the fabric reduces only to sums, means and maxima");
  const Extents extents = static_extents(node.input(0));
  const std::vector<bool> is_reduced = reduce.reduced_axes(extents.size(), steering_input(node, 1));
  std::vector<RealTaps> taps(extents.size());
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (!is_reduced[axis]) continue;
    expect_few_taps(1, extents[axis]);
    taps[axis].resize(1);
    for (int64_t position = 0; position < extents[axis]; ++position) {
      taps[axis].front().push_back(
          {position, reduce.kind == Reduce::kMean ? 1 / static_cast<double>(extents[axis]) : 1});
    }
  }
  compute_taps(node, is_max ? Kind::kTapMax : Kind::kTapSum, "reduce", taps, builder);
}

void lower_resize(const Node& node, const ops::Resize& resize, RegionBuilder& builder) {
  if (resize.coordinates == ops::Resize::Coordinates::kTfCropAndResize) fail("the fabric resizes without cropping");
  if (resize.mode != ops::Resize::Mode::kNearest && !is_float(node.output()->dtype())) {
    fail("the fabric interpolates only between floats");
  }
  expect_few_taps(std::ranges::max(static_extents(node.output())), 1);
  const Extents extents = static_extents(node.input(0));
  compute_taps(node, Kind::kTapSum, "resize",
               resize.taps(extents, nullptr, steering_input(node, 2), steering_input(node, 3)), builder);
}

}  // namespace

bool lower_window(const Node& node, RegionBuilder& builder) {
  if (const auto* pool = node.as<ops::Pool>()) {
    lower_pool(node, *pool, builder);
  } else if (const auto* reduce = node.as<ops::Reduce>()) {
    lower_reduce(node, *reduce, builder);
  } else if (const auto* resize = node.as<ops::Resize>()) {
    lower_resize(node, *resize, builder);
  } else {
    return false;
  }
  return true;
}

}  // namespace edgewise::dataflow
