#include "targets/vta/nest.hpp"

#include <algorithm>

namespace edgewise::vta {

bool Nest::has_hazard(int64_t distance) const {
  const int64_t count = std::ssize(uops);
  const int64_t per_turn = count * inner.count;
  const auto target = [&](int64_t step) {
    if (step < count) return uops[step].dst;
    return uops[step % count].dst + step % per_turn / count * inner.step.dst + step / per_turn * outer.step.dst;
  };
  const auto clashes_from = [&](int64_t begin, int64_t end) {
    for (int64_t step = begin; step < end; ++step) {
      for (int64_t later = step + 1; later < std::min(step + distance, per_turn * outer.count); ++later) {
        if (target(later) == target(step)) return true;
      }
    }
    return false;
  };
  // Every other stretch of steps is one of these, moved by a constant.
  return clashes_from(0, count) || clashes_from(std::max<int64_t>(per_turn - distance, 0), per_turn);
}

std::vector<Nest> Nest::split() const {
  if (uops.size() > 1) {
    const auto middle = uops.begin() + std::ssize(uops) / 2;
    return {{{uops.begin(), middle}, outer, inner}, {{middle, uops.end()}, outer, inner}};
  }
  const bool has_outer = outer.count > 1;
  const Loop& unrolled = has_outer ? outer : inner;
  std::vector<Nest> parts;
  for (int64_t turn = 0; turn < unrolled.count; ++turn) {
    parts.push_back({{uops.front() + unrolled.step * turn}, {}, has_outer ? inner : Loop()});
  }
  return parts;
}

}  // namespace edgewise::vta
