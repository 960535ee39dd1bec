// A server's life: many threads run one int8 engine for long, and neither a bit nor the memory changes.

#include <atomic>
#include <cstring>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include <malloc.h>

#include <edgewise/edgewise.hpp>
#include <gtest/gtest.h>

// A sanitizer replaces malloc, and then only it knows what is in use. Without one, the symbol is null.
extern "C" [[gnu::weak, gnu::visibility("default")]] size_t __sanitizer_get_current_allocated_bytes();

namespace {

constexpr int kThreads = 8;
constexpr int kRuns = 100'000;
constexpr int kWarmUpRuns = 4'000;
constexpr int kSamples = 60;
constexpr int kSamplesPerShape = 12;  // a context plans anew after so many

int64_t heap_bytes_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes());
  }
  const struct mallinfo2 heap = ::mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

struct Sample {
  edgewise::Shape shape;
  std::vector<float> pixels;
  std::vector<float> scores;
};

/// Each has the scores of a new context, so they rest on no earlier run.
std::vector<Sample> make_samples(const edgewise::Engine& engine) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<Sample> samples(kSamples);
  for (int index = 0; index < kSamples; ++index) {
    Sample& sample = samples[index];
    sample.shape = engine.inputs().at(0).opt_shape;
    sample.shape.at(0) = 1 + index / kSamplesPerShape % 3;
    sample.pixels.resize(edgewise::TensorView(sample.pixels, sample.shape).size());
    for (float& pixel : sample.pixels) {
      pixel = normal(random);
    }
    edgewise::Context context(engine, 1);
    sample.scores = context.run({{sample.pixels, sample.shape}}).at(0).to_vector<float>();
  }
  return samples;
}

bool gives_the_same_bits(edgewise::Context& context, const Sample& sample) {
  const edgewise::TensorView scores = context.run({{sample.pixels, sample.shape}}).at(0);
  return scores.bytes() == sample.scores.size() * sizeof(float) &&
         std::memcmp(scores.raw_data(), sample.scores.data(), scores.bytes()) == 0;
}

/// Shares out `runs` among a thread for each context, and counts those with the right bits. The threads have ended when
/// it returns, so the allocator holds nothing back for them.
int count_exact_runs(std::vector<edgewise::Context>& contexts, const std::vector<Sample>& samples, int runs) {
  std::atomic<int> exact = 0;
  std::vector<std::thread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      const int first = thread * kSamples / kThreads;
      for (int run = 0; run < runs / kThreads; ++run) {
        if (gives_the_same_bits(contexts[thread], samples[(first + run) % kSamples])) ++exact;
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  return exact;
}

TEST(Endurance, EightThreadsChangeNoBitAndTakeNoMoreMemory) {
  const std::vector<Sample> samples = make_samples(edgewise::Engine(EDGEWISE_STORED_ENGINE));
  std::set<std::vector<float>> distinct;
  for (const Sample& sample : samples) {
    distinct.insert(sample.scores);
  }
  ASSERT_EQ(distinct.size(), samples.size()) << "a stale result would pass";

  // Loaded anew, so that the threads also race to pack its weights.
  const edgewise::Engine engine(EDGEWISE_STORED_ENGINE);
  std::vector<edgewise::Context> contexts;
  for (int thread = 0; thread < kThreads; ++thread) {
    contexts.emplace_back(engine, 1);
  }
  // It is less than a byte for each run, and than the smallest block for each new plan.
  constexpr int64_t kAllowedGrowth = 32 << 10;
  const int64_t cold = heap_bytes_in_use();
  EXPECT_EQ(count_exact_runs(contexts, samples, kWarmUpRuns), kWarmUpRuns);
  const int64_t warm = heap_bytes_in_use();
  ASSERT_GT(warm - cold, kAllowedGrowth) << "the measure does not see the contexts' memory";

  EXPECT_EQ(count_exact_runs(contexts, samples, kRuns - kWarmUpRuns), kRuns - kWarmUpRuns);
  EXPECT_LE(heap_bytes_in_use() - warm, kAllowedGrowth);
}

}  // namespace
