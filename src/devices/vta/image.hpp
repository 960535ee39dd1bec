#pragma once

#include "base/bytes.hpp"
#include "devices/vta/driver.hpp"
#include "devices/vta/instruction.hpp"

// Code for the device before it is loaded. Its addresses lie in segments, each of which becomes one allocation. The
// high bits of an address tell its segment, so relocation needs no table.

namespace edgewise::vta {

inline constexpr int64_t kSegmentBytes = kMostAllocationBytes;

/// What is left of a segment once the loader has aligned it.
inline constexpr int64_t kUsableSegmentBytes = kSegmentBytes - (1 << 16);

/// The first segments hold activations, and the others constants.
inline constexpr int64_t kScratchSegments = 32;
inline constexpr int64_t kSegments = 128;

/// Space-to-depth, done while an input is packed. Pixels of a padded image move into the channels, by row and column.
struct Fold {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t top = 0;
  int64_t left = 0;

  bool operator==(const Fold&) const = default;
};

/// A tensor that the host has as [batch, height, width, channels].
struct ImageShape {
  int64_t batch = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;

  bool operator==(const ImageShape&) const = default;
};

/// The elements that it takes on the device, as [batch / B][channels / K][height][width] of [B][K].
int64_t elements_of(const Config& config, const ImageShape& shape);

struct InputPort {
  int64_t address = 0;
  ImageShape shape = {};
  Fold fold = {};
  ImageShape folded = {};
};

struct OutputPort {
  int64_t address = 0;
  ImageShape shape = {};

  /// Zero for codes. Otherwise they are sums, which leave the device as so many planes of bytes, the lowest first.
  int64_t planes = 0;
};

int64_t bytes_of(const Config& config, const InputPort& port);
int64_t bytes_of(const Config& config, const OutputPort& port);

struct Image {
  Config config;
  std::vector<Instruction> stream;  // one run or several, each up to its FINISH
  std::vector<int64_t> scratch_sizes;
  std::vector<int64_t> constant_sizes;
  SharedBytes constants;  // all segments, one after another
  std::vector<InputPort> inputs;
  std::vector<OutputPort> outputs;
};

std::vector<std::span<const Instruction>> runs_of(std::span<const Instruction> stream);

/// The device checks no address, and a wrong one would overwrite the host's memory. This fails unless every transfer
/// and every port stays within its segment, and only activations are written.
void check_addresses(const Image& image);

}  // namespace edgewise::vta
