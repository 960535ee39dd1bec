#include "devices/vta/verifier.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "devices/vta/ordering.hpp"

namespace edgewise::vta {
namespace {

/// An entry of a buffer that one module writes and another reads.
struct Shared {
  int64_t writer = kNoInstruction;
  int64_t reader = kNoInstruction;
};

struct Accumulator {
  bool is_defined = false;
  bool has_output = false;  // whether the entry of OUT holds its low bytes on every implementation
  int64_t written_in_step = std::numeric_limits<int32_t>::min();
  Shared output = {};
};

class Verifier {
 public:
  Verifier(const Config& config, std::span<const Instruction> stream, Dram dram)
      : config_(config),
        stream_(stream),
        dram_(dram),
        clocks_(clocks_of(stream)),
        uops_(config.depth(Memory::kUop), kUndefinedUop),
        inputs_(config.depth(Memory::kInp)),
        weights_(config.depth(Memory::kWgt)),
        accumulators_(config.depth(Memory::kAcc)) {}

  void run() {
    for (index_ = 0; index_ < std::ssize(stream_); ++index_) {
      allow_interrupt();
      try {
        check(stream_[index_]);
      } catch (const Error& error) {
        reject(stream_, index_, error.what());
      }
    }
  }

 private:
  static constexpr Indices kUndefinedUop = {-1};

  void check(const Instruction& instruction) {
    const bool pops = instruction.tokens.pop_prev || instruction.tokens.pop_next;
    if (index_ == 0 && (instruction.module() != kComputeModule || pops)) {
      fail("it breaks P11: a stream starts with an instruction of the compute module that pops nothing");
    }
    if ((instruction.opcode == Opcode::kFinish) != (index_ + 1 == std::ssize(stream_))) {
      fail("it breaks P11: a stream ends with its only FINISH");
    }
    last_[instruction.module()] = index_;
    if (instruction.is_transfer()) check_transfer(instruction);
    if (instruction.has_steps()) check_steps(instruction);
    if (instruction.opcode != Opcode::kFinish) return;
    if (instruction.tokens != Tokens{}) fail("it breaks P11: FINISH takes no flags");
    if (clocks_[index_] != last_) fail("it breaks P11: another module may still be running");
  }

  void expect_after(int64_t earlier, Module module, std::string_view what) const {
    if (earlier <= clocks_[index_][module]) return;
    fail("a token is missing: it races with instruction {} for {}", earlier, what);
  }

  void write(Shared& entry, Module reader, std::string_view what) const {
    expect_after(entry.reader, reader, what);
    entry.writer = index_;
  }

  void read(Shared& entry, Module writer, std::string_view what) const {
    if (entry.writer == kNoInstruction) fail("it breaks P12: it reads {} that this run has not written", what);
    expect_after(entry.writer, writer, what);
    entry.reader = index_;
  }

  void check_form(const Transfer& transfer, bool stores) const {
    if (transfer.memory == Memory::kAcc8Bit) fail("it breaks P2: no hardware loads 8-bit accumulators");
    if (stores ? transfer.memory != Memory::kOut : transfer.memory > Memory::kAcc) fail("it names the wrong buffer");
    const bool has_pads = transfer.top + transfer.bottom + transfer.left + transfer.right > 0;
    if (has_pads && transfer.memory != Memory::kInp) fail("it breaks P7: only loads of INP may pad");
    if (transfer.y_size < 1 || transfer.x_size < 1) fail("it breaks P9: it has a size of zero, but is no plain no-op");
    if (transfer.memory == Memory::kUop && transfer.y_size != 1) fail("it breaks P8: micro-ops load as one row");
    const bool is_in_pairs = (transfer.sram | transfer.dram | transfer.x_size) % 2 == 0;
    if (transfer.memory == Memory::kUop && config_.is_chisel() && !is_in_pairs) {
      fail("it breaks P8: the Chisel design loads micro-ops in aligned pairs");
    }
    if (transfer.sram + transfer.sram_count() > config_.depth(transfer.memory)) {
      fail("it breaks {}: the buffer has {} entries", transfer.memory == Memory::kUop ? "P8" : "P9",
           config_.depth(transfer.memory));
    }
  }

  void check_dram(const Transfer& transfer, Module module) {
    const int64_t bytes = config_.element_bytes(transfer.memory);
    dram_(transfer.dram * bytes, transfer.dram_count() * bytes);
    for (int64_t y = 0; y < transfer.y_size; ++y) {
      const int64_t begin = (transfer.dram + y * transfer.x_stride) * bytes;
      const int64_t end = begin + transfer.x_size * bytes;
      for (const Module other : {kLoadModule, kComputeModule, kStoreModule}) {
        const bool only_one_writes = (module == kStoreModule) != (other == kStoreModule);
        if (only_one_writes) expect_after(dram_logs_[other].latest(begin, end), other, "DRAM");
      }
      if (transfer.memory == Memory::kUop && dram_logs_[kStoreModule].latest(begin, end) != kNoInstruction) {
        fail("it loads micro-ops that this run computes, and those cannot be checked");
      }
      dram_logs_[module].record(begin, end, index_);
    }
  }

  void check_transfer(const Instruction& instruction) {
    const Transfer& transfer = instruction.transfer;
    if (transfer.is_idle() && transfer.memory <= Memory::kOut) return;
    check_form(transfer, instruction.opcode == Opcode::kStore);
    check_dram(transfer, instruction.module());
    for (int64_t i = 0; i < transfer.sram_count(); ++i) {
      const int64_t entry = transfer.sram + i;
      if (transfer.memory == Memory::kInp) write(inputs_[entry], kComputeModule, "an entry of INP");
      if (transfer.memory == Memory::kWgt) write(weights_[entry], kComputeModule, "an entry of WGT");
      if (transfer.memory == Memory::kUop) load_uop(entry, transfer.dram + i);
      if (transfer.memory == Memory::kAcc) {
        accumulators_[entry].is_defined = true;
        accumulators_[entry].has_output = false;
      }
      if (transfer.memory == Memory::kOut) {
        if (!accumulators_[entry].has_output) fail("it breaks P5: no ALU or GEMM step made entry {}", entry);
        read(accumulators_[entry].output, kComputeModule, "an entry of OUT");
      }
    }
  }

  void load_uop(int64_t slot, int64_t element) {
    uint32_t bits = 0;
    std::memcpy(&bits, dram_(element * int64_t{sizeof bits}, sizeof bits), sizeof bits);
    uops_[slot] = decode_uop(config_, bits);
  }

  static void check_alu(const Instruction& alu, std::span<const Indices> uops) {
    if (alu.alu_op > AluOp::kShift) fail("it breaks P2: no hardware has this operation");
    const bool is_small = alu.uses_immediate && alu.immediate >= kLeastShift && alu.immediate <= kMostShift;
    if (alu.alu_op == AluOp::kShift && !is_small) {
      fail("it breaks P3: a shift takes an immediate from {} to {}", kLeastShift, kMostShift);
    }
    const auto is_in_place = [](const Indices& indices) { return indices.src == indices.dst; };
    if (alu.uses_immediate &&
        !(is_in_place(alu.outer.step) && is_in_place(alu.inner.step) && std::ranges::all_of(uops, is_in_place))) {
      fail("it breaks P4: with an immediate, the source must be the destination");
    }
    const bool names_weights = std::ranges::any_of(uops, [](const Indices& uop) { return uop.wgt != 0; });
    if (alu.resets || names_weights || (!alu.uses_immediate && alu.immediate != 0)) {
      fail("it breaks P12: an unused field is not zero");
    }
  }

  std::span<const Indices> checked_uops(const Instruction& instruction) const {
    if (instruction.outer.count < 1 || instruction.inner.count < 1 || instruction.end_uop <= instruction.first_uop) {
      fail("it breaks P9: one of its loops is empty");
    }
    if (instruction.end_uop > std::ssize(uops_)) fail("it breaks P8: there are {} micro-op slots", uops_.size());
    const auto uops = std::span(uops_).first(instruction.end_uop).subspan(instruction.first_uop);
    const Indices reach =
        instruction.outer.step * (instruction.outer.count - 1) + instruction.inner.step * (instruction.inner.count - 1);
    const int64_t sources = config_.depth(instruction.opcode == Opcode::kGemm ? Memory::kInp : Memory::kAcc);
    for (const Indices& uop : uops) {
      if (uop == kUndefinedUop) fail("it breaks P12: it runs a micro-op that this run has not loaded");
      const Indices last = uop + reach;
      if (last.dst >= std::ssize(accumulators_) || last.src >= sources || last.wgt >= std::ssize(weights_)) {
        fail("it breaks P9: an index runs past its buffer");
      }
    }
    return uops;
  }

  /// Sixteen bytes can ask for 10^12 steps, but no useful instruction meets the same two entries twice.
  void check_length(const Instruction& instruction) const {
    const int64_t sources = std::max({std::ssize(inputs_), std::ssize(weights_), std::ssize(accumulators_)});
    const int64_t pairs = std::ssize(accumulators_) * sources;
    if (instruction.steps() <= pairs) return;
    fail("it has {} steps, and the simulator takes at most {}; split it", instruction.steps(), pairs);
  }

  Accumulator& use_accumulator(int64_t entry, bool reads) {
    Accumulator& accumulator = accumulators_[entry];
    if (reads && !accumulator.is_defined) fail("it breaks P12: it reads accumulator {} before it is set", entry);
    if (step_ - accumulator.written_in_step < config_.hazard_distance) {
      fail("it breaks P6: accumulator {} is used again within {} steps", entry, config_.hazard_distance);
    }
    return accumulator;
  }

  void check_steps(const Instruction& instruction) {
    const std::span<const Indices> uops = checked_uops(instruction);
    const bool is_alu = instruction.opcode == Opcode::kAlu;
    if (is_alu) check_alu(instruction, uops);
    check_length(instruction);
    step_ += config_.hazard_distance;  // instructions do not overlap
    for_each_step(uops, instruction.outer, instruction.inner, [&](const Indices& step) {
      ++step_;
      if (is_alu) {
        use_accumulator(step.src, true);
      } else if (!instruction.resets) {
        read(inputs_[step.src], kLoadModule, "an entry of INP");
        read(weights_[step.wgt], kLoadModule, "an entry of WGT");
      }
      Accumulator& result = use_accumulator(step.dst, !instruction.resets);
      write(result.output, kStoreModule, "an entry of OUT");
      result.is_defined = true;
      result.has_output = !instruction.resets;
      result.written_in_step = step_;
    });
  }

  const Config& config_;
  std::span<const Instruction> stream_;
  Dram dram_;
  std::vector<Clock> clocks_;
  int64_t index_ = 0;
  int64_t step_ = 0;
  Clock last_ = kStartClock;

  std::vector<Indices> uops_;
  std::vector<Shared> inputs_;
  std::vector<Shared> weights_;
  std::vector<Accumulator> accumulators_;
  std::array<AccessLog, kModuleCount> dram_logs_;
};

}  // namespace

void verify(const Config& config, std::span<const Instruction> stream, Dram dram) {
  if (stream.empty()) fail("an empty stream breaks P11: it has no FINISH");
  Verifier(config, stream, dram).run();
}

}  // namespace edgewise::vta
