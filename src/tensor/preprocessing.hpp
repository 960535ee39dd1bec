#pragma once

#include <vector>

namespace edgewise {

/// How an image is made to fit an input of another size. Engine files store the values.
enum class ResizeMode {
  kCrop = 0,       // scale until it covers the input, and keep the centre
  kStretch = 1,    // scale each axis by itself
  kLetterbox = 2,  // scale until it fits, and fill the rest with grey
};

/// How an image becomes a model's input: `(pixel * pixel_scale - mean) / deviation`, for pixels from 0 to 255.
/// It lives here because the engine stores it and the image reader applies it, and neither may depend on the other.
struct Preprocessing {
  float pixel_scale = 1.0F / 255;
  std::vector<float> mean = {0};       // one value, or one for each channel in the model's order
  std::vector<float> deviation = {1};  // likewise
  bool bgr = false;
  ResizeMode resize = ResizeMode::kCrop;
  float crop_fraction = 1;  // how much of the covering image a crop keeps: 0.875 for "resize to 256, crop 224"
  /// The model takes uint8 RGB pixels, and itself applies the scale, the mean, the deviation and the channel order.
  bool is_baked = false;

  bool operator==(const Preprocessing&) const = default;
};

}  // namespace edgewise
