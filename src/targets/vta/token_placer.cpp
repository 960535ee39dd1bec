#include "targets/vta/token_placer.hpp"

#include <algorithm>

namespace edgewise::vta {
namespace {

/// Well below the hardware's limit, as the tokens that enforce it are not counted.
constexpr int64_t kMostTokensAhead = kMostWaitingTokens / 2;

Instruction idle(Module module) {
  if (module == kStoreModule) return {.opcode = Opcode::kStore, .transfer = {Memory::kOut}};
  return {.opcode = Opcode::kLoad, .transfer = {module == kLoadModule ? Memory::kInp : Memory::kUop}};
}

}  // namespace

/// The compute module lowers the last run's flag of completion only when it starts, so it must not wait.
TokenPlacer::TokenPlacer() { add(idle(kComputeModule), kStartClock); }

void TokenPlacer::append(const Instruction& instruction, std::span<const Access> accesses) {
  const Module module = instruction.module();
  Clock needs = kStartClock;
  for (const Access& access : accesses) {
    for (size_t other = 0; other < kModuleCount; ++other) {
      if (other != module) {
        needs[other] = std::max(needs[other], logs_[access.space][other].latest(access.begin, access.end));
      }
    }
  }
  const int64_t index = add(instruction, needs);
  for (const Access& access : accesses) {
    logs_[access.space][module].record(access.begin, access.end, index);
  }
}

std::vector<Instruction> TokenPlacer::finish() {
  const Clock ends = {last(kLoadModule), last(kComputeModule), last(kStoreModule)};
  if (ends != known_to(kComputeModule)) add(idle(kComputeModule), ends);
  add({Opcode::kFinish}, kStartClock);
  return std::move(stream_);
}

int64_t TokenPlacer::add(const Instruction& instruction, Clock needs) {
  const Module module = instruction.module();
  const Module far = module == kLoadModule ? kStoreModule : kLoadModule;
  if (module != kComputeModule && needs[far] > known_to(module)[far]) {
    needs[kComputeModule] = std::max(needs[kComputeModule], find_relay(far, needs[far]));
  }
  std::vector<int64_t> pushers;
  Clock known = known_to(module);
  for (const Module neighbour : {kStoreModule, kComputeModule, kLoadModule}) {
    const bool is_neighbour = (neighbour == kComputeModule) != (module == kComputeModule);
    if (!is_neighbour || needs[neighbour] <= known[neighbour]) continue;
    pushers.push_back(bounded_pusher(needs[neighbour], module));
    advance(known, clocks_[pushers.back()]);
  }
  const int64_t index = size();
  stream_.push_back(instruction);
  clocks_.push_back(known_to(module));
  clocks_.back()[module] = index;
  queues_[module].push_back(index);
  for (const int64_t pusher : pushers) {
    link(pusher, index);
  }
  return index;
}

/// An instruction that only waits for one of a neighbouring module.
int64_t TokenPlacer::add_idle(Module module, Module other, int64_t after) {
  const bool is_known = after <= known_to(module)[other];
  const int64_t index = add(idle(module), kStartClock);
  if (!is_known) link(after, index);
  return index;
}

/// Load and Store have no queue between them. This finds the first instruction of the compute module that comes after
/// `needed`, or makes one.
int64_t TokenPlacer::find_relay(Module far, int64_t needed) {
  const std::vector<int64_t>& computes = queues_[kComputeModule];
  const auto found =
      std::ranges::partition_point(computes, [&](int64_t index) { return clocks_[index][far] < needed; });
  if (found != computes.end()) return *found;

  // If the last product can wait for the token, the next layer's loads overlap the shifts and clamps that follow it.
  const int64_t pusher = bounded_pusher(needed, kComputeModule);
  const std::vector<int64_t>& poppers = poppers_[far][kComputeModule];
  const int64_t earliest = std::max(pusher, poppers.empty() ? 0 : poppers.back());
  for (auto index = computes.rbegin(); index != computes.rend() && *index > earliest; ++index) {
    if (stream_[*index].opcode != Opcode::kGemm) continue;
    link(pusher, *index);
    return *index;
  }
  return add_idle(kComputeModule, far, pusher);
}

/// The same instruction, or a later one of its module that cannot run so far ahead that tokens are lost.
int64_t TokenPlacer::bounded_pusher(int64_t pusher, Module popper) {
  const Module module = stream_[pusher].module();
  const std::vector<int64_t>& poppers = poppers_[module][popper];
  if (std::ssize(poppers) < kMostTokensAhead) return pusher;
  const auto is_too_early = [&, popped = poppers.end()[-kMostTokensAhead]](int64_t index) {
    return index < pusher || clocks_[index][popper] < popped;
  };
  const auto found = std::ranges::partition_point(queues_[module], is_too_early);
  return found != queues_[module].end() ? *found : add_idle(module, popper, last(popper));
}

void TokenPlacer::link(int64_t pusher, int64_t popper) {
  const Module from = stream_[pusher].module();
  const Module to = stream_[popper].module();
  (from < to ? stream_[pusher].tokens.push_next : stream_[pusher].tokens.push_prev) = true;
  (from < to ? stream_[popper].tokens.pop_prev : stream_[popper].tokens.pop_next) = true;
  poppers_[from][to].push_back(popper);
  for (auto index = queues_[to].rbegin(); index != queues_[to].rend() && *index >= popper; ++index) {
    advance(clocks_[*index], clocks_[pusher]);
  }
}

}  // namespace edgewise::vta
