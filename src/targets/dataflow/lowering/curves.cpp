#include "targets/dataflow/lowering/curves.hpp"

#include <cmath>
#include <queue>
#include <set>

namespace edgewise::dataflow {
namespace {

constexpr size_t kMostLines = 512;
constexpr int64_t kProbesPerLine = 7;

struct Line {
  double error;
  int64_t begin;
  int64_t end;

  auto operator<=>(const Line&) const = default;
};

Line measure(FunctionRef<double(int64_t)> function, int64_t begin, int64_t end) {
  const double first = function(begin);
  const double slope = (function(end) - first) / static_cast<double>(end - begin);
  double error = 0;
  for (int64_t probe = 1; probe <= kProbesPerLine; ++probe) {
    const int64_t run = (end - begin) * probe / (kProbesPerLine + 1);
    error = std::max(error, std::fabs(first + slope * static_cast<double>(run) - function(begin + run)));
  }
  return {error, begin, end};
}

/// Activations bend near zero, on a scale that may be any fraction of the range. Probes alone would step over that.
std::set<int64_t> first_points(int64_t low, int64_t high) {
  std::set<int64_t> points = {low, 0, high};
  for (int64_t x = 64; x < std::max(-low, high); x *= 4) {
    if (x < high) points.insert(x);
    if (-x > low) points.insert(-x);
  }
  return points;
}

}  // namespace

FittedCurve fit_curve(FunctionRef<double(int64_t)> function, int64_t low, int64_t high, double tolerance) {
  std::set<int64_t> points = first_points(low, high);
  std::priority_queue<Line> lines;
  for (auto end = std::next(points.begin()); end != points.end(); ++end) {
    lines.push(measure(function, *std::prev(end), *end));
  }
  while (lines.top().error > tolerance && lines.size() < kMostLines) {
    const Line worst = lines.top();
    lines.pop();
    const int64_t middle = worst.begin + (worst.end - worst.begin) / 2;
    points.insert(middle);
    lines.push(measure(function, worst.begin, middle));
    lines.push(measure(function, middle, worst.end));
  }
  FittedCurve fitted{.error = lines.top().error};
  for (const int64_t x : points) {
    fitted.curve.xs.push_back(x);
    fitted.curve.ys.push_back(std::llround(function(x)));
  }
  return fitted;
}

}  // namespace edgewise::dataflow
