#include "base/thread_pool.hpp"

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include <sched.h>

#include <gtest/gtest.h>

#include "base/random.hpp"

namespace edgewise {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceInEachJob) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    Random random(threads);
    for (int job = 0; job < 300; ++job) {
      std::vector<int> runs(random.integer(0, 40), 0);
      std::vector<int> runs_by_thread(threads, 0);  // not atomic: a thread number has one user at a time
      pool.run(std::ssize(runs), [&](int64_t task, int thread) {
        ++runs.at(task);
        ++runs_by_thread.at(thread);
      });
      ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
      ASSERT_EQ(std::accumulate(runs_by_thread.begin(), runs_by_thread.end(), 0), std::ssize(runs));
    }
  }
}

TEST(ThreadPool, WakesWorkersThatHaveGoneToSleep) {
  ThreadPool pool(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  std::atomic<int> arrived = 0;
  std::atomic<int> met_the_others = 0;
  pool.run(3, [&](int64_t /*task*/, int /*thread*/) {
    ++arrived;
    while (arrived < 3 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    if (arrived == 3) ++met_the_others;
  });
  EXPECT_EQ(met_the_others, 3);
}

TEST(ThreadPool, HasAtLeastOneThread) {
  EXPECT_EQ(ThreadPool(0).threads(), 1);
  EXPECT_GE(available_processors(), 1);
}

/// A thread that spins is always runnable, however busy the machine is.
int count_runnable_threads() {
  int count = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    if (status.find(") R ") != std::string::npos) ++count;
  }
  return count;
}

TEST(ThreadPool, IdlesWithoutSpinning) {
  ThreadPool pool(4);
  pool.run(100, [](int64_t /*task*/, int /*thread*/) {});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (count_runnable_threads() > 1) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "the workers never went to sleep";
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

TEST(ThreadPool, KeepsToTheAffinityMask) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_processors(), 1);
    std::atomic<int> strays = 0;
    ThreadPool(3).run(1000,
                      [&](int64_t /*task*/, int /*thread*/) { strays += CPU_ISSET(sched_getcpu(), &one) ? 0 : 1; });
    EXPECT_EQ(strays, 0);
  }).join();
}

}  // namespace
}  // namespace edgewise
