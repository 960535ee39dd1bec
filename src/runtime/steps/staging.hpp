#pragma once

#include "kernels/kernel_set.hpp"
#include "ops/nn/window.hpp"

namespace edgewise::runtime {

/// A window that slides over channels-last images. A sequence, or the rows of a matrix, is an image one pixel wide.
/// A volume is a stack of images, each of whose results reads several planes of the input.
struct ImageWindow {
  static constexpr int64_t kPadding = -1;  // in place of an input image

  int64_t images = 1;                       // of the result
  std::vector<ops::WindowAxis> outer = {};  // the spatial axes before the last two
  ops::WindowAxis y = {};
  ops::WindowAxis x = {};
  int64_t channels = 1;

  /// For extents [N, ..., C].
  static ImageWindow over(const Extents& extents, const ops::Window& window, std::span<const int64_t> kernel);

  /// A window of one pixel on `rows` pixels.
  static ImageWindow over_rows(int64_t rows, int64_t channels);

  int64_t planes() const;
  int64_t plane_taps() const { return y.kernel * x.kernel; }
  int64_t taps() const { return planes() * plane_taps(); }

  /// The input image that one plane of the kernel reads for an image of the result.
  int64_t source(int64_t image, int64_t plane) const;
};

/// How many positions of the padded input `outputs` neighbouring windows cover.
int64_t reach(const ops::WindowAxis& axis, int64_t outputs);

/// Copies input rows into scratch memory with their padding, in the form that a kernel multiplies. It then needs no
/// bounds tests. It is one copy of a few rows, not one for each tap.
class RowStager {
 public:
  /// A staged row has `width` pixels. Where they are bytes, they are codes of the type `bytes`.
  RowStager(const kernels::KernelSet& kernels, const ImageWindow& window, kernels::Format format,
            kernels::Product product, int64_t width, kernels::Element bytes = kernels::Element::kUint8);

  int64_t row_bytes() const { return row_bytes_; }

  /// Stages `count` rows of an image, or of kPadding, from `first` on, which counts from the top of the padding.
  void stage(const std::byte* input, int64_t image, int64_t first, int64_t count, std::byte* staged) const;

 private:
  void convert(const std::byte* from, int64_t pixels, std::byte* to) const;

  const kernels::KernelSet* kernels_;
  ImageWindow window_;
  kernels::Format format_;
  kernels::Product product_;
  bool flips_signs_;
  int padding_;  // the byte that stands for zero
  int64_t item_size_;
  int64_t width_;
  int64_t row_bytes_;
};

}  // namespace edgewise::runtime
