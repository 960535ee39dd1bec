#pragma once

#include <array>

#include "devices/vta/instruction.hpp"

// A model of the device's cycles. docs/vta-hardware.md tells where its constants come from.

namespace edgewise::vta {

struct CostModel {
  explicit CostModel(const Config& device);

  Config config;
  double megahertz = 100;
  double bytes_per_cycle = 3.7;
  double row_cycles = 35;
  double run_cycles = 15'000;      // to start the device and to learn that it has ended
  double instruction_cycles = 20;  // for any but a transfer, whose rows have their own
  double gemm_step_cycles = 1;
  double immediate_step_cycles = 2;
  double tensor_step_cycles = 2;

  /// Whether the constants were fitted to times of this board. For the others they are scaled from those.
  bool is_fitted() const { return config.board == Board::kPynq; }

  double transfer_cycles(Memory memory, double rows, double elements) const;
  double cycles_of(const Instruction& instruction) const;
  double milliseconds(double cycles) const { return cycles / (1000 * megahertz); }
};

/// Of one run, in cycles from its start.
struct Timeline {
  struct Span {
    double start = 0;
    double end = 0;
  };

  std::vector<Span> spans;  // by instruction
  std::array<double, kModuleCount> busy = {};
  double end = 0;
};

/// Each instruction starts when its module is free and its tokens are there. Loads share the memory port.
Timeline model_run(const CostModel& costs, std::span<const Instruction> stream);

}  // namespace edgewise::vta
