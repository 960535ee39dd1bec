#include "targets/vta/scratch_plan.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace edgewise::vta {
namespace {

/// No line of the host's cache, and no element, may belong to two tensors.
constexpr int64_t kLeaseAlignment = 2 * kPageBytes;

int64_t next_start(int64_t address, int64_t bytes) {
  const int64_t aligned = round_up(address, kLeaseAlignment);
  return aligned % kSegmentBytes + bytes <= kUsableSegmentBytes ? aligned : round_up(aligned, kSegmentBytes);
}

}  // namespace

std::vector<int64_t> plan_scratch(std::span<Lease> leases) {
  std::vector<Lease*> largest_first;
  for (Lease& lease : leases) {
    largest_first.push_back(&lease);
  }
  std::ranges::stable_sort(largest_first, std::greater(), &Lease::bytes);

  std::vector<int64_t> sizes;
  std::vector<const Lease*> placed;  // by address
  for (Lease* lease : largest_first) {
    for (const Lease* other : placed) {
      if (other->layers.end <= lease->layers.begin || lease->layers.end <= other->layers.begin) continue;
      if (lease->address + lease->bytes <= other->address) break;
      lease->address = std::max(lease->address, next_start(other->address + other->bytes, lease->bytes));
    }
    placed.insert(std::ranges::upper_bound(placed, lease->address, {}, &Lease::address), lease);
    const int64_t segment = lease->address / kSegmentBytes;
    if (segment >= kScratchSegments) fail("its activations need more than 1 GB on the device; give a smaller --shape");
    sizes.resize(std::max<size_t>(sizes.size(), segment + 1), 0);
    sizes[segment] = std::max(sizes[segment], lease->address % kSegmentBytes + lease->bytes);
  }
  return sizes;
}

}  // namespace edgewise::vta
