#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.hpp"

namespace edgewise {

/// The processors that this process may use, given its affinity mask and its cgroup's quota.
int available_processors();

/// Persistent workers. They spin briefly between jobs, because layers follow each other within microseconds, and then
/// sleep. One thread at a time may hand them work.
class ThreadPool {
 public:
  /// `threads` counts the caller, which works too.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return threads_; }

  /// Calls `work(task, thread)` once for each task below `tasks`, and returns when all are done. `work` must not throw.
  /// Each thread starts on its own run of neighbouring tasks, so that it meets the data that it wrote in the job
  /// before, and then helps the others.
  void run(int64_t tasks, FunctionRef<void(int64_t task, int thread)> work);

 private:
  class Crew;

  int threads_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace edgewise
