#pragma once

#include <cstdint>
#include <map>

namespace edgewise::runtime {

/// Gives offsets in one block of memory to buffers that come and go in program order.
class ArenaPlanner {
 public:
  /// Threads share out a buffer evenly. If its memory is used again only for the same size, each thread writes lines
  /// that its own core already holds. `keeps_sizes` asks for that, as far as a few megabytes allow.
  explicit ArenaPlanner(bool keeps_sizes = false) : keeps_sizes_(keeps_sizes) {}

  /// The smallest gap that fits, or else the end. Offsets are multiples of kAlignment.
  int64_t allocate(int64_t bytes);
  void release(int64_t offset, int64_t bytes);

  int64_t size() const { return size_; }

 private:
  bool keeps_sizes_;
  std::multimap<int64_t, int64_t> kept_;  // size to offset
  int64_t kept_bytes_ = 0;
  std::map<int64_t, int64_t> gaps_;  // start to end; no two touch
  int64_t size_ = 0;
};

}  // namespace edgewise::runtime
