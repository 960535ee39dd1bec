#include "data/image_input.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {
namespace {

constexpr int64_t kLevels = 256;
constexpr uint8_t kLetterboxGrey = 114;
constexpr float kLeastCropFraction = 0.01F;

void check_per_channel(const std::vector<float>& values, std::string_view what, int64_t channels) {
  if (values.size() != 1 && std::ssize(values) != channels) {
    fail_usage("the {} has {}, but the input has {}; give one value, or one for each channel", what,
               count_of(std::ssize(values), "value"), count_of(channels, "channel"));
  }
}

float for_channel(const std::vector<float>& values, int64_t channel) {
  return values[values.size() == 1 ? 0 : channel];
}

Tensor make_levels(DType dtype, int64_t channels, const Preprocessing& preprocessing) {
  if (!is_float(dtype) && dtype != DType::kUint8) {
    fail("images become floats or uint8, not {}; give the data as a .npy or .npz", name_of(dtype));
  }
  check_per_channel(preprocessing.mean, "mean", channels);
  check_per_channel(preprocessing.deviation, "standard deviation", channels);
  std::vector<double> levels;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double mean = for_channel(preprocessing.mean, channel);
    const double deviation = for_channel(preprocessing.deviation, channel);
    for (int pixel = 0; pixel < kLevels; ++pixel) {
      const double scaled = static_cast<float>(pixel) * preprocessing.pixel_scale;
      levels.push_back(dtype == DType::kUint8 ? pixel : (scaled - mean) / deviation);
      if (!std::isfinite(levels.back())) {
        fail_usage("the pixel scale, mean and standard deviation must be finite, and the deviation not zero");
      }
    }
  }
  return Tensor::from_doubles(dtype, {channels, kLevels}, levels);
}

/// Keeps the middle. An odd margin is halved to the even side, as torchvision and timm do.
ResizeAxis centred(int64_t scaled, int64_t size) {
  return {scaled, std::llrint(static_cast<double>(scaled - size) / 2), size};
}

ResizeAxis whole(int64_t size) { return {size, 0, size}; }

/// `size * numerator / denominator`, rounded down but at least 1.
int64_t in_proportion(int64_t size, int64_t numerator, int64_t denominator) {
  return std::max<int64_t>(checked_multiply(size, numerator) / denominator, 1);
}

Image crop(const Image& image, int64_t width, int64_t height, float fraction) {
  // The small addition keeps 288 / 0.9F from falling just short of 320.
  const auto enlarged = [&](int64_t size) { return static_cast<int64_t>(static_cast<double>(size) / fraction + 1e-3); };
  const int64_t scaled_width = std::max(enlarged(width), in_proportion(image.width, enlarged(height), image.height));
  const int64_t scaled_height = std::max(enlarged(height), in_proportion(image.height, enlarged(width), image.width));
  return resize(image, centred(scaled_width, width), centred(scaled_height, height));
}

Image letterbox(const Image& image, int64_t width, int64_t height) {
  Image canvas = Image::filled(width, height, image.channels, kLetterboxGrey);
  const Image fitted = resize(image, whole(std::min(width, in_proportion(image.width, height, image.height))),
                              whole(std::min(height, in_proportion(image.height, width, image.width))));
  for (int64_t y = 0; y < fitted.height; ++y) {
    std::copy_n(fitted.row(y), fitted.width * fitted.channels, canvas.row(y));
  }
  return canvas;
}

/// Looks up one channel of each pixel in `levels`. The step is in elements of `kSize` bytes.
template <size_t kSize>
void write_channel(const Image& image, int64_t channel, const std::byte* levels, std::byte* to, int64_t step) {
  const uint8_t* from = image.pixels.data() + channel;
  const int64_t channels = image.channels;
  const int64_t pixels = image.width * image.height;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    std::memcpy(to + pixel * step * kSize, levels + from[pixel * channels] * kSize, kSize);
  }
}

auto channel_writer(size_t element_size) {
  if (element_size == 4) return write_channel<4>;
  if (element_size == 8) return write_channel<8>;
  return element_size == 1 ? write_channel<1> : write_channel<2>;
}

bool is_channel_count(const Dim& dim) { return dim == 1 || dim == 3; }

}  // namespace

std::optional<ImageLayout> ImageLayout::of(const Shape& shape) {
  if (shape.size() != 3 && shape.size() != 4) return std::nullopt;
  const std::span<const Dim> axes = std::span(shape).last(3);
  ImageLayout layout;
  if (shape.size() == 4) layout.batch = shape[0].is_static() ? shape[0].value() : 1;
  if (is_channel_count(axes[0]) || is_channel_count(axes[2])) {
    layout.channels_last = axes[0] != 3 && (axes[2] == 3 || axes[0] != 1);
  } else {
    layout.channels_last = axes[0].is_static();  // only an open axis is left to be the channels
  }

  const Dim& channels = axes[layout.channels_last ? 2 : 0];
  if (channels.is_static() && !is_channel_count(channels)) return std::nullopt;
  // [N, 28, 28] is a batch of grey images.
  const int64_t open_channels = layout.batch || layout.channels_last ? 3 : 1;
  layout.channels = channels.is_static() ? channels.value() : open_channels;
  layout.height = axes[layout.channels_last ? 0 : 1];
  layout.width = axes[layout.channels_last ? 1 : 2];
  return layout;
}

ImageInput::ImageInput(DType dtype, ImageLayout layout, Preprocessing preprocessing)
    : layout_(std::move(layout)),
      preprocessing_(std::move(preprocessing)),
      levels_(make_levels(dtype, layout_.channels, preprocessing_)) {
  const bool is_valid = preprocessing_.crop_fraction >= kLeastCropFraction && preprocessing_.crop_fraction <= 1;
  if (!is_valid) {
    fail_usage("the crop fraction is {}; give one from {} to 1", preprocessing_.crop_fraction, kLeastCropFraction);
  }
}

Image ImageInput::fit(Image image) const {
  const Dim& width = layout_.width;
  const Dim& height = layout_.height;
  if (!width.is_static() && !height.is_static()) return image;
  // With one side open, it keeps the image's proportions.
  const int64_t to_width = width.is_static() ? width.value() : in_proportion(image.width, height.value(), image.height);
  const int64_t to_height = height.is_static() ? height.value() : in_proportion(image.height, to_width, image.width);
  Image::check_size(to_width, to_height);
  if (!width.is_static() || !height.is_static() || preprocessing_.resize == ResizeMode::kStretch) {
    return resize(image, whole(to_width), whole(to_height));
  }
  if (preprocessing_.resize == ResizeMode::kLetterbox) return letterbox(image, to_width, to_height);
  return crop(image, to_width, to_height, preprocessing_.crop_fraction);
}

Tensor ImageInput::tensor_of(Image image) const {
  const int64_t channels = layout_.channels;
  image = fit(channels == 1 ? to_grey(std::move(image)) : std::move(image));

  Extents extents = {image.height, image.width};
  extents.insert(layout_.channels_last ? extents.end() : extents.begin(), channels);
  const size_t image_size = count_bytes(levels_.dtype(), extents);
  if (layout_.batch) extents.insert(extents.begin(), *layout_.batch);
  TensorDraft draft(levels_.dtype(), extents);

  const size_t element_size = size_of(levels_.dtype());
  const size_t channel_offset = layout_.channels_last ? element_size : image_size / channels;
  const int64_t step = layout_.channels_last ? channels : 1;
  const auto write = channel_writer(element_size);
  for (size_t start = 0; start < draft.bytes().size(); start += image_size) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t colour = preprocessing_.bgr && !preprocessing_.is_baked ? channels - 1 - channel : channel;
      const std::byte* levels = levels_.bytes().data() + channel * kLevels * element_size;
      write(image, image.channels == 1 ? 0 : colour, levels, &draft.bytes()[start + channel * channel_offset], step);
    }
  }
  return draft.finish();
}

std::vector<float> pixel_levels(DType dtype, ImageLayout layout, const Preprocessing& preprocessing, uint8_t grey) {
  layout.batch.reset();
  layout.height = layout.width = 1;
  return ImageInput(dtype, layout, preprocessing).tensor_of(Image::filled(1, 1, 1, grey)).to_floats();
}

}  // namespace edgewise
