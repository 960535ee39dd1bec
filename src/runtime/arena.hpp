#pragma once

#include <cstdint>
#include <map>

namespace edgewise::runtime {

/// Gives offsets in one block of memory to buffers that come and go in program order.
class ArenaPlanner {
 public:
  /// The smallest gap that fits, or else the end. Offsets are multiples of kAlignment.
  int64_t allocate(int64_t bytes);
  void release(int64_t offset, int64_t bytes);

  int64_t size() const { return size_; }

 private:
  std::map<int64_t, int64_t> gaps_;  // start to end; no two touch
  int64_t size_ = 0;
};

}  // namespace edgewise::runtime
