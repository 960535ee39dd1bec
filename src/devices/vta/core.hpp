#pragma once

#include "devices/vta/dram.hpp"
#include "devices/vta/instruction.hpp"

namespace edgewise::vta {

/// The buffers and the arithmetic of the device. It checks nothing, and takes only streams that `verify` has passed.
/// Those may run in the order of the stream, and their OUT is always the low byte of ACC.
class Core {
 public:
  explicit Core(const Config& config);

  void execute(const Instruction& instruction, Dram dram);

 private:
  void load(const Transfer& transfer, Dram dram);
  void load_row(Memory memory, int64_t first, int64_t count, const std::byte* source);
  void store(const Transfer& transfer, Dram dram) const;
  void multiply(const Instruction& gemm, std::span<const Indices> uops);
  void run_alu(const Instruction& alu, std::span<const Indices> uops);

  template <int64_t kOutputs>
  void accumulate(const Instruction& gemm, std::span<const Indices> uops);

  Config config_;
  int64_t lanes_;  // of an entry of INP or ACC
  std::vector<Indices> uops_;

  // The sum of one step stays below 2^24, so floats hold it exactly, and every processor has vectors of those.
  std::vector<float> inputs_;
  std::vector<float> weights_;  // transposed: by input, then by output
  std::vector<int32_t> accumulators_;
};

}  // namespace edgewise::vta
