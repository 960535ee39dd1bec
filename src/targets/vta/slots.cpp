#include "targets/vta/slots.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise::vta {

Slots::Slots(const Division& division, Interval& busy) : division_(division), busy_(busy), held_(division.count) {
  const bool is_bottom_busy = busy.begin + busy.end < division.capacity;
  first_ = is_bottom_busy ? division.capacity - division.size * division.count : 0;
  next_ = std::clamp<int64_t>(ceil_divide(busy.end - first_, division.size), 0, division.count) % division.count;
}

Slots::Slot Slots::find(const Content& content) {
  const auto [place, is_new] = places_.try_emplace(content, next_);
  if (is_new) {
    if (held_[next_]) places_.erase(*held_[next_]);
    held_[next_] = content;
    next_ = (next_ + 1) % division_.count;
  }
  const int64_t first = first_ + place->second * division_.size;
  const int64_t all = division_.size * division_.count;
  busy_ = 2 * all <= division_.capacity ? Interval{first_, first_ + all} : Interval{first, first + division_.size};
  return {first, !is_new};
}

void Slots::forget() {
  places_.clear();
  std::ranges::fill(held_, std::nullopt);
}

}  // namespace edgewise::vta
