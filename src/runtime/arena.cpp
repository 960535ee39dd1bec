#include "runtime/arena.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/bytes.hpp"

namespace edgewise::runtime {
namespace {

int64_t padded(int64_t bytes) {
  return checked_multiply(std::max<int64_t>(ceil_divide(bytes, kAlignment), 1), kAlignment);
}

}  // namespace

int64_t ArenaPlanner::allocate(int64_t bytes) {
  bytes = padded(bytes);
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
  int64_t end = offset + padded(bytes);
  if (const auto next = gaps_.find(end); next != gaps_.end()) {
    end = next->second;
    gaps_.erase(next);
  }
  const auto after = gaps_.lower_bound(offset);
  if (after != gaps_.begin() && std::prev(after)->second == offset) offset = std::prev(after)->first;
  gaps_[offset] = end;
}

}  // namespace edgewise::runtime
