#include "ops/vision/sampler.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/nn/window.hpp"

namespace edgewise::ops {
namespace {

constexpr size_t kPicksPerBlock = 4096;

DType working_type(DType dtype) { return is_float(dtype) && size_of(dtype) <= 4 ? DType::kFloat32 : DType::kFloat64; }

/// Appends `outer` combined with every pick of the remaining axes.
void append_combinations(Picks& picks, Pick outer, std::span<const Picks> axes, std::span<const int64_t> sizes) {
  for (const Pick& pick : axes.front()) {
    const Pick combined = {outer.index * sizes.front() + pick.index, outer.weight * pick.weight};
    if (axes.size() == 1) {
      picks.push_back(combined);
    } else {
      append_combinations(picks, combined, axes.subspan(1), sizes.subspan(1));
    }
  }
}

}  // namespace

void merge_pick(Picks& picks, Pick pick) {
  constexpr size_t kRecent = 4;
  for (Pick& earlier : std::span(picks).last(std::min(picks.size(), kRecent))) {
    if (earlier.index != pick.index) continue;
    earlier.weight += pick.weight;
    return;
  }
  picks.push_back(pick);
}

void expect_pixels(const Shape& x, const Shape& y) {
  if (product(spatial(x)) == 0 && differs(product(y), 0)) {
    fail("there is nothing to sample in an input of the shape {}", format_shape(x));
  }
}

Sampler::Sampler(const Tensor& x, const Extents& y_extents, Combine combine)
    : dtype_(x.dtype()),
      combine_(combine),
      x_(x.cast(working_type(dtype_))),
      y_(x_.dtype(), y_extents),
      y_channel_size_(count_elements(spatial(y_extents))) {}

template <class Number>
void Sampler::combine_channels(int64_t image) {
  const int64_t channels = x_.extents()[1];
  const int64_t x_channel_size = count_elements(spatial(x_.extents()));
  const int64_t outer = samples_written_ / y_channel_size_;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const Number* source = &x_.values<Number>()[(image * channels + channel) * x_channel_size];
    Number* target =
        &y_.values<Number>()[(outer * channels + channel) * y_channel_size_ + samples_written_ % y_channel_size_];
    const auto weighted = [&](size_t i) { return picks_[i].weight * source[picks_[i].index]; };
    size_t next = 0;
    for (const size_t end : ends_) {
      double result = next < end ? weighted(next++) : 0;
      for (; next < end; ++next) {
        result = combine_ == Combine::kSum ? result + weighted(next) : std::max(result, weighted(next));
      }
      *target++ = static_cast<Number>(result);
    }
  }
}

void Sampler::flush(int64_t image) {
  if (x_.dtype() == DType::kFloat32) {
    combine_channels<float>(image);
  } else {
    combine_channels<double>(image);
  }
  samples_written_ += std::ssize(ends_);
  picks_.clear();
  ends_.clear();
}

void Sampler::add(int64_t image, std::span<const Picks> axes) {
  append_combinations(picks_, {}, axes, spatial(x_.extents()));
  ends_.push_back(picks_.size());
  const bool ends_image = (samples_written_ + std::ssize(ends_)) % y_channel_size_ == 0;
  if (ends_image || picks_.size() >= kPicksPerBlock) flush(image);
}

}  // namespace edgewise::ops
