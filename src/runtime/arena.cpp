#include "runtime/arena.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/bytes.hpp"

namespace edgewise::runtime {
namespace {

constexpr int64_t kMostKeptBytes = int64_t{8} << 20;

int64_t padded(int64_t bytes) {
  return checked_multiply(std::max<int64_t>(ceil_divide(bytes, kAlignment), 1), kAlignment);
}

}  // namespace

int64_t ArenaPlanner::allocate(int64_t bytes) {
  bytes = padded(bytes);
  if (const auto [first, end] = kept_.equal_range(bytes); first != end) {
    kept_bytes_ -= bytes;
    return kept_.extract(std::prev(end)).mapped();
  }
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    const int64_t room = gap->second - gap->first;
    if (room >= bytes && (best == gaps_.end() || room < best->second - best->first)) best = gap;
  }
  if (best == gaps_.end() && !gaps_.empty() && gaps_.rbegin()->second == size_) best = std::prev(gaps_.end());

  const int64_t offset = best != gaps_.end() ? best->first : size_;
  const int64_t end = checked_add(offset, bytes);
  if (best != gaps_.end()) {
    if (best->second > end) gaps_.emplace(end, best->second);
    gaps_.erase(best);
  }
  size_ = std::max(size_, end);
  return offset;
}

void ArenaPlanner::release(int64_t offset, int64_t bytes) {
  bytes = padded(bytes);
  if (keeps_sizes_ && kept_bytes_ + bytes <= kMostKeptBytes) {
    kept_.emplace(bytes, offset);
    kept_bytes_ += bytes;
    return;
  }
  int64_t end = offset + bytes;
  if (const auto next = gaps_.find(end); next != gaps_.end()) {
    end = next->second;
    gaps_.erase(next);
  }
  const auto after = gaps_.lower_bound(offset);
  if (after != gaps_.begin() && std::prev(after)->second == offset) offset = std::prev(after)->first;
  gaps_[offset] = end;
}

}  // namespace edgewise::runtime
