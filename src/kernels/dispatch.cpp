#include <algorithm>
#include <array>
#include <chrono>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernels/kernel_set.hpp"

namespace edgewise::kernels {
namespace {

#ifdef __x86_64__
/// Which of two sets multiplies integers faster here. Their results are the same, and virtual machines hide the model
/// of the processor, so a tenth of a millisecond of timing decides better than a table would.
bool has_faster_integers(const KernelSet& challenger, const KernelSet& holder) {
  using Clock = std::chrono::steady_clock;
  constexpr int64_t kSteps = 64;
  constexpr int64_t kRows = 2 * kTileRows;
  constexpr int64_t kColumns = 4 * kPanelWidth;
  constexpr int kTrials = 8;
  alignas(kVectorBytes) const std::array<std::byte, (kSteps + 1)* kPanelStepBytes> zeros = {};
  std::array<std::byte, (kRows * kColumns + kLanes)* kStepBytes> sums = {};
  std::array<const std::byte*, kRows> rows = {};
  rows.fill(zeros.data());
  const int64_t offset = 0;
  const DotJob job{rows.data(), kRows, &offset, 1, kSteps, kSteps / 2, zeros.data(), 0, kColumns, sums.data()};

  std::array<Clock::duration, 2> best = {Clock::duration::max(), Clock::duration::max()};
  for (int trial = 0; trial < 2 * kTrials; ++trial) {
    const Clock::time_point start = Clock::now();
    (trial % 2 == 0 ? challenger : holder).dot_integers(job);
    best[trial % 2] = std::min(best[trial % 2], Clock::now() - start);
  }
  return best[0] < best[1];
}
#endif

const std::vector<const KernelSet*>& available_sets() {
  static const std::vector<const KernelSet*> available = [] {
    std::vector<const KernelSet*> sets;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      sets = {&avx2_kernels(), &avx2_paired_kernels()};
      if (has_faster_integers(*sets[1], *sets[0])) std::swap(sets[0], sets[1]);
      if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vnni")) {
        sets.insert(sets.begin(), &avx512_vnni_kernels());
      }
    }
#endif
    sets.push_back(&portable_kernels());
    return sets;
  }();
  return available;
}

}  // namespace

std::vector<std::string> available_instruction_sets() {
  std::vector<std::string> names;
  for (const KernelSet* set : available_sets()) {
    names.emplace_back(set->name);
  }
  return names;
}

const KernelSet& kernels_for(std::string_view instruction_set) {
  for (const KernelSet* set : available_sets()) {
    if (instruction_set.empty() || set->name == instruction_set) return *set;
  }
  fail_usage("there is no instruction set '{}' on this processor; --isa takes {}", instruction_set,
             join(available_instruction_sets()));
}

}  // namespace edgewise::kernels
