#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewrite/rule.hpp"

namespace edgewise {

struct Refusal {
  std::string_view rule;
  Provenance sources;
  std::string reason;
};

struct RewriteReport {
  std::map<std::string_view, int64_t> applied;  // how often, by rule
  std::vector<Refusal> declined;                // of the graph as it ends
};

Rules joined(std::initializer_list<Rules> lists);

/// Runs inference, the merging of duplicate nodes, and `rules` to a fixed point, in bodies too, in time linear in the
/// graph. On each node the first rule that applies wins.
RewriteReport rewrite(Graph& graph, const Rules& rules);

}  // namespace edgewise
