#include "base/interrupt.hpp"

#include <ctime>

namespace edgewise {
namespace {

constexpr std::chrono::milliseconds kBetweenPolls(40);

thread_local InterruptScope* innermost = nullptr;

/// It is read before every step of a run, and the fine clock costs several times as much.
std::chrono::nanoseconds coarse_now() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

InterruptScope::InterruptScope(FunctionRef<void()> poll)
    : poll_(poll), outer_(innermost), due_(coarse_now() + kBetweenPolls) {
  innermost = this;
}

InterruptScope::~InterruptScope() { innermost = outer_; }

void allow_interrupt() {
  InterruptScope* scope = innermost;
  if (scope == nullptr || coarse_now() < scope->due_) return;
  scope->poll_();
  scope->due_ = coarse_now() + kBetweenPolls;
}

}  // namespace edgewise
