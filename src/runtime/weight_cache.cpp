#include "runtime/weight_cache.hpp"

#include "base/bytes.hpp"

namespace edgewise::runtime {

const std::byte* WeightCache::get(const Step& step, Form form, int64_t size, FunctionRef<void(std::byte*)> pack) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<std::byte>& packed = packed_[{&step, form}];
  if (!packed) {
    packed = allocate_aligned(size);
    pack(packed.get());
    total_bytes_ += size;
  }
  return packed.get();
}

kernels::WeightFacts WeightCache::facts(const Step& step, FunctionRef<kernels::WeightFacts()> examine) {
  const std::lock_guard lock(mutex_);
  const auto found = facts_.find(&step);
  return found != facts_.end() ? found->second : facts_[&step] = examine();
}

int64_t WeightCache::total_bytes() const {
  const std::lock_guard lock(mutex_);
  return total_bytes_;
}

}  // namespace edgewise::runtime
