#pragma once

#include <map>
#include <optional>

#include "targets/vta/constants.hpp"
#include "targets/vta/nest.hpp"
#include "targets/vta/token_placer.hpp"

namespace edgewise::vta {

/// Part of a tensor in DRAM, which lies densely on the chip. All is counted in elements.
struct Box {
  int64_t first = 0;
  int64_t columns = 1;
  int64_t rows = 1;
  int64_t row_stride = 0;
  int64_t blocks = 1;
  int64_t block_stride = 0;
};

/// Takes the work of the device in sequential order. It sees to tokens, to the buffer of micro-ops, to the hazards of
/// the accumulators, and to the limits of each field.
class Stream {
 public:
  Stream(const Config& config, Constants& constants) : config_(config), constants_(constants) {}

  /// A STORE for Memory::kOut, and otherwise a LOAD.
  void transfer(Memory memory, int64_t sram, Box box);

  void multiply(const Nest& nest) { compute({Opcode::kGemm}, nest); }
  void combine(AluOp operation, const Nest& nest) { compute({.opcode = Opcode::kAlu, .alu_op = operation}, nest); }

  /// These work on `count` accumulators in a row.
  void reset(int64_t first, int64_t count);
  void apply(AluOp operation, int64_t immediate, int64_t first, int64_t count);

  /// The next run knows nothing of the buffers.
  void end_run();

  /// So far, in all runs and in this one.
  int64_t size() const { return std::ssize(ended_) + run_size(); }
  int64_t run_size() const { return run_ ? run_->size() : 0; }

  std::vector<Instruction> finish();

 private:
  void append(const Instruction& instruction, std::span<const Access> accesses);
  void transfer_rows(const Transfer& rows);
  void compute(Instruction instruction, const Nest& nest);
  int64_t load_uops(std::span<const Indices> uops);

  const Config& config_;
  Constants& constants_;
  std::vector<Instruction> ended_;
  std::optional<TokenPlacer> run_;

  std::map<std::vector<uint32_t>, int64_t> stored_uops_;  // where each list lies in DRAM
  std::map<int64_t, int64_t> loaded_uops_;                // and by that, where on the chip
  int64_t next_uop_ = 0;
};

}  // namespace edgewise::vta
