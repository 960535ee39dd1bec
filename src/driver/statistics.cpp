#include "driver/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"

namespace edgewise {
namespace {

double percentile(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

bool ranks_before(const ScoredClass& a, const ScoredClass& b) {
  if (std::isnan(a.score) != std::isnan(b.score)) return std::isnan(b.score);
  if (std::isnan(a.score) || a.score == b.score) return a.index < b.index;
  return a.score > b.score;
}

}  // namespace

Distribution distribution_of(std::vector<double> values) {
  if (values.empty()) fail_internal("a distribution needs at least one value");
  std::sort(values.begin(), values.end());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return {.min = values.front(),
          .p10 = percentile(values, 0.1),
          .median = percentile(values, 0.5),
          .p90 = percentile(values, 0.9),
          .p99 = percentile(values, 0.99),
          .mean = std::clamp(mean, values.front(), values.back())};
}

void RunningSummary::add(std::span<const double> values) {
  for (const double value : values) {
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    ++numbers;
    min = std::min(min, value);
    max = std::max(max, value);
    sum += value;
  }
}

std::vector<ScoredClass> best_classes(std::span<const double> scores, int64_t count) {
  std::vector<ScoredClass> classes;
  classes.reserve(scores.size());
  for (const double score : scores) {
    classes.push_back({std::ssize(classes), score});
  }
  const auto end = classes.begin() + std::clamp<int64_t>(count, 0, std::ssize(classes));
  std::partial_sort(classes.begin(), end, classes.end(), ranks_before);
  return {classes.begin(), end};
}

bool is_among_best(std::span<const double> scores, int64_t label, int64_t count) {
  if (label < 0 || label >= std::ssize(scores) || std::isnan(scores[label])) return false;
  const auto is_surely_worse = [&](double score) { return score < scores[label]; };
  return std::ssize(scores) - std::count_if(scores.begin(), scores.end(), is_surely_worse) <= count;
}

}  // namespace edgewise
