#pragma once

#include <optional>

#include "data/image.hpp"
#include "tensor/preprocessing.hpp"
#include "tensor/tensor.hpp"

namespace edgewise {

/// How an input holds an image.
struct ImageLayout {
  std::optional<int64_t> batch;  // absent when there is no such axis
  int64_t channels = 3;
  Dim height;
  Dim width;
  bool channels_last = false;

  /// For NCHW, NHWC, CHW and HWC with 1 or 3 channels. An open batch is 1.
  static std::optional<ImageLayout> of(const Shape& shape);
};

/// Turns images into the tensors that one input takes.
class ImageInput {
 public:
  /// Fails when the type cannot hold an image, or the preprocessing does not suit it.
  ImageInput(DType dtype, ImageLayout layout, Preprocessing preprocessing);

  /// A batch of more than 1 is filled with copies of the image.
  Tensor tensor_of(Image image) const;

 private:
  Image fit(Image image) const;

  ImageLayout layout_;
  Preprocessing preprocessing_;
  Tensor levels_;  // [channel][pixel]: what the input takes for each value of a pixel
};

/// For each channel, what an input takes for a pixel.
std::vector<float> pixel_levels(DType dtype, ImageLayout layout, const Preprocessing& preprocessing, uint8_t grey);

}  // namespace edgewise
