#pragma once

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

  /// It starts away from the part that the layer before is `busy` with at its end, and keeps that up to date.
  Slots(const Division& division, Interval& busy);

  Slot find(const Content& content);
  void forget();

 private:
  Division division_;
  Interval& busy_;
  int64_t first_;
  std::vector<std::optional<Content>> held_;
  std::map<Content, int64_t> places_;
  int64_t next_;
};

}  // namespace edgewise::vta
