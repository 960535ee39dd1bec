#include "runtime/steps/staging.hpp"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {

ImageWindow ImageWindow::over(const Extents& extents, const ops::Window& window, std::span<const int64_t> kernel) {
  std::vector<ops::WindowAxis> axes = window.resolve(std::span(extents).subspan(1, kernel.size()), kernel);
  if (axes.size() == 1) axes.emplace_back();
  ImageWindow result{
      extents.front(), {axes.begin(), axes.end() - 2}, axes[axes.size() - 2], axes.back(), extents.back()};
  for (const ops::WindowAxis& axis : result.outer) {
    result.images *= axis.output;
  }
  return result;
}

ImageWindow ImageWindow::over_rows(int64_t rows, int64_t channels) {
  return {.y = {.input = rows, .output = rows}, .channels = channels};
}

int64_t ImageWindow::planes() const {
  int64_t count = 1;
  for (const ops::WindowAxis& axis : outer) {
    count *= axis.kernel;
  }
  return count;
}

int64_t ImageWindow::source(int64_t image, int64_t plane) const {
  int64_t offset = 0;
  int64_t stride = 1;
  for (auto axis = outer.rbegin(); axis != outer.rend(); ++axis) {
    const int64_t position =
        image % axis->output * axis->stride + plane % axis->kernel * axis->dilation - axis->pad_begin;
    if (position < 0 || position >= axis->input) return kPadding;
    offset += position * stride;
    stride *= axis->input;
    image /= axis->output;
    plane /= axis->kernel;
  }
  return image * stride + offset;
}

int64_t reach(const ops::WindowAxis& axis, int64_t outputs) {
  return checked_add(checked_multiply(outputs - 1, axis.stride), (axis.kernel - 1) * axis.dilation + 1);
}

RowStager::RowStager(const kernels::KernelSet& kernels, const ImageWindow& window, kernels::Format format,
                     kernels::Product product, int64_t width, kernels::Element bytes)
    : kernels_(&kernels),
      window_(window),
      format_(format),
      product_(product),
      flips_signs_(product == kernels::Product::kBytes && format.element != bytes),
      padding_(product == kernels::Product::kBytes ? format.zero_point + (flips_signs_ ? 128 : 0) : 0),
      item_size_(size_of(product)),
      width_(width),
      row_bytes_(checked_multiply(width, window.channels * item_size_)) {}

void RowStager::convert(const std::byte* from, int64_t pixels, std::byte* to) const {
  const int64_t count = pixels * window_.channels;
  if (product_ == kernels::Product::kShorts) return kernels_->widen_to_int16(from, format_, count, to);
  if (flips_signs_) return kernels_->flip_signs(from, count, to);
  std::memcpy(to, from, count * item_size_);
}

void RowStager::stage(const std::byte* input, int64_t image, int64_t first, int64_t count, std::byte* staged) const {
  const ops::WindowAxis& y = window_.y;
  const ops::WindowAxis& x = window_.x;
  const int64_t top = image == ImageWindow::kPadding ? count : std::clamp<int64_t>(y.pad_begin - first, 0, count);
  const int64_t bottom = std::clamp<int64_t>(y.pad_begin + y.input - first, top, count);
  if (top > 0) std::memset(staged, padding_, top * row_bytes_);
  if (bottom < count) std::memset(staged + bottom * row_bytes_, padding_, (count - bottom) * row_bytes_);
  if (top == bottom) return;

  const int64_t input_row_bytes = x.input * window_.channels * kernels::size_of(format_.element);
  const std::byte* from = input + (image * y.input + first + top - y.pad_begin) * input_row_bytes;
  if (x.pad_begin == 0 && width_ == x.input) return convert(from, (bottom - top) * width_, staged + top * row_bytes_);

  const int64_t pixel_bytes = window_.channels * item_size_;
  const int64_t left = std::min(x.pad_begin, width_);
  const int64_t right = std::min(left + x.input, width_);
  for (int64_t row = top; row < bottom; ++row, from += input_row_bytes) {
    std::byte* to = staged + row * row_bytes_;
    std::memset(to, padding_, left * pixel_bytes);
    convert(from, right - left, to + left * pixel_bytes);
    std::memset(to + right * pixel_bytes, padding_, (width_ - right) * pixel_bytes);
  }
}

}  // namespace edgewise::runtime
