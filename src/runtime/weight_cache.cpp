#include "runtime/weight_cache.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/large_pages.hpp"
#include "runtime/memory_limit.hpp"

namespace edgewise::runtime {

// Weights lie in the order of their steps, so fetching past the end of one step's fetches the next one's.
std::byte* WeightCache::allocate(int64_t size) {
  const size_t needed = within_memory(round_up(size, kAlignment));
  if (needed > room_.size()) {
    // A large page costs its whole size however little of it is written, so small models get none.
    const size_t so_far = total_bytes_ + needed;
    const size_t slab = std::max(needed, std::min(4 * so_far, 32 * kLargePageBytes));
    slabs_.push_back(so_far < kLargePageBytes ? allocate_aligned(slab) : allocate_on_large_pages(slab));
    room_ = {slabs_.back().get(), slab};
  }
  total_bytes_ += size;
  return std::exchange(room_, room_.subspan(needed)).data();
}

const std::byte* WeightCache::get(const Step& step, Form form, int64_t size, FunctionRef<void(std::byte*)> pack) {
  const std::lock_guard lock(mutex_);
  const std::byte*& known = packed_[{&step, form}];
  if (known == nullptr) {
    std::byte* packed = allocate(size);
    pack(packed);
    known = packed;
  }
  return known;
}

bool WeightCache::affords(const Step& step, Form form, int64_t size) const {
  constexpr int64_t kLastLevelBytes = int64_t{32} << 20;
  const std::lock_guard lock(mutex_);
  return packed_.contains({&step, form}) || total_bytes_ + size <= kLastLevelBytes;
}

kernels::WeightFacts WeightCache::facts(const Step& step, FunctionRef<kernels::WeightFacts()> examine) {
  const std::lock_guard lock(mutex_);
  const auto found = facts_.find(&step);
  return found != facts_.end() ? found->second : facts_[&step] = examine();
}

void WeightCache::release(const Tensor& weights) const {
  const std::byte* start = weights.bytes().data();
  const bool is_in_file =
      std::less_equal()(file_.bytes.data(), start) && std::less()(start, file_.bytes.data() + file_.bytes.size());
  if (is_in_file) release_pages({weights.bytes(), file_.owner});
}

int64_t WeightCache::total_bytes() const {
  const std::lock_guard lock(mutex_);
  return total_bytes_;
}

}  // namespace edgewise::runtime
