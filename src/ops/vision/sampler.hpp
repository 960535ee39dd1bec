#pragma once

#include <span>
#include <vector>

#include "tensor/tensor.hpp"

namespace edgewise::ops {

/// A position in a channel, or along one of its axes, and what it counts for.
struct Pick {
  int64_t index = 0;
  double weight = 1;
};
using Picks = std::vector<Pick>;

/// Adds a pick, or adds its weight to that of a recent one at the same position.
void merge_pick(Picks& picks, Pick pick);

/// Rounds as arithmetic in float32 does, unless the type is float64. Where a position decides which pixel is read, it
/// must round as it did when the model was trained.
inline double rounded_for(DType dtype, double value) {
  return dtype == DType::kFloat64 ? value : static_cast<float>(value);
}

/// Fails where there are samples to take from images without pixels.
void expect_pixels(const Shape& x, const Shape& y);

/// Fills y [outer, C, ...] with samples of x [N, C, ...]. All channels share a sample's pixels and weights, so those
/// are worked out once, for as many samples as stay in the cache.
class Sampler {
 public:
  enum class Combine { kSum, kMax };

  /// y is not empty.
  Sampler(const Tensor& x, const Extents& y_extents, Combine combine);

  /// The next sample of y, from every combination of the picks along the axes. It is zero where there are none.
  /// The samples of one outer index of y come from the same image.
  void add(int64_t image, std::span<const Picks> axes);

  /// After the last sample.
  Tensor finish() const { return y_.finish().cast(dtype_); }

 private:
  void flush(int64_t image);

  template <class Number>
  void combine_channels(int64_t image);

  DType dtype_;
  Combine combine_;
  Tensor x_;  // in float32 or float64, as y_ is
  TensorDraft y_;
  int64_t y_channel_size_;
  int64_t samples_written_ = 0;
  Picks picks_;               // of the samples that wait
  std::vector<size_t> ends_;  // where those of each end
};

}  // namespace edgewise::ops
