#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace edgewise::vta {

enum class Board { kSim, kTsim, kPynq, kUltra96, kZcu104, kDe10Nano };

/// Of the instruction set. The two are incompatible, and no register tells them apart.
enum class Revision { k001, k002 };

/// The buffers on the chip, numbered as in instructions.
enum class Memory : uint8_t { kUop, kWgt, kInp, kAcc, kOut, kAcc8Bit };

std::string_view name_of(Memory memory);

/// What a `vta_config.json` says. Inputs and weights have 8 bits, and accumulators 32.
struct Config {
  Board board = Board::kSim;
  Revision revision = Revision::k002;
  int log_batch = 0;
  int log_block = 4;
  int log_uop_bytes = 15;
  int log_inp_bytes = 15;
  int log_wgt_bytes = 18;
  int log_acc_bytes = 17;

  /// Within an instruction, an accumulator may be used again this many steps after it was written.
  int hazard_distance = 3;

  /// Whether one run of the device may load what it has stored itself.
  bool chains_layers = true;

  int64_t batch() const { return int64_t{1} << log_batch; }
  int64_t block() const { return int64_t{1} << log_block; }

  /// The unit of every index, address, size and stride.
  int64_t element_bytes(Memory memory) const { return int64_t{1} << log_element_bytes(memory); }
  int log_element_bytes(Memory memory) const;
  int index_bits(Memory memory) const;

  /// How many elements a buffer really has.
  int64_t depth(Memory memory) const;

  /// Of the source index in a micro-op, and of an ALU instruction's source factors.
  int source_bits() const;
  int alu_source_bits() const;

  bool is_chisel() const { return board == Board::kTsim || board == Board::kDe10Nano; }
  int64_t bus_bytes() const { return board == Board::kUltra96 || board == Board::kZcu104 ? 16 : 8; }

  bool operator==(const Config&) const = default;
};

/// Takes the keys of `vta_config.json`; those left out keep their defaults. Fails on a device that cannot be built.
Config config_of(const std::map<std::string, std::string>& settings);

/// The same as text, "TARGET=pynq,HW_VER=0.0.2,...", which is how engines store it.
Config parse_config(std::string_view text);
std::string to_text(const Config& config);

/// "pynq, revision 0.0.2, 1x16_i8w8a32_15_15_18_17": all that tells which bitstream it takes.
std::string describe(const Config& config);

}  // namespace edgewise::vta
