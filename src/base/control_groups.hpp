// What this process's control groups allow, of version 1 or 2. The tightest of a group and its parents counts. `root`
// is where /proc and /sys lie.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace edgewise {

/// In processors' time, rounded up.
std::optional<int64_t> cpu_quota(const std::string& root = "");

/// In bytes, without swap space.
std::optional<int64_t> memory_quota(const std::string& root = "");

}  // namespace edgewise
