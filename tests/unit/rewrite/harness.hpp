#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "rewrite/driver.hpp"
#include "support/graphs.hpp"

namespace edgewise::testing {

/// Ends a case in place of a result: the rule must not fire.
inline constexpr const char* kNearMiss = nullptr;

/// A graph in text form, and what one rule does to it when it runs among all the others.
struct RuleCase {
  std::string_view rule;
  std::string_view name;
  std::string inputs;
  std::string body;
  const char* operators;  // those that are left, in order, or kNearMiss
};

/// The tables of the files beside this one.
std::vector<RuleCase> cleanup_cases();
std::vector<RuleCase> control_cases();
std::vector<RuleCase> fusion_cases();
std::vector<RuleCase> merging_cases();
std::vector<RuleCase> sequence_cases();
std::vector<RuleCase> transpose_cases();

/// Rewrites, and checks that the graph is valid, has no more nodes, and gives the same results: the same bits unless a
/// rule fired that does not promise them.
RewriteReport checked_rewrite(Graph& graph, const Rules& rules);

}  // namespace edgewise::testing
