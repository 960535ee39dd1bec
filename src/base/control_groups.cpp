#include "base/control_groups.hpp"

#include <algorithm>
#include <fstream>

#include "base/arithmetic.hpp"

namespace edgewise {
namespace {

using QuotaReader = std::optional<int64_t> (*)(const std::string& folder);

/// Where there is no quota, version 2 has the word "max" and version 1 has -1.
std::optional<int64_t> processors_in(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(ceil_divide(quota, period)) : std::nullopt;
}

/// Where there is no quota, version 2 has the word "max" and version 1 has more bytes than any machine.
std::optional<int64_t> bytes_in(const std::string& folder) {
  int64_t bytes = 0;
  if (!(std::ifstream(folder + "/memory.max") >> bytes)) std::ifstream(folder + "/memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::optional<int64_t> least_quota(const std::string& root, const std::string& controller, QuotaReader quota_in) {
  const std::string unified_mount = root + "/sys/fs/cgroup";
  const std::string own_mount = unified_mount + "/" + controller;
  const std::string listed = "," + controller + ",";
  std::optional<int64_t> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    const bool is_unified = controllers.empty();
    if (!is_unified && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    const std::string& mount = is_unified ? unified_mount : own_mount;
    // A container may see its own group as the top, under a path that does not exist for it.
    for (size_t end = path.size(); end != std::string::npos;
         end = end == 0 ? std::string::npos : path.rfind('/', end - 1)) {
      if (const std::optional<int64_t> quota = quota_in(mount + path.substr(0, end))) {
        least = std::min(*quota, least.value_or(*quota));
      }
    }
  }
  return least;
}

}  // namespace

std::optional<int64_t> cpu_quota(const std::string& root) { return least_quota(root, "cpu", processors_in); }

std::optional<int64_t> memory_quota(const std::string& root) { return least_quota(root, "memory", bytes_in); }

}  // namespace edgewise
