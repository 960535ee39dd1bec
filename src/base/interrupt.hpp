#pragma once

#include <chrono>

#include "base/function_ref.hpp"

namespace edgewise {

/// Lets whoever embeds Edgewise stop the long work of this thread, as Python does on Ctrl-C. While it lives, `poll` is
/// called every few hundredths of a second, and may throw anything but an Error. `poll` must outlive it.
class InterruptScope {
 public:
  explicit InterruptScope(FunctionRef<void()> poll);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void allow_interrupt();

  FunctionRef<void()> poll_;
  InterruptScope* outer_;
  std::chrono::nanoseconds due_;
};

/// For long loops, at a point where an exception is safe: so never within a task of a ThreadPool.
void allow_interrupt();

}  // namespace edgewise
