// Runs every case of the tables.

#include <algorithm>

#include "base/error.hpp"
#include "ir/text.hpp"
#include "rewrite/harness.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise::testing {
namespace {

std::vector<RuleCase> all_cases() {
  std::vector<RuleCase> cases;
  for (const std::vector<RuleCase>& table :
       {cleanup_cases(), control_cases(), fusion_cases(), merging_cases(), sequence_cases(), transpose_cases()}) {
    cases.insert(cases.end(), table.begin(), table.end());
  }
  return cases;
}

std::string name_of_case(const ::testing::TestParamInfo<size_t>& info) {
  static const std::vector<RuleCase> cases = all_cases();
  std::string name = fmt::format("{} {}", cases[info.param].rule, cases[info.param].name);
  std::replace_if(
      name.begin(), name.end(), [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return name;
}

class Simplification : public ::testing::TestWithParam<size_t> {};

TEST_P(Simplification, Case) {
  const RuleCase example = all_cases()[GetParam()];
  Graph graph = graph_of(example.inputs, example.body);
  const RewriteReport report = checked_rewrite(graph, simplification_rules());
  EXPECT_EQ(report.applied.contains(example.rule), example.operators != kNearMiss) << to_text(graph);
  if (example.operators != kNearMiss) {
    EXPECT_EQ(operators_of(graph), example.operators) << to_text(graph);
  }
  EXPECT_TRUE(simplify(graph).applied.empty()) << "it had not come to rest";
}

INSTANTIATE_TEST_SUITE_P(Rules, Simplification, ::testing::Range(size_t{0}, all_cases().size()), name_of_case);

TEST(RuleCases, EveryRuleHasOneThatFiresAndANearMiss) {
  const std::vector<RuleCase> cases = all_cases();
  for (const Rule& rule : simplification_rules()) {
    for (const bool fires : {true, false}) {
      const auto fits = [&](const RuleCase& example) {
        return example.rule == rule.name && (example.operators != kNearMiss) == fires;
      };
      EXPECT_TRUE(std::any_of(cases.begin(), cases.end(), fits))
          << rule.name << " lacks " << (fires ? "a case that fires" : "a near miss");
    }
  }
}

TEST(RuleCases, EachNamesARule) {
  const Rules rules = simplification_rules();
  for (const RuleCase& example : all_cases()) {
    const auto is_named = [&](const Rule& rule) { return rule.name == example.rule; };
    EXPECT_EQ(std::count_if(rules.begin(), rules.end(), is_named), 1) << example.rule;
  }
}

}  // namespace
}  // namespace edgewise::testing
