#include "driver/targets.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "targets/cpu/cpu_target.hpp"

namespace edgewise {

const Target& find_target(std::string_view name) {
  static const CpuTarget cpu;
  const std::array<const Target*, 1> targets = {&cpu};

  std::vector<std::string> names;
  for (const Target* target : targets) {
    if (target->name() == name) return *target;
    names.emplace_back(target->name());
  }
  fail_usage("there is no target '{}'; --target takes {}", name, join(names));
}

}  // namespace edgewise
