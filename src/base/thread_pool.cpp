#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include <sched.h>

#include "base/bytes.hpp"
#include "base/control_groups.hpp"
#include "base/error.hpp"

namespace edgewise {
namespace {

constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr int kSpinsPerClockReading = 64;

void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  asm volatile("yield");
#endif
}

/// Whether `ready` came true within the time that spinning is worth.
bool spin_until(FunctionRef<bool()> ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int spin = 0; spin < kSpinsPerClockReading; ++spin) {
      if (ready()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

int available_processors() {
  cpu_set_t allowed;
  const bool has_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int64_t count = has_mask ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  return static_cast<int>(std::max<int64_t>(std::min(count, cpu_quota().value_or(count)), 1));
}

class ThreadPool::Crew {
 public:
  using Work = FunctionRef<void(int64_t, int)>;

  explicit Crew(int threads) : shares_(threads) {
    try {
      for (int thread = 1; thread < threads; ++thread) {
        workers_.emplace_back([this, thread] { serve(thread); });
      }
    } catch (const std::system_error& error) {
      stop();
      fail("cannot start {} threads: {}; ask for fewer", threads, error.what());
    } catch (...) {
      stop();
      throw;
    }
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { stop(); }

  void run(int64_t tasks, const Work& work) {
    const auto threads = static_cast<int64_t>(shares_.size());
    for (int64_t thread = 0; thread < threads; ++thread) {
      shares_[thread].next.store(tasks * thread / threads, std::memory_order_relaxed);
      shares_[thread].end = tasks * (thread + 1) / threads;
    }
    work_.emplace(work);
    ++phase_;
    if (sleepers_ > 0) wake();
    take_tasks(0);

    // Every task is taken. Only workers that joined in time are waited for, so a descheduled one delays nobody.
    ++phase_;
    const auto all_left = [this] { return working_ == 0; };
    while (!spin_until(all_left)) {
      std::this_thread::yield();
    }
  }

 private:
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void take_tasks(int thread) {
    for (size_t offset = 0; offset < shares_.size(); ++offset) {
      Share& share = shares_[(thread + offset) % shares_.size()];
      for (int64_t task = share.next++; task < share.end; task = share.next++) {
        (*work_)(task, thread);
      }
    }
  }

  void serve(int thread) {
    uint64_t served = 0;
    const auto called = [&] {
      const uint64_t phase = phase_;
      return stopping_ || (phase % 2 == 1 && phase != served);
    };
    while (true) {
      if (!spin_until(called)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        alarm_.wait(lock, [this] { return stopping_ || phase_ % 2 == 1; });
        --sleepers_;
      }
      if (stopping_) return;
      ++working_;
      served = phase_;
      if (served % 2 == 1) take_tasks(thread);
      --working_;
    }
  }

  void wake() {
    const std::lock_guard lock(mutex_);
    alarm_.notify_all();
  }

  void stop() {
    stopping_ = true;
    wake();
    for (std::thread& worker : workers_) {
      worker.join();
    }
  }

  std::vector<Share> shares_;
  alignas(kAlignment) std::atomic<uint64_t> phase_ = 0;  // odd while a job is open to join
  std::optional<Work> work_;                             // in the cache line that a worker has just fetched
  std::atomic<bool> stopping_ = false;
  alignas(kAlignment) std::atomic<int> working_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable alarm_;
  std::vector<std::thread> workers_;
};

ThreadPool::ThreadPool(int threads) : threads_(std::max(threads, 1)) {
  if (threads_ > 1) crew_ = std::make_unique<Crew>(threads_);
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(int64_t tasks, FunctionRef<void(int64_t, int)> work) {
  if (crew_ && tasks > 1) {
    crew_->run(tasks, work);
    return;
  }
  for (int64_t task = 0; task < tasks; ++task) {
    work(task, 0);
  }
}

}  // namespace edgewise
