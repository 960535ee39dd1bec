#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "targets/vta/layer.hpp"

namespace edgewise::vta {

/// How a layer divides a buffer. Two slots let one be filled while the other is used, and more keep what comes again.
struct Division {
  int64_t capacity = 1;
  int64_t size = 1;
  int64_t count = 1;
};

/// Hands out the slots of a buffer in turn, and remembers what each holds.
class Slots {
 public:
  using Content = std::array<int64_t, 6>;

  struct Slot {
    int64_t first;
    bool is_filled;
  };

  /// It starts beyond the part that the layer before has used last, and keeps that up to date.
  Slots(const Division& division, Interval& last_used)
      : size_(division.size),
        stride_(division.capacity / division.count),
        last_used_(last_used),
        held_(division.count) {
    next_ = std::min((last_used.end + stride_ - 1) / stride_, division.count) % division.count;
  }

  Slot find(const Content& content) {
    const auto [place, is_new] = places_.try_emplace(content, next_);
    if (is_new) {
      if (held_[next_]) places_.erase(*held_[next_]);
      held_[next_] = content;
      next_ = (next_ + 1) % std::ssize(held_);
    }
    last_used_ = {place->second * stride_, place->second * stride_ + size_};
    return {last_used_.begin, !is_new};
  }

  void forget() {
    places_.clear();
    std::ranges::fill(held_, std::nullopt);
  }

 private:
  int64_t size_;
  int64_t stride_;
  Interval& last_used_;
  std::vector<std::optional<Content>> held_;
  std::map<Content, int64_t> places_;
  int64_t next_;
};

}  // namespace edgewise::vta
