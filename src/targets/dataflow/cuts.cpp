#include "targets/dataflow/cuts.hpp"

#include <algorithm>
#include <limits>

namespace edgewise::dataflow {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The cheapest way to a cut.
struct Way {
  double cost = kInfinity;
  int64_t last_cut = 0;
};

/// Adds one context to the ways in `before`, which may be `after` itself.
void extend(const ContextCosts& costs, const std::vector<Way>& before, std::vector<Way>& after) {
  for (int64_t end = 1; end <= std::ssize(costs); ++end) {
    for (int64_t length = 1; length <= std::ssize(costs[end - 1]); ++length) {
      const double cost = before[end - length].cost + costs[end - 1][length - 1];
      if (cost < after[end].cost) after[end] = {cost, end - length};
    }
  }
}

/// `ways` go by the contexts that they may use, or are one list for any number.
std::optional<Cuts> trace_back(const std::vector<std::vector<Way>>& ways) {
  Cuts cuts{.cost = ways.back().back().cost};
  if (cuts.cost == kInfinity) return std::nullopt;
  size_t list = ways.size() - 1;
  for (int64_t end = std::ssize(ways.back()) - 1; end > 0; end = cuts.contexts.back().begin) {
    cuts.contexts.push_back({ways[list][end].last_cut, end});
    if (list > 0) --list;
  }
  std::ranges::reverse(cuts.contexts);
  return cuts;
}

}  // namespace

std::optional<Cuts> cheapest_cuts(const ContextCosts& costs, std::optional<int64_t> most_contexts) {
  std::vector<Way> none(costs.size() + 1);
  none.front().cost = 0;
  std::vector<std::vector<Way>> ways = {none};
  extend(costs, ways.front(), ways.front());
  std::optional<Cuts> cuts = trace_back(ways);
  if (!cuts || !most_contexts || std::ssize(cuts->contexts) <= *most_contexts) return cuts;

  ways.assign(*most_contexts + 1, none);
  for (size_t count = 1; count < ways.size(); ++count) {
    extend(costs, ways[count - 1], ways[count]);
  }
  return trace_back(ways);
}

}  // namespace edgewise::dataflow
