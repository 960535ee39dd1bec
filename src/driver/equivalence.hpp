#pragma once

#include <optional>
#include <string>

#include "base/function_ref.hpp"
#include "driver/shapes.hpp"

namespace edgewise {

struct Equivalence {
  enum class Verdict { kSame, kDifferent, kUnchecked };

  Verdict verdict = Verdict::kUnchecked;

  /// Why it is unchecked, or how the two differ.
  std::string reason = {};

  /// Of the worst output: the norm of the difference over that of the original, or the share of unequal integers.
  double error = 0;
  std::string output = {};

  /// Given where that is above the tolerance: the error that the original itself shows when it is rounded differently.
  std::optional<double> sensitivity = std::nullopt;
};

/// Runs both graphs, each as it stands, on the same seeded input. They are loaded when they are needed, perhaps more
/// than once, so that only one is in memory at a time.
Equivalence check_equivalence(FunctionRef<Graph()> load_original, FunctionRef<Graph()> load_changed,
                              const ShapeOptions& shapes);

}  // namespace edgewise
