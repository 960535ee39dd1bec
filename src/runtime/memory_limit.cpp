#include "runtime/memory_limit.hpp"

#include <algorithm>

#include <sys/sysinfo.h>

#include "base/control_groups.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise::runtime {
namespace {

int64_t most_bytes() {
  struct sysinfo machine = {};
  if (::sysinfo(&machine) != 0) return PTRDIFF_MAX;
  // Past a container's quota, an allocation succeeds, and the process is killed once it fills it.
  const uint64_t installed = uint64_t{machine.totalram} * machine.mem_unit;
  const uint64_t memory = std::min<uint64_t>(installed, memory_quota().value_or(INT64_MAX));
  const uint64_t total = memory + uint64_t{machine.totalswap} * machine.mem_unit;
  return static_cast<int64_t>(std::min<uint64_t>(total, PTRDIFF_MAX));
}

}  // namespace

size_t within_memory(int64_t bytes) {
  static const int64_t limit = most_bytes();
  if (bytes > limit) {
    fail("out of memory: it needs {} at once, and this machine gives at most {}; try smaller shapes",
         format_bytes(bytes), format_bytes(limit));
  }
  return static_cast<size_t>(bytes);
}

}  // namespace edgewise::runtime
