#include "devices/vta/instruction.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace edgewise::vta {
namespace {

static_assert(std::endian::native == std::endian::little);

using Words = std::array<uint64_t, 2>;

constexpr int kWordBits = 64;
constexpr int kInstructionBits = 128;
constexpr int kUopBits = 32;
constexpr int kImmediateBits = 16;

/// Lays fields out from bit 0. None straddles the two words.
class Cursor {
 public:
  int take(int width) {
    if (next_ % kWordBits + width > kWordBits) next_ = static_cast<int>(round_up(next_, kWordBits));
    next_ += width;
    return next_ - width;
  }

  int end() const { return next_; }

 private:
  int next_ = 0;
};

uint64_t mask_of(int width) { return (uint64_t{1} << width) - 1; }

/// Calls `field(member, width)` in the order of the bits. Later fields depend on the opcode, as `field` has left it.
template <class Field>
void for_each_field(const Config& config, Instruction& instruction, Field field) {
  const bool is_old = config.revision == Revision::k001;
  field(instruction.opcode, 3);
  Tokens& tokens = instruction.tokens;
  for (bool* flag : {&tokens.pop_prev, &tokens.pop_next, &tokens.push_prev, &tokens.push_next}) {
    field(*flag, 1);
  }
  if (instruction.is_transfer()) {
    Transfer& transfer = instruction.transfer;
    field(transfer.memory, is_old ? 2 : 3);
    field(transfer.sram, 16);
    field(transfer.dram, 32);
    for (int64_t* size : {&transfer.y_size, &transfer.x_size, &transfer.x_stride}) {
      field(*size, 16);
    }
    for (int64_t* pad : {&transfer.top, &transfer.bottom, &transfer.left, &transfer.right}) {
      field(*pad, 4);
    }
  }
  if (!instruction.has_steps()) return;

  const auto both_loops = [&](int64_t Indices::*index, int width) {
    field(instruction.outer.step.*index, width);
    field(instruction.inner.step.*index, width);
  };
  field(instruction.resets, 1);
  field(instruction.first_uop, config.index_bits(Memory::kUop));
  field(instruction.end_uop, config.index_bits(Memory::kUop) + 1);
  field(instruction.outer.count, 14);
  field(instruction.inner.count, 14);
  both_loops(&Indices::dst, config.index_bits(Memory::kAcc));
  if (instruction.opcode == Opcode::kGemm) {
    both_loops(&Indices::src, config.index_bits(Memory::kInp));
    both_loops(&Indices::wgt, config.index_bits(Memory::kWgt));
    return;
  }
  both_loops(&Indices::src, config.alu_source_bits());
  field(instruction.alu_op, is_old ? 2 : 3);
  field(instruction.uses_immediate, 1);
  field(instruction.immediate, kImmediateBits);
}

void check_fit(int64_t value, int width) {
  if (value < 0 || value >> width != 0) fail("{} does not fit a field of {} bits", value, width);
}

/// The older revision has no code for the buffer that a STORE reads.
bool implies_memory(const Config& config, const Instruction& instruction) {
  return config.revision == Revision::k001 && instruction.opcode == Opcode::kStore;
}

Words encode_one(const Config& config, Instruction instruction) {
  constexpr int64_t kSign = 1 << (kImmediateBits - 1);
  if (instruction.immediate < -kSign || instruction.immediate >= kSign) {
    fail("{} does not fit an immediate", instruction.immediate);
  }
  instruction.immediate &= 2 * kSign - 1;
  if (implies_memory(config, instruction)) instruction.transfer.memory = Memory{};
  Words words = {};
  Cursor cursor;
  for_each_field(config, instruction, [&](const auto& member, int width) {
    check_fit(static_cast<int64_t>(member), width);
    const int first = cursor.take(width);
    words.at(first / kWordBits) |= static_cast<uint64_t>(member) << first % kWordBits;
  });
  return words;
}

Instruction decode_one(const Config& config, const Words& words) {
  Instruction instruction;
  Cursor cursor;
  for_each_field(config, instruction, [&]<class T>(T& member, int width) {
    const int first = cursor.take(width);
    member = static_cast<T>(words.at(first / kWordBits) >> first % kWordBits & mask_of(width));
  });
  instruction.immediate = static_cast<int16_t>(instruction.immediate);
  if (implies_memory(config, instruction)) instruction.transfer.memory = Memory::kOut;
  if (instruction.opcode > Opcode::kAlu) fail("there is no opcode {}", static_cast<int>(instruction.opcode));
  if (encode_one(config, instruction) != words) fail("it breaks P12, or is of the other revision: unused bits are set");
  return instruction;
}

std::string transfer_text(const Transfer& transfer) {
  if (transfer.is_idle()) return fmt::format("{} nothing", name_of(transfer.memory));
  std::string text = fmt::format("{} sram {} dram {:#x} size {}x{} stride {}", name_of(transfer.memory), transfer.sram,
                                 transfer.dram, transfer.y_size, transfer.x_size, transfer.x_stride);
  if (transfer.sram_count() == transfer.y_size * transfer.x_size) return text;
  return text + fmt::format(" pads {},{},{},{}", transfer.top, transfer.bottom, transfer.left, transfer.right);
}

std::string steps_text(const Instruction& instruction) {
  constexpr std::array<std::string_view, 8> kAluNames = {"MIN", "MAX", "ADD", "SHR", "MUL", "?5", "?6", "?7"};
  const Loop& outer = instruction.outer;
  const Loop& inner = instruction.inner;
  const std::string loops =
      fmt::format("uops {}:{} loops {}x{} dst {},{} src {},{}", instruction.first_uop, instruction.end_uop, outer.count,
                  inner.count, outer.step.dst, inner.step.dst, outer.step.src, inner.step.src);
  if (instruction.opcode == Opcode::kGemm) {
    return fmt::format("GEMM {}{} wgt {},{}", instruction.resets ? "reset " : "", loops, outer.step.wgt,
                       inner.step.wgt);
  }
  const std::string operand = instruction.uses_immediate ? fmt::format(" #{}", instruction.immediate) : "";
  return fmt::format("ALU {}{} {}", kAluNames.at(static_cast<size_t>(instruction.alu_op)), operand, loops);
}

}  // namespace

Module Instruction::module() const {
  if (opcode == Opcode::kStore) return kStoreModule;
  const bool is_operand = transfer.memory == Memory::kInp || transfer.memory == Memory::kWgt;
  return opcode == Opcode::kLoad && is_operand ? kLoadModule : kComputeModule;
}

std::vector<std::byte> encode(const Config& config, std::span<const Instruction> stream) {
  std::vector<std::byte> bytes(stream.size() * kInstructionBytes);
  for (size_t i = 0; i < stream.size(); ++i) {
    std::memcpy(&bytes[i * kInstructionBytes], encode_one(config, stream[i]).data(), kInstructionBytes);
  }
  return bytes;
}

std::vector<Instruction> decode(const Config& config, std::span<const std::byte> bytes) {
  if (bytes.size() % kInstructionBytes != 0) fail("{} bytes are no whole number of instructions", bytes.size());
  std::vector<Instruction> stream(bytes.size() / kInstructionBytes);
  for (size_t i = 0; i < stream.size(); ++i) {
    Words words;
    std::memcpy(words.data(), &bytes[i * kInstructionBytes], kInstructionBytes);
    try {
      stream[i] = decode_one(config, words);
    } catch (const Error& error) {
      throw error.within(fmt::format("instruction {}", i));
    }
  }
  return stream;
}

uint32_t encode_uop(const Config& config, const Indices& uop) {
  const int dst_bits = config.index_bits(Memory::kAcc);
  check_fit(uop.dst, dst_bits);
  check_fit(uop.src, config.source_bits());
  check_fit(uop.wgt, config.index_bits(Memory::kWgt));
  return static_cast<uint32_t>(uop.dst | uop.src << dst_bits | uop.wgt << (dst_bits + config.source_bits()));
}

Indices decode_uop(const Config& config, uint32_t bits) {
  const int dst_bits = config.index_bits(Memory::kAcc);
  const Indices uop = {static_cast<int64_t>(bits & mask_of(dst_bits)),
                       static_cast<int64_t>(bits >> dst_bits & mask_of(config.source_bits())),
                       bits >> (dst_bits + config.source_bits())};
  if (uop.wgt >= config.depth(Memory::kWgt)) fail("it breaks P12: unused bits of a micro-op are set");
  return uop;
}

void check_field_widths(const Config& config) {
  for (const Opcode opcode : {Opcode::kGemm, Opcode::kAlu}) {
    Instruction instruction{opcode};
    Cursor cursor;
    for_each_field(config, instruction, [&](const auto& /*member*/, int width) { cursor.take(width); });
    if (cursor.end() <= kInstructionBits) continue;
    fail("with these buffers an instruction has more than {} bits; make one smaller, or raise LOG_BLOCK",
         kInstructionBits);
  }
  if (config.index_bits(Memory::kAcc) + config.source_bits() + config.index_bits(Memory::kWgt) > kUopBits) {
    fail("with these buffers a micro-op has more than {} bits; make one smaller, or raise LOG_BLOCK", kUopBits);
  }
}

std::string to_text(const Instruction& instruction) {
  std::string text = "FINISH";
  if (instruction.has_steps()) text = steps_text(instruction);
  if (instruction.is_transfer()) {
    text = (instruction.opcode == Opcode::kLoad ? "LOAD " : "STORE ") + transfer_text(instruction.transfer);
  }
  if (instruction.tokens.pop_prev) text += " pop_prev";
  if (instruction.tokens.pop_next) text += " pop_next";
  if (instruction.tokens.push_prev) text += " push_prev";
  if (instruction.tokens.push_next) text += " push_next";
  return text;
}

}  // namespace edgewise::vta
