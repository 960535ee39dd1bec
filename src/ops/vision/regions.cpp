#include "ops/vision/regions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/vision/sampler.hpp"
#include "ops/work.hpp"

namespace edgewise::ops {
namespace {

constexpr std::array<std::string_view, 2> kModeNames = {"avg", "max"};
constexpr std::array<std::string_view, 2> kCoordinateNames = {"half_pixel", "output_half_pixel"};

/// These bound the work that one region can ask for.
constexpr int64_t kLargestSamplingRatio = 1024;
constexpr double kFarthestCorner = 0x1p24;

/// One axis of a region, in pixels, and of the image that it lies in.
struct RegionAxis {
  double begin;
  double end;
  int64_t bins;
  int64_t size;
  DType dtype;

  double rounded(double value) const { return rounded_for(dtype, value); }
};

void infer_regions(const Inference& node, int64_t columns, int64_t height, int64_t width) {
  node.expect_float(0);
  node.expect_dtype(1, node.dtype(0));
  if (height < 1 || width < 1) fail("the size of the result must be positive, but is {}x{}", height, width);
  node.set_shape({Dim::unknown(), Dim::unknown(), height, width});  // stands if an input's rank is unknown
  node.expect_rank(0, 4, 4);
  node.expect_rank(1, 2, 2);
  Inference::expect_equal(node.shape(1)[1], columns, "the numbers that each region has and that it needs");
  const Shape y = {node.shape(1)[0], node.shape(0)[1], height, width};
  expect_pixels(node.shape(0), y);
  node.set_shape(y);
}

/// The last four columns of input 1 are the corners. `bins_along` gives the picks of each bin.
void sample_regions(const Evaluation& node, std::span<const double> images, float scale, Sampler::Combine combine,
                    FunctionRef<std::vector<Picks>(const RegionAxis&)> bins_along) {
  const Tensor& x = node.input(0);
  const Extents extents = node.output_extents();
  if (count_elements(extents) == 0) return node.set_output(Tensor::zeros(x.dtype(), extents));
  const std::vector<double> regions = node.input(1).to_doubles();
  Sampler sampler(x, extents, combine);
  std::array<Picks, 2> bin;
  for (size_t region = 0; region < images.size(); ++region) {
    if (!(images[region] >= 0 && images[region] < static_cast<double>(x.extents()[0]))) {
      fail("region {} lies in image {}, but the batch has {}", region, images[region], x.extents()[0]);
    }
    const auto corner = [&](size_t index) {
      const double position =
          rounded_for(x.dtype(), regions[(region + 1) * node.input(1).extents()[1] - 4 + index] * scale);
      if (!(std::fabs(position) <= kFarthestCorner)) fail("region {} has a corner at {}", region, position);
      return position;
    };
    const std::vector<Picks> rows = bins_along({corner(1), corner(3), extents[2], x.extents()[2], x.dtype()});
    const std::vector<Picks> columns = bins_along({corner(0), corner(2), extents[3], x.extents()[3], x.dtype()});
    for (const Picks& row : rows) {
      bin[0] = row;
      for (const Picks& column : columns) {
        bin[1] = column;
        sampler.add(static_cast<int64_t>(images[region]), bin);
      }
    }
  }
  node.set_output(sampler.finish());
}

/// The two pixels around a position. Up to a pixel outside the image, that reads the border, and further out zero.
std::array<Pick, 2> neighbours_of(double position, int64_t size) {
  if (position < -1 || position > static_cast<double>(size)) return {{{0, 0}, {0, 0}}};
  const double inside = std::clamp(position, 0.0, static_cast<double>(size - 1));
  const auto before = static_cast<int64_t>(inside);
  const double fraction = inside - static_cast<double>(before);
  return {{{before, 1 - fraction}, {std::min(before + 1, size - 1), fraction}}};
}

/// The first sample of a bin that is near the image, and the one after the last; never none. A region can ask for
/// millions more, which all read zero.
std::pair<int64_t, int64_t> samples_near_image(double start, double bin_length, int64_t samples, int64_t size) {
  constexpr double kMargin = 64;  // in pixels, and well beyond what rounding moves a sample by
  if (samples <= kLargestSamplingRatio) return {0, samples};
  const auto count = static_cast<double>(samples);
  const auto sample_at = [&](double position) {
    return static_cast<int64_t>(std::clamp((position - start) / bin_length * count, 0.0, count - 1));
  };
  return {sample_at(-kMargin), sample_at(static_cast<double>(size) + kMargin) + 1};
}

std::vector<Picks> aligned_bins(const RoiAlign& op, const RegionAxis& axis) {
  const double shift = op.coordinates == RoiAlign::Coordinates::kHalfPixel ? 0.5 : 0;
  const double begin = axis.rounded(axis.begin - shift);
  double length = axis.rounded(axis.rounded(axis.end - shift) - begin);
  if (op.coordinates == RoiAlign::Coordinates::kOutputHalfPixel) length = std::max(length, 1.0);
  const double bin_length = axis.rounded(length / static_cast<double>(axis.bins));
  const int64_t samples = op.sampling_ratio > 0 ? op.sampling_ratio : static_cast<int64_t>(std::ceil(bin_length));

  std::vector<Picks> bins(axis.bins);
  for (int64_t bin = 0; bin < axis.bins; ++bin) {
    Picks& picks = bins[bin];
    const double start = axis.rounded(begin + axis.rounded(static_cast<double>(bin) * bin_length));
    const auto [first, end] = samples_near_image(start, bin_length, samples, axis.size);
    for (int64_t sample = first; sample < end; ++sample) {
      const double step = axis.rounded((static_cast<double>(sample) + 0.5) * bin_length) / static_cast<double>(samples);
      for (const Pick& pick : neighbours_of(axis.rounded(start + axis.rounded(step)), axis.size)) {
        if (op.mode == RoiAlign::Mode::kAverage) {
          if (pick.weight != 0) merge_pick(picks, {pick.index, pick.weight / static_cast<double>(samples)});
        } else if (picks.empty() || pick.weight != 0 || picks.back().weight != 0) {
          // ONNX takes the largest of the weighted neighbours, not of their sums. One zero speaks for a run of them.
          picks.push_back(pick);
        }
      }
    }
  }
  return bins;
}

std::vector<Picks> whole_pixel_bins(const RegionAxis& axis) {
  const double begin = std::round(axis.begin);
  const double length = std::max(std::round(axis.end) - begin + 1, 1.0);
  const double bin_length = axis.rounded(length / static_cast<double>(axis.bins));
  const auto edge = [&](int64_t bin) { return axis.rounded(static_cast<double>(bin) * bin_length); };
  std::vector<Picks> bins(axis.bins);
  for (int64_t bin = 0; bin < axis.bins; ++bin) {
    const auto first = static_cast<int64_t>(begin + std::floor(edge(bin)));
    const auto end = static_cast<int64_t>(begin + std::ceil(edge(bin + 1)));
    for (int64_t index = std::max<int64_t>(first, 0); index < std::min(end, axis.size); ++index) {
      bins[bin].push_back({index, 1});
    }
  }
  return bins;
}

int64_t pixels_of_image(const Inference& node) { return (node.shape(0)[2] * node.shape(0)[3]).value(); }

}  // namespace

void RoiAlign::fields(Fields& field) {
  field("mode", mode, kModeNames);
  field("coordinate_transformation_mode", coordinates, kCoordinateNames);
  field("output_height", output_height);
  field("output_width", output_width);
  field("sampling_ratio", sampling_ratio);
  field("spatial_scale", spatial_scale);
}

Traits RoiAlign::traits() { return {.inputs = {3, 3}, .since_opset = 10}; }

void RoiAlign::infer(Inference& node) const {
  if (sampling_ratio < 0 || sampling_ratio > kLargestSamplingRatio) {
    fail("'sampling_ratio' must be from 0 to {}, but is {}", kLargestSamplingRatio, sampling_ratio);
  }
  node.expect_dtype(2, DType::kInt64);
  infer_regions(node, 4, output_height, output_width);
  node.expect_rank(2, 1, 1);
  Inference::expect_equal(node.shape(2)[0], node.shape(1)[0], "the numbers of batch indices and of regions");
}

int64_t RoiAlign::work(const Inference& node) const {
  constexpr int64_t kNeighbours = 4;
  const int64_t reads = kNeighbours * sampling_ratio * sampling_ratio;
  return work_of_outputs(node, sampling_ratio > 0 ? reads : pixels_of_image(node));
}

void RoiAlign::eval(Evaluation& node) const {
  const Sampler::Combine combine = mode == Mode::kMax ? Sampler::Combine::kMax : Sampler::Combine::kSum;
  sample_regions(node, node.input(2).to_doubles(), spatial_scale, combine,
                 [&](const RegionAxis& axis) { return aligned_bins(*this, axis); });
}

void RoiAlign::read(NodeReader& node) {
  if (node.opset < 16 && !node.take("coordinate_transformation_mode")) coordinates = Coordinates::kOutputHalfPixel;
}

void RoiAlign::write(NodeWriter& node) const {
  bfloat16_needs(node, 22);
  if (coordinates == Coordinates::kHalfPixel) node.require_opset(16);
  if (node.opset < 16) node.remove("coordinate_transformation_mode");
}

void MaxRoiPool::fields(Fields& field) {
  field("pooled_shape", pooled_shape);
  field("spatial_scale", spatial_scale);
}

Traits MaxRoiPool::traits() { return {.inputs = {2, 2}}; }

void MaxRoiPool::infer(Inference& node) const {
  if (pooled_shape.size() != 2) fail("'pooled_shape' must have 2 values, but has {}", pooled_shape.size());
  infer_regions(node, 5, pooled_shape[0], pooled_shape[1]);
}

int64_t MaxRoiPool::work(const Inference& node) { return work_of_outputs(node, pixels_of_image(node)); }

void MaxRoiPool::eval(Evaluation& node) const {
  const std::vector<double> regions = node.input(1).to_doubles();
  std::vector<double> images;
  for (size_t first = 0; first < regions.size(); first += 5) {
    images.push_back(regions[first]);
  }
  sample_regions(node, images, spatial_scale, Sampler::Combine::kMax,
                 [](const RegionAxis& axis) { return whole_pixel_bins(axis); });
}

void MaxRoiPool::write(NodeWriter& node) { bfloat16_needs(node, 22); }

}  // namespace edgewise::ops
