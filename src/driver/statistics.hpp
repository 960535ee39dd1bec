#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace edgewise {

/// Percentiles are interpolated between neighbours, as NumPy's are.
struct Distribution {
  double min = 0;
  double p10 = 0;
  double median = 0;
  double p90 = 0;
  double p99 = 0;
  double mean = 0;
};

/// There is at least one value.
Distribution distribution_of(std::vector<double> values);

/// Of any number of values, without keeping them. NaNs are counted, and take no part in the rest.
struct RunningSummary {
  int64_t numbers = 0;
  int64_t nans = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double sum = 0;

  void add(std::span<const double> values);
  double mean() const { return sum / static_cast<double>(numbers); }
};

struct ScoredClass {
  int64_t index = 0;
  double score = 0;
};

/// The `count` best, or all if there are fewer. Equal scores keep their order, and NaN comes last.
std::vector<ScoredClass> best_classes(std::span<const double> scores, int64_t count);

/// Whether `label` is among the `count` best however ties are broken. A NaN counts against it, wherever it stands.
bool is_among_best(std::span<const double> scores, int64_t label, int64_t count);

}  // namespace edgewise
