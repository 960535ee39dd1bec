#include "targets/common/cuts.hpp"

#include <algorithm>
#include <limits>

namespace edgewise {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The cheapest way to a cut.
struct Way {
  double cost = kInfinity;
  int64_t last_cut = 0;
};

/// Adds one context to the ways in `before`, which may be `after` itself.
void extend(ContextCosts costs, const std::vector<Way>& before, std::vector<Way>& after) {
  for (int64_t end = 1; end < std::ssize(after); ++end) {
    const std::vector<double>& own = costs(end);
    for (int64_t length = 1; length <= std::ssize(own); ++length) {
      const double cost = before[end - length].cost + own[length - 1];
      if (cost <= after[end].cost) after[end] = {cost, end - length};
    }
  }
}

/// `ways` go by the contexts that they may use, or are one list for any number.
std::optional<Cuts> trace_back(const std::vector<std::vector<Way>>& ways) {
  Cuts cuts{.cost = ways.back().back().cost};
  if (cuts.cost == kInfinity) return std::nullopt;
  size_t list = ways.size() - 1;
  for (int64_t end = std::ssize(ways.back()) - 1; end > 0;) {
    cuts.ends.push_back(end);
    end = ways[list][end].last_cut;
    if (list > 0) --list;
  }
  std::ranges::reverse(cuts.ends);
  return cuts;
}

}  // namespace

std::optional<Cuts> cheapest_cuts(int64_t items, ContextCosts costs, std::optional<int64_t> most_contexts) {
  std::vector<Way> none(items + 1);
  none.front().cost = 0;
  std::vector<std::vector<Way>> ways = {none};
  extend(costs, ways.front(), ways.front());
  std::optional<Cuts> cuts = trace_back(ways);
  if (!cuts || !most_contexts || std::ssize(cuts->ends) <= *most_contexts) return cuts;

  ways.assign(*most_contexts + 1, none);
  for (size_t count = 1; count < ways.size(); ++count) {
    extend(costs, ways[count - 1], ways[count]);
  }
  return trace_back(ways);
}

}  // namespace edgewise
