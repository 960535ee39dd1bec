#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace edgewise::ops {

/// One for each axis: a letter, or a negative number for an axis under "...", counted from the last of those.
using Labels = std::vector<int>;

/// An Einsum equation with its ellipses and its output spelled out.
struct Equation {
  std::vector<Labels> inputs;
  Labels output;

  /// Fails on a text that is no equation, or does not fit operands of these ranks.
  static Equation parse(std::string_view text, std::span<const size_t> ranks);
};

}  // namespace edgewise::ops
