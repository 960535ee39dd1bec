#pragma once

#include "devices/vta/ordering.hpp"

namespace edgewise::vta {

/// Addresses that two modules share.
struct Access {
  enum Space : size_t { kInputs, kWeights, kOutputs, kDram, kSpaceCount };

  Space space;
  int64_t begin;
  int64_t end;
};

/// Makes one run out of instructions in sequential order. It adds the tokens that keep their meaning when the modules
/// run side by side, and none that others already imply.
class TokenPlacer {
 public:
  TokenPlacer();

  /// Of the two modules that share an address, one always writes it. So any two of their accesses are put in order.
  void append(const Instruction& instruction, std::span<const Access> accesses);

  /// Joins the modules, and ends with FINISH.
  std::vector<Instruction> finish();

  int64_t size() const { return std::ssize(stream_); }

 private:
  int64_t add(const Instruction& instruction, Clock needs);
  int64_t add_idle(Module module, Module other, int64_t after);
  int64_t find_relay(Module far, int64_t needed);
  int64_t bounded_pusher(int64_t pusher, Module popper);
  void link(int64_t pusher, int64_t popper);
  int64_t last(Module module) const { return queues_[module].empty() ? kNoInstruction : queues_[module].back(); }
  Clock known_to(Module module) const { return last(module) == kNoInstruction ? kStartClock : clocks_[last(module)]; }

  std::vector<Instruction> stream_;
  std::vector<Clock> clocks_;  // they may know less than is true
  std::array<std::vector<int64_t>, kModuleCount> queues_;
  std::array<std::array<std::vector<int64_t>, kModuleCount>, kModuleCount> poppers_;  // by the pusher's module first
  std::array<std::array<AccessLog, kModuleCount>, Access::kSpaceCount> logs_;
};

}  // namespace edgewise::vta
