#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace edgewise {

/// Rows of 8-bit pixels, grey or RGB, from the top.
struct Image {
  int64_t width = 0;
  int64_t height = 0;
  int64_t channels = 0;
  std::vector<uint8_t> pixels;

  /// Fails on a size beyond all reason, which a file of a few bytes can claim.
  static void check_size(int64_t width, int64_t height);

  static Image filled(int64_t width, int64_t height, int64_t channels, uint8_t value = 0);

  uint8_t* row(int64_t y) { return pixels.data() + y * width * channels; }
  const uint8_t* row(int64_t y) const { return pixels.data() + y * width * channels; }
};

/// By ITU-R BT.601's weights.
Image to_grey(Image image);

/// Turns and flips an image as the orientation in its EXIF data (a TIFF structure) says. Unreadable data says nothing.
Image upright(Image image, std::string_view exif);

/// One axis of a resize: scale the image to `scaled` pixels, and keep `size` of them from `offset`.
struct ResizeAxis {
  int64_t scaled = 0;
  int64_t offset = 0;
  int64_t size = 0;
};

/// Bilinear and antialiased, within one level of Pillow's, on whose images most models were trained.
Image resize(const Image& image, const ResizeAxis& horizontal, const ResizeAxis& vertical);

}  // namespace edgewise
