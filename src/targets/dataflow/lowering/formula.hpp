#pragma once

#include <functional>
#include <limits>

#include "devices/dataflow/code.hpp"
#include "devices/dataflow/network.hpp"

namespace edgewise::dataflow {

/// One number for all channels, or one for each.
using Reals = std::vector<double>;

Reals times(Reals numbers, double factor);

/// The codes of a layer's result: `value / step + zero_point`, from `lowest` to `highest`.
struct CodeRange {
  double step = 1;
  int64_t zero_point = 0;
  int64_t lowest = 0;
  int64_t highest = 0;

  int64_t bits() const { return highest > UINT8_MAX ? 16 : 8; }
  int64_t magnitude() const { return std::max(zero_point - lowest, highest - zero_point); }
};

/// A `Finish` in real numbers: `function(clamp(core * scale + bias + Σ addend * its scale, low, high)) * factor`.
struct Formula {
  struct Term {
    Operand operand;
    double bound;  // of its size
    Reals scales;
  };

  Reals core_bounds = {1};
  Reals scales = {1};
  Reals biases = {0};
  std::vector<Term> addends = {};
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  std::function<double(double)> function = nullptr;  // only without a clamp
  Reals factors = {1};

  /// 1 if all channels are treated alike.
  int64_t channels() const;

  Formula of_channels(Stretch part) const;

  /// The size that no result passes, whatever the operands are.
  double bound() const;

  /// Whether the clamp or the function alone bounds the result, as a sigmoid does.
  bool saturates() const;
};

/// With as many bits in each multiplier as can never overflow. Fails where the numbers are too large for that, or where
/// no table follows the function.
Finish integer_finish(const Formula& formula, const CodeRange& codes);

}  // namespace edgewise::dataflow
