#pragma once

#include <cstring>
#include <string>

#include "devices/vta/simulator.hpp"

// The complete program of the specification, which ran on upstream's simulator and on its HLS source: a 3x3 convolution
// of a 4x4 image, then bias, shift and clamp.

namespace edgewise::vta {

/// From 32 digits each, the most significant first.
inline std::vector<std::byte> bytes_of_hex(std::initializer_list<std::string_view> instructions) {
  std::vector<std::byte> bytes;
  for (const std::string_view digits : instructions) {
    for (size_t end = digits.size(); end > 0; end -= 2) {
      bytes.push_back(static_cast<std::byte>(std::stoi(std::string(digits.substr(end - 2, 2)), nullptr, 16)));
    }
  }
  return bytes;
}

inline std::vector<std::byte> golden_bytes() {
  return bytes_of_hex(
      {"00000026002600010000001000000000", "11110005000400040000000800000100", "000000090009000100000000c00000c0",
       "00000001000100010000000400004180", "00000000000008040008002004a02482", "0000000200000800000800080480000a",
       "00002000000008040008002004c02504", "0009b002010008040008002004a02404", "007f8002010008040008002004a02404",
       "ff809002010008040008002004a02444", "00000005000400040000001400000229", "00000000000000000000000000000010",
       "00000000000000000000000000000003"});
}

/// The places of its instructions.
enum Golden : size_t {
  kLoadUops,
  kLoadInputs,
  kLoadWeights,
  kLoadBias,
  kReset,
  kProduct,
  kAddBias,
  kShiftDown,
  kMinimum,
  kMaximum,
  kStoreResult,
  kJoin,
  kEnd
};

/// A simulator whose memory holds the program's data.
class GoldenDevice {
 public:
  explicit GoldenDevice(const Config& config = {}) : config_(config), simulator_(config) {
    std::vector<uint32_t> uops;
    for (int64_t slot = 0; slot < 36; ++slot) {
      const int64_t row = slot % 4;
      const int64_t tap = slot / 4;
      uops.push_back(encode_uop(config, {4 * row, 6 * (row + tap / 3) + tap % 3, tap}));
    }
    uops.insert(uops.end(), {0, encode_uop(config, {0, 16})});
    std::vector<int32_t> bias;
    for (int32_t channel = 0; channel < 16; ++channel) {
      bias.push_back(1000 * (channel - 8));
    }
    put(uops);
    put(pattern(4 * 5 * 16, 37, 11));
    put(pattern(9 * 256, 29, 5));
    put(bias);
    output_ = put(std::vector<int8_t>(kOutputBytes, 0x55));
    code_ = simulator_.allocate(kSegmentOfCode);
  }

  std::vector<int8_t> run(std::span<const std::byte> code) {
    simulator_.write(code_, code);
    simulator_.run(code_.physical, std::ssize(code) / kInstructionBytes);
    std::vector<int8_t> output(kOutputBytes);
    simulator_.read(output_, std::as_writable_bytes(std::span(output)));
    return output;
  }

  std::vector<int8_t> run(const std::vector<Instruction>& stream) { return run(encode(config_, stream)); }

  void set_uop(int64_t slot, const Indices& uop) {
    const uint32_t bits = encode_uop(config_, uop);
    std::memcpy(simulator_.find(kPageBytes + 4 * slot, 4), &bits, 4);
  }

 private:
  static constexpr size_t kOutputBytes = 4 * 5 * 16;
  static constexpr int64_t kSegmentOfCode = 1 << 16;

  static std::vector<int8_t> pattern(int count, int step, int start) {
    std::vector<int8_t> bytes;
    for (int n = 0; n < count; ++n) {
      bytes.push_back(static_cast<int8_t>((step * n + start) % 251 - 125));
    }
    return bytes;
  }

  template <class T>
  Address put(const std::vector<T>& numbers) {
    const Address address = simulator_.allocate(static_cast<int64_t>(numbers.size() * sizeof(T)));
    simulator_.write(address, std::as_bytes(std::span(numbers)));
    return address;
  }

  Config config_;
  Simulator simulator_;
  Address output_;
  Address code_;
};

}  // namespace edgewise::vta
