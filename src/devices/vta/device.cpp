#include "devices/vta/device.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "devices/vta/packing.hpp"

namespace edgewise::vta {

Device::Device(std::unique_ptr<Driver> driver, std::span<const Image> images)
    : driver_(std::move(driver)), images_(images) {
  std::vector<int64_t> sizes;
  for (const Image& image : images) {
    sizes.resize(std::max(sizes.size(), image.scratch_sizes.size()), 0);
    for (size_t i = 0; i < image.scratch_sizes.size(); ++i) {
      sizes[i] = std::max(sizes[i], image.scratch_sizes[i]);
    }
  }
  for (const int64_t size : sizes) {
    scratch_.push_back(allocate(images.front().config, size));
    // Whatever the allocator left in the cache must not be written back over the device's results.
    staging_.resize(std::max<size_t>(staging_.size(), size));
    driver_->write(scratch_.back(), std::span(staging_).first(size));
  }
  for (const Image& image : images) {
    runs_.push_back(load(image));
  }
}

Address Device::allocate(const Config& config, int64_t size) {
  const int64_t alignment =
      std::max({kPageBytes, config.element_bytes(Memory::kWgt), config.element_bytes(Memory::kAcc)});
  const Address start = driver_->allocate(size + alignment);
  return start + (round_up(start.physical, alignment) - start.physical);
}

std::vector<Device::Run> Device::load(const Image& image) {
  std::vector<Address> segments = scratch_;
  segments.resize(kScratchSegments);
  std::span<const std::byte> constants = image.constants.bytes;
  for (const int64_t size : image.constant_sizes) {
    segments.push_back(allocate(image.config, size));
    driver_->write(segments.back(), constants.first(size));
    constants = constants.subspan(size);
  }

  std::vector<Instruction> stream = image.stream;
  for (Instruction& instruction : stream) {
    Transfer& transfer = instruction.transfer;
    if (!instruction.is_transfer() || transfer.is_idle()) continue;
    const int64_t bytes = image.config.element_bytes(transfer.memory);
    const int64_t address = transfer.dram * bytes;
    transfer.dram = (segments[address / kSegmentBytes].physical + address % kSegmentBytes) / bytes;
  }
  std::vector<Run> runs;
  for (const std::span<const Instruction> run : runs_of(stream)) {
    const std::vector<std::byte> code = encode(image.config, run);
    if (std::ssize(code) > kUsableSegmentBytes) fail("a run of {} instructions is too long for the device", run.size());
    const Address address = allocate(image.config, std::ssize(code));
    driver_->write(address, code);
    runs.push_back({address.physical, std::ssize(run)});
  }
  return runs;
}

Address Device::scratch_at(int64_t address) const {
  return scratch_[address / kSegmentBytes] + address % kSegmentBytes;
}

void Device::run(size_t index, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs) {
  const std::lock_guard lock(mutex_);
  const Image& image = images_[index];
  for (size_t i = 0; i < image.inputs.size(); ++i) {
    const InputPort& port = image.inputs[i];
    const std::span<std::byte> packed = std::span(staging_).first(bytes_of(image.config, port));
    pack(image.config, port, inputs[i], packed);
    driver_->write(scratch_at(port.address), packed);
  }
  for (const Run& run : runs_[index]) {
    driver_->run(run.physical, run.instructions);
  }
  for (size_t i = 0; i < image.outputs.size(); ++i) {
    const OutputPort& port = image.outputs[i];
    const std::span<std::byte> packed = std::span(staging_).first(bytes_of(image.config, port));
    driver_->read(scratch_at(port.address), packed);
    unpack(image.config, port, packed, outputs[i]);
  }
}

}  // namespace edgewise::vta
