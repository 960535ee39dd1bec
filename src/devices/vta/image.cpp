#include "devices/vta/image.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "devices/vta/ordering.hpp"

namespace edgewise::vta {
namespace {

constexpr int64_t kMostPlanes = 4;

bool is_in_segment(const Image& image, int64_t address, int64_t size, bool is_written) {
  const int64_t segment = address / kSegmentBytes;
  const bool is_scratch = segment < kScratchSegments;
  const std::vector<int64_t>& sizes = is_scratch ? image.scratch_sizes : image.constant_sizes;
  const int64_t index = is_scratch ? segment : segment - kScratchSegments;
  if (address < 0 || index >= std::ssize(sizes) || (is_written && !is_scratch)) return false;
  return size <= sizes[index] - address % kSegmentBytes;
}

void check_segments(const Image& image) {
  int64_t constant_bytes = 0;
  for (const int64_t size : image.constant_sizes) {
    constant_bytes = checked_add(constant_bytes, size);
  }
  const auto fits = [](int64_t size) { return size > 0 && size <= kUsableSegmentBytes; };
  if (!std::ranges::all_of(image.scratch_sizes, fits) || !std::ranges::all_of(image.constant_sizes, fits) ||
      std::ssize(image.scratch_sizes) > kScratchSegments ||
      std::ssize(image.constant_sizes) > kSegments - kScratchSegments ||
      constant_bytes != std::ssize(image.constants.bytes)) {
    fail("the sizes of its segments are wrong");
  }
}

bool is_sound(const InputPort& port) {
  const Fold& fold = port.fold;
  const auto is_within = [](int64_t number, int64_t least) { return number >= least && number <= kSegmentBytes; };
  return is_within(fold.rows, 1) && is_within(fold.columns, 1) && is_within(fold.top, 0) && is_within(fold.left, 0) &&
         port.folded.batch == port.shape.batch &&
         port.folded.channels == checked_multiply(port.shape.channels, fold.rows * fold.columns);
}

}  // namespace

int64_t elements_of(const Config& config, const ImageShape& shape) {
  if (std::min({shape.batch, shape.height, shape.width, shape.channels}) < 1) fail("a tensor on the device is empty");
  const int64_t planes =
      checked_multiply(ceil_divide(shape.batch, config.batch()), ceil_divide(shape.channels, config.block()));
  return checked_multiply(planes, checked_multiply(shape.height, shape.width));
}

int64_t bytes_of(const Config& config, const InputPort& port) {
  return checked_multiply(elements_of(config, port.folded), config.element_bytes(Memory::kInp));
}

int64_t bytes_of(const Config& config, const OutputPort& port) {
  const int64_t element_bytes = std::max<int64_t>(port.planes, 1) * config.element_bytes(Memory::kOut);
  return checked_multiply(elements_of(config, port.shape), element_bytes);
}

std::vector<std::span<const Instruction>> runs_of(std::span<const Instruction> stream) {
  std::vector<std::span<const Instruction>> runs;
  while (!stream.empty()) {
    const auto finish = std::ranges::find(stream, Opcode::kFinish, &Instruction::opcode);
    if (finish == stream.end()) fail("its stream does not end with FINISH");
    runs.emplace_back(stream.begin(), finish + 1);
    stream = stream.subspan(runs.back().size());
  }
  return runs;
}

void check_addresses(const Image& image) {
  const Config& config = image.config;
  check_segments(image);
  for (int64_t index = 0; index < std::ssize(image.stream); ++index) {
    const Instruction& instruction = image.stream[index];
    const Transfer& transfer = instruction.transfer;
    if (!instruction.is_transfer() || transfer.is_idle()) continue;
    const bool stores = instruction.opcode == Opcode::kStore;
    const bool is_plain = transfer.y_size > 0 && (transfer.memory != Memory::kUop || transfer.y_size == 1) &&
                          (stores ? transfer.memory == Memory::kOut : transfer.memory <= Memory::kAcc);
    const int64_t bytes = config.element_bytes(transfer.memory);
    if (!is_plain || !is_in_segment(image, transfer.dram * bytes, transfer.dram_count() * bytes, stores)) {
      reject(image.stream, index, "it may reach memory that is not its own");
    }
  }
  for (const InputPort& port : image.inputs) {
    if (!is_sound(port) || !is_in_segment(image, port.address, bytes_of(config, port), true)) {
      fail("one of its inputs has no room");
    }
  }
  for (const OutputPort& port : image.outputs) {
    const bool has_planes = port.planes >= 0 && port.planes <= kMostPlanes;
    if (!has_planes || !is_in_segment(image, port.address, bytes_of(config, port), true)) {
      fail("one of its outputs has no room");
    }
  }
}

}  // namespace edgewise::vta
