#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.hpp"

// A file can state a size that none of its bytes back: in an attribute, or in the shape of an input or of an empty
// tensor. What an operator builds entry by entry for such a size has a limit.

namespace edgewise::ops {

inline constexpr int64_t kLargestStatedCount = int64_t{1} << 22;

/// `what` names the things that are counted. An expansion that is optional declines instead.
inline void check_stated_count(int64_t count, std::string_view what) {
  if (count <= kLargestStatedCount) return;
  fail("it has {} {}, but the limit is {}; export the model with fewer", count, what, kLargestStatedCount);
}

}  // namespace edgewise::ops
