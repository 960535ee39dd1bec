#include "data/image.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace edgewise {
namespace {

constexpr int64_t kLongestSide = 65535;
constexpr int64_t kMostPixels = 250'000'000;

/// 1 to 8, where 1 is upright.
uint32_t exif_orientation(std::string_view exif) {
  const bool big_endian = exif.starts_with("MM");
  if (!big_endian && !exif.starts_with("II")) return 1;
  const auto number_at = [&](uint64_t offset, size_t size) {
    uint32_t value = 0;
    if (offset + size > exif.size()) return value;
    for (size_t i = 0; i < size; ++i) {
      value = value << 8 | static_cast<uint8_t>(exif[offset + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };

  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint64_t kEntrySize = 12;
  const uint64_t directory = number_at(4, 4);
  const uint32_t entries = number_at(directory, 2);
  for (uint32_t index = 0; index < entries; ++index) {
    const uint64_t entry = directory + 2 + index * kEntrySize;
    if (number_at(entry, 2) != kOrientationTag) continue;
    const uint32_t orientation = number_at(entry + 8, 2);
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
  }
  return 1;
}

}  // namespace

void Image::check_size(int64_t width, int64_t height) {
  if (std::min(width, height) < 1 || std::max(width, height) > kLongestSide || width * height > kMostPixels) {
    fail("an image of {}x{} pixels is out of range: the limits are {} a side and {} megapixels", width, height,
         kLongestSide, kMostPixels / 1'000'000);
  }
}

Image Image::filled(int64_t width, int64_t height, int64_t channels, uint8_t value) {
  check_size(width, height);
  return {width, height, channels, std::vector<uint8_t>(width * height * channels, value)};
}

Image to_grey(Image image) {
  if (image.channels == 1) return image;
  Image grey = Image::filled(image.width, image.height, 1);
  const uint8_t* rgb = image.pixels.data();
  for (uint8_t& pixel : grey.pixels) {
    pixel = (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16;  // 0.299, 0.587, 0.114 in 16 bits
    rgb += 3;
  }
  return grey;
}

Image upright(Image image, std::string_view exif) {
  const uint32_t orientation = exif_orientation(exif);
  if (orientation == 1) return image;
  const bool transpose = orientation >= 5;
  const bool flip_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  const int64_t channels = image.channels;
  Image turned =
      Image::filled(transpose ? image.height : image.width, transpose ? image.width : image.height, channels);
  for (int64_t y = 0; y < image.height; ++y) {
    for (int64_t x = 0; x < image.width; ++x) {
      int64_t to_x = flip_x ? image.width - 1 - x : x;
      int64_t to_y = flip_y ? image.height - 1 - y : y;
      if (transpose) std::swap(to_x, to_y);
      std::copy_n(image.row(y) + x * channels, channels, turned.row(to_y) + to_x * channels);
    }
  }
  return turned;
}

}  // namespace edgewise
