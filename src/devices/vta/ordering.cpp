#include "devices/vta/ordering.hpp"

#include <algorithm>
#include <deque>

#include "base/error.hpp"

namespace edgewise::vta {
namespace {

/// By the module that pushes, and then by the one that pops.
template <class T>
using ByQueue = std::array<std::array<T, kModuleCount>, kModuleCount>;

}  // namespace

void advance(Clock& clock, const Clock& other) {
  for (size_t module = 0; module < kModuleCount; ++module) {
    clock[module] = std::max(clock[module], other[module]);
  }
}

void reject(std::span<const Instruction> stream, int64_t index, std::string_view reason) {
  fail("instruction {} ({}): {}", index, to_text(stream[index]), reason);
}

std::vector<Waits> pair_tokens(std::span<const Instruction> stream) {
  std::vector<Waits> waits(stream.size(), {kNoInstruction, kNoInstruction});
  ByQueue<std::deque<int64_t>> queues;
  for (int64_t index = 0; index < std::ssize(stream); ++index) {
    const Tokens& tokens = stream[index].tokens;
    const size_t module = stream[index].module();
    if ((module == kLoadModule && (tokens.pop_prev || tokens.push_prev)) ||
        (module == kStoreModule && (tokens.pop_next || tokens.push_next))) {
      reject(stream, index, "it breaks P12: its module has no such neighbour");
    }
    const auto pop = [&](std::deque<int64_t>& queue) {
      if (queue.empty()) reject(stream, index, "it breaks P10, and may deadlock: no token has been pushed for it");
      const int64_t pusher = queue.front();
      queue.pop_front();
      return pusher;
    };
    if (tokens.pop_prev) waits[index][0] = pop(queues[module - 1][module]);
    if (tokens.pop_next) waits[index][1] = pop(queues[module + 1][module]);
    if (tokens.push_prev) queues[module][module - 1].push_back(index);
    if (tokens.push_next) queues[module][module + 1].push_back(index);
  }
  for (const auto& from_module : queues) {
    for (const std::deque<int64_t>& queue : from_module) {
      if (!queue.empty()) reject(stream, queue.back(), "it breaks P10: its token is left over for the next run");
    }
  }
  return waits;
}

std::vector<Clock> clocks_of(std::span<const Instruction> stream) {
  const std::vector<Waits> waits = pair_tokens(stream);
  std::vector<Clock> clocks(stream.size());
  std::array<Clock, kModuleCount> current = {kStartClock, kStartClock, kStartClock};
  ByQueue<std::vector<int64_t>> poppers;
  for (int64_t index = 0; index < std::ssize(stream); ++index) {
    const Module module = stream[index].module();
    for (const int64_t pusher : waits[index]) {
      if (pusher == kNoInstruction) continue;
      advance(current[module], clocks[pusher]);
      std::vector<int64_t>& earlier = poppers[stream[pusher].module()][module];
      if (std::ssize(earlier) >= kMostWaitingTokens && clocks[pusher][module] < earlier.end()[-kMostWaitingTokens]) {
        reject(stream, pusher, fmt::format("it breaks P10: more than {} tokens may wait", kMostWaitingTokens));
      }
      earlier.push_back(index);
    }
    current[module][module] = index;
    clocks[index] = current[module];
  }
  return clocks;
}

void AccessLog::record(int64_t begin, int64_t end, int64_t instruction) {
  if (begin >= end) return;
  const auto after = instructions_.upper_bound(end);
  const auto last = instructions_.try_emplace(after, end, std::prev(after)->second);
  instructions_.erase(std::next(instructions_.insert_or_assign(begin, instruction).first), last);
}

int64_t AccessLog::latest(int64_t begin, int64_t end) const {
  int64_t found = kNoInstruction;
  auto entry = std::prev(instructions_.upper_bound(begin));
  for (; begin < end && entry != instructions_.end() && entry->first < end; ++entry) {
    found = std::max(found, entry->second);
  }
  return found;
}

}  // namespace edgewise::vta
