#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/nn/window.hpp"
#include "ops/vision/grids.hpp"
#include "ops/vision/sampler.hpp"
#include "ops/work.hpp"

namespace edgewise::ops {
namespace {

using Mode = GridSample::Mode;
using Padding = GridSample::Padding;

// The last two are what opset 16 called the first two.
constexpr std::array<std::string_view, 5> kModeNames = {"linear", "cubic", "nearest", "bilinear", "bicubic"};
constexpr size_t kFirstFormerName = 3;
constexpr std::array<std::string_view, 3> kPaddingNames = {"zeros", "border", "reflection"};

constexpr size_t kMostAxes = 32;

/// In pixels. NaN lies far before the image.
double pixel_position(const GridSample& op, double coordinate, int64_t size, DType dtype) {
  constexpr double kFar = 0x1p52;
  const double shifted = rounded_for(dtype, coordinate + 1);
  const double stretched = rounded_for(dtype, shifted * static_cast<double>(op.align_corners ? size - 1 : size));
  const double position = (op.align_corners ? stretched : rounded_for(dtype, stretched - 1)) / 2;
  return position > -kFar ? std::min(position, kFar) : -kFar;
}

/// The pixel that stands in for one that may lie outside, or -1 for a zero.
int64_t padded_index(const GridSample& op, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (op.padding_mode == Padding::kZeros) return -1;
  if (op.padding_mode == Padding::kBorder || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  // The mirrors stand at the centres of the outer pixels, or at their edges.
  const int64_t period = 2 * (op.align_corners ? size - 1 : size);
  const int64_t phase = index - floor_divide(index, period) * period;
  return phase < size ? phase : period - phase - (op.align_corners ? 0 : 1);
}

/// Keys' cubic with a = -0.75, up to a distance of 2.
double cubic_weight(double distance) {
  if (distance <= 1) return (distance - 1) * (1.25 * distance * distance - distance - 1);
  return -0.75 * (distance - 1) * (distance - 2) * (distance - 2);
}

void pick_along_axis(const GridSample& op, double position, int64_t size, Picks& picks) {
  picks.clear();
  const auto pick = [&](double pixel, double weight) {
    const int64_t index = padded_index(op, static_cast<int64_t>(pixel), size);
    if (index >= 0 && weight != 0) merge_pick(picks, {index, weight});
  };
  if (op.mode == Mode::kNearest) return pick(std::nearbyint(position), 1);
  const double before = std::floor(position);
  const int radius = op.mode == Mode::kLinear ? 1 : 2;
  for (int step = 1 - radius; step <= radius; ++step) {
    const double distance = std::fabs(before + step - position);
    pick(before + step, op.mode == Mode::kLinear ? 1 - distance : cubic_weight(distance));
  }
}

}  // namespace

void GridSample::fields(Fields& field) {
  field("mode", mode, kModeNames);
  mode = static_cast<Mode>(static_cast<size_t>(mode) % kFirstFormerName);
  field("padding_mode", padding_mode, kPaddingNames);
  field("align_corners", align_corners);
}

Traits GridSample::traits() { return {.inputs = {2, 2}, .since_opset = 16}; }

void GridSample::infer(Inference& node) {
  node.expect_float(1);
  node.expect_rank(0, 3, kMostAxes);
  node.expect_rank(1, node.rank(0), node.rank(0));
  const Shape& x = node.shape(0);
  const Shape& grid = node.shape(1);
  Inference::expect_equal(grid.front(), x.front(), "the batches of the grid and the input");
  Inference::expect_equal(grid.back(), std::ssize(x) - 2, "the grid's last size and the number of spatial axes");
  Shape y = {x[0], x[1]};
  y.insert(y.end(), grid.begin() + 1, grid.end() - 1);
  expect_pixels(x, y);
  node.set_shape(std::move(y));
}

void GridSample::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Extents extents = node.output_extents();
  if (count_elements(extents) == 0) return node.set_output(Tensor::zeros(x.dtype(), extents));

  const std::span<const int64_t> sizes = spatial(x.extents());
  const int64_t samples = count_elements(spatial(extents));
  const DType grid_type = node.input(1).dtype();
  const std::vector<double> grid = node.input(1).to_doubles();
  const double* coordinate = grid.data();
  Sampler sampler(x, extents, Sampler::Combine::kSum);
  std::vector<Picks> picks(sizes.size());
  for (int64_t image = 0; image < extents[0]; ++image) {
    for (int64_t sample = 0; sample < samples; ++sample) {
      for (size_t axis = sizes.size(); axis-- > 0;) {
        pick_along_axis(*this, pixel_position(*this, *coordinate++, sizes[axis], grid_type), sizes[axis], picks[axis]);
      }
      sampler.add(image, picks);
    }
  }
  node.set_output(sampler.finish());
}

int64_t GridSample::work(const Inference& node) const {
  if (mode == Mode::kNearest) return 0;
  const Extents x = extents_of(node.shape(0));
  int64_t neighbours = 1;
  for (const int64_t size : spatial(x)) {
    neighbours = checked_multiply(neighbours, std::min<int64_t>(size, mode == Mode::kCubic ? 4 : 2));
  }
  return work_of_outputs(node, neighbours);
}

void GridSample::write(NodeWriter& node) const {
  bfloat16_needs(node, 22);
  if (node.opset >= 20) return;
  if (data_rank(node).value_or(4) != 4) node.require_opset(20);
  if (mode == Mode::kCubic) node.set("mode", std::string("bicubic"));
}

}  // namespace edgewise::ops
