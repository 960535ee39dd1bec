#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace edgewise {

/// How many processors' time this process's control groups allow, of version 1 or 2, rounded up. The tightest of the
/// group and its parents counts. `root` is where /proc and /sys lie.
std::optional<int64_t> cpu_quota(const std::string& root = "");

}  // namespace edgewise
