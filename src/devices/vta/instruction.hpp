#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "devices/vta/config.hpp"

namespace edgewise::vta {

inline constexpr int64_t kInstructionBytes = 16;

/// The greatest size or stride of a transfer, and the greatest count of a loop.
inline constexpr int64_t kMostTransferSize = (1 << 16) - 1;
inline constexpr int64_t kMostIterations = (1 << 14) - 1;

/// What every implementation shifts alike. Negative amounts go left.
inline constexpr int64_t kLeastShift = -16;
inline constexpr int64_t kMostShift = 15;

enum class Opcode : uint8_t { kLoad, kStore, kGemm, kFinish, kAlu };
enum class AluOp : uint8_t { kMin, kMax, kAdd, kShift, kMul };

/// They run side by side, in this chain. Only tokens between neighbours order them.
enum Module : size_t { kLoadModule, kComputeModule, kStoreModule, kModuleCount };

/// A micro-op, or what one turn of a loop adds to it.
struct Indices {
  int64_t dst = 0;
  int64_t src = 0;
  int64_t wgt = 0;

  Indices operator+(const Indices& other) const { return {dst + other.dst, src + other.src, wgt + other.wgt}; }
  Indices operator*(int64_t times) const { return {dst * times, src * times, wgt * times}; }
  bool operator==(const Indices&) const = default;
};

struct Loop {
  int64_t count = 1;
  Indices step = {};

  bool operator==(const Loop&) const = default;
};

/// Rows that lie `x_stride` apart in DRAM, and side by side on the chip. All is counted in elements.
struct Transfer {
  Memory memory = Memory::kUop;
  int64_t sram = 0;
  int64_t dram = 0;
  int64_t y_size = 0;
  int64_t x_size = 0;
  int64_t x_stride = 0;
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;

  /// It only moves tokens.
  bool is_idle() const { return *this == Transfer{memory}; }

  int64_t padded_width() const { return left + x_size + right; }
  int64_t sram_count() const { return padded_width() * (top + y_size + bottom); }

  /// From its first element in DRAM to its last.
  int64_t dram_count() const { return y_size > 0 ? (y_size - 1) * x_stride + x_size : 0; }

  bool operator==(const Transfer&) const = default;
};

struct Tokens {
  bool pop_prev = false;
  bool pop_next = false;
  bool push_prev = false;
  bool push_next = false;

  bool operator==(const Tokens&) const = default;
};

/// Of its fields, only those of its opcode count.
struct Instruction {
  Opcode opcode = Opcode::kLoad;
  Tokens tokens = {};
  Transfer transfer = {};

  bool resets = false;
  int64_t first_uop = 0;
  int64_t end_uop = 0;
  Loop outer = {};
  Loop inner = {};

  AluOp alu_op = AluOp::kMin;
  bool uses_immediate = false;
  int64_t immediate = 0;

  bool is_transfer() const { return opcode == Opcode::kLoad || opcode == Opcode::kStore; }
  bool has_steps() const { return opcode == Opcode::kGemm || opcode == Opcode::kAlu; }
  int64_t steps() const { return outer.count * inner.count * (end_uop - first_uop); }
  Module module() const;

  bool operator==(const Instruction&) const = default;
};

/// Calls `visit` with the indices of each step of a GEMM or an ALU instruction, in order.
template <class Visit>
void for_each_step(std::span<const Indices> uops, const Loop& outer, const Loop& inner, Visit visit) {
  for (int64_t o = 0; o < outer.count; ++o) {
    for (int64_t i = 0; i < inner.count; ++i) {
      const Indices offset = outer.step * o + inner.step * i;
      for (const Indices& uop : uops) {
        visit(uop + offset);
      }
    }
  }
}

/// These fail on a value that does not fit its field.
std::vector<std::byte> encode(const Config& config, std::span<const Instruction> stream);
uint32_t encode_uop(const Config& config, const Indices& uop);

/// These fail on an unknown opcode, and on an unused bit that is set.
std::vector<Instruction> decode(const Config& config, std::span<const std::byte> bytes);
Indices decode_uop(const Config& config, uint32_t bits);

/// Fails unless every instruction fits 128 bits, and a micro-op 32.
void check_field_widths(const Config& config);

/// One line of disassembly.
std::string to_text(const Instruction& instruction);

}  // namespace edgewise::vta
