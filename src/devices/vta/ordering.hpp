#pragma once

#include <array>
#include <map>

#include "devices/vta/instruction.hpp"

// What happens before what, among modules that only tokens order. Instructions go by their place in the stream.

namespace edgewise::vta {

inline constexpr int64_t kNoInstruction = -1;

/// More would be lost in the Chisel design.
inline constexpr int64_t kMostWaitingTokens = 255;

/// For each module, the last of its instructions that is certain to have ended.
using Clock = std::array<int64_t, kModuleCount>;
inline constexpr Clock kStartClock = {kNoInstruction, kNoInstruction, kNoInstruction};

void advance(Clock& clock, const Clock& other);

/// The instructions whose tokens one instruction pops, from the module before its own and from the one after.
using Waits = std::array<int64_t, 2>;

/// Fails unless each pop comes after its push, and every token is popped.
std::vector<Waits> pair_tokens(std::span<const Instruction> stream);

/// For each instruction, what has ended when it has. Fails if a queue can overflow in any order of execution.
std::vector<Clock> clocks_of(std::span<const Instruction> stream);

/// Rejects a stream for what one of its instructions does.
[[noreturn]] void reject(std::span<const Instruction> stream, int64_t index, std::string_view reason);

/// The instruction that last touched each address.
class AccessLog {
 public:
  void record(int64_t begin, int64_t end, int64_t instruction);

  /// The latest within the addresses, or kNoInstruction.
  int64_t latest(int64_t begin, int64_t end) const;

 private:
  /// Each entry holds up to the next.
  std::map<int64_t, int64_t> instructions_ = {{0, kNoInstruction}};
};

}  // namespace edgewise::vta
