#include "devices/vta/packing.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise::vta {
namespace {

/// Where the channels of each pixel lie among the device's bytes.
class BlockLayout {
 public:
  BlockLayout(const Config& config, const ImageShape& shape)
      : config_(config),
        element_(config.element_bytes(Memory::kInp)),
        plane_(shape.height * shape.width * element_),
        blocks_(ceil_divide(shape.channels, config.block())) {}

  /// Calls `visit(offset, done, count)` for each stretch of the channels that lies within one block.
  template <class Visit>
  void for_each_stretch(int64_t sample, int64_t pixel, int64_t first_channel, int64_t channels, Visit visit) const {
    const int64_t block = config_.block();
    const int64_t row = sample & (config_.batch() - 1);
    const int64_t start = (sample >> config_.log_batch) * blocks_ * plane_ + pixel * element_ + row * block;
    for (int64_t done = 0; done < channels;) {
      const int64_t lane = (first_channel + done) & (block - 1);
      const int64_t count = std::min(block - lane, channels - done);
      visit(start + ((first_channel + done) >> config_.log_block) * plane_ + lane, done, count);
      done += count;
    }
  }

 private:
  const Config& config_;
  int64_t element_;
  int64_t plane_;
  int64_t blocks_;
};

/// The highest plane has the sign.
void join_planes(const std::byte* lowest, int64_t planes, int64_t plane_bytes, int64_t count, float* sums) {
  for (int64_t i = 0; i < count; ++i) {
    int32_t sum = static_cast<int8_t>(lowest[(planes - 1) * plane_bytes + i]);
    for (int64_t plane = planes - 2; plane >= 0; --plane) {
      sum = sum << 8 | static_cast<uint8_t>(lowest[plane * plane_bytes + i]);
    }
    sums[i] = static_cast<float>(sum);
  }
}

}  // namespace

void pack(const Config& config, const InputPort& port, const std::byte* codes, std::span<std::byte> packed) {
  const auto& [batch, height, width, channels] = port.shape;
  const Fold& fold = port.fold;
  const BlockLayout layout(config, port.folded);
  // The last rows and columns may lie beyond every window.
  const int64_t rows = std::min(height, port.folded.height * fold.rows - fold.top);
  const int64_t columns = std::min(width, port.folded.width * fold.columns - fold.left);
  std::ranges::fill(packed, std::byte{0});
  for (int64_t sample = 0; sample < batch; ++sample) {
    for (int64_t y = 0; y < rows; ++y) {
      const std::byte* source = codes + (sample * height + y) * width * port.shape.channels;
      const int64_t first_place = (y + fold.top) % fold.rows * fold.columns;
      int64_t pixel = (y + fold.top) / fold.rows * port.folded.width + fold.left / fold.columns;
      int64_t place = fold.left % fold.columns;
      const auto copy = [&](int64_t offset, int64_t done, int64_t count) {
        std::copy_n(source + done, count, &packed[offset]);
      };
      for (int64_t x = 0; x < columns; ++x, source += channels) {
        layout.for_each_stretch(sample, pixel, (first_place + place) * channels, channels, copy);
        if (++place < fold.columns) continue;
        place = 0;
        ++pixel;
      }
    }
  }
}

void unpack(const Config& config, const OutputPort& port, std::span<const std::byte> packed, std::byte* result) {
  const ImageShape& shape = port.shape;
  const BlockLayout layout(config, shape);
  const int64_t plane_bytes = std::ssize(packed) / std::max<int64_t>(port.planes, 1);
  int64_t first = 0;
  const auto copy = [&](int64_t offset, int64_t done, int64_t count) {
    if (port.planes == 0) {
      std::copy_n(&packed[offset], count, result + first + done);
    } else {
      join_planes(&packed[offset], port.planes, plane_bytes, count, reinterpret_cast<float*>(result) + first + done);
    }
  };
  for (int64_t sample = 0; sample < shape.batch; ++sample) {
    for (int64_t pixel = 0; pixel < shape.height * shape.width; ++pixel, first += shape.channels) {
      layout.for_each_stretch(sample, pixel, 0, shape.channels, copy);
    }
  }
}

}  // namespace edgewise::vta
