#include "driver/cut_points.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t substituted = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substituted, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// The nearest few, in quotes, of those that are a slip away from `wanted` or that hold it.
std::vector<std::string> near_misses(const std::string& wanted, const std::set<std::string>& names) {
  constexpr size_t kMostSuggestions = 3;
  const std::string typed = lower_case(wanted);
  const size_t most_edits = std::max<size_t>(2, typed.size() / 3);
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& name : names) {
    const std::string known = lower_case(name);
    const size_t edits = edit_distance(typed, known);
    const bool is_slip = edits <= most_edits && edits < typed.size();
    if (is_slip || known.find(typed) != std::string::npos) ranked.emplace_back(edits, name);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::string> nearest;
  for (size_t i = 0; i < std::min(ranked.size(), kMostSuggestions); ++i) {
    nearest.push_back(fmt::format("'{}'", ranked[i].second));
  }
  return nearest;
}

/// Constants and all, perhaps more than once.
std::vector<const Value*> values_of(const Graph& graph) {
  std::vector<const Value*> values(graph.inputs().begin(), graph.inputs().end());
  for (const Node* node : graph.sorted_nodes()) {
    values.insert(values.end(), node->inputs().begin(), node->inputs().end());
    values.insert(values.end(), node->outputs().begin(), node->outputs().end());
  }
  values.insert(values.end(), graph.outputs().begin(), graph.outputs().end());
  std::erase(values, nullptr);
  return values;
}

bool is_named(const Node& node, std::string_view name) { return node.sources().name_or("") == name; }

bool holds_name(const Graph& body, const std::string& name) {
  bool found = false;
  for_each_node(body, [&](const Node& node) {
    const auto has_name = [&](const Value* value) { return value->name() == name; };
    found = found || is_named(node, name) || std::any_of(node.outputs().begin(), node.outputs().end(), has_name);
  });
  return found;
}

[[noreturn]] void fail_on_unknown(const Graph& graph, const std::string& name, std::string_view flag) {
  std::set<std::string> names;
  for (const Node* node : graph.sorted_nodes()) {
    names.emplace(node->sources().name_or(""));
    for (const std::unique_ptr<Graph>& body : node->bodies()) {
      if (!holds_name(*body, name)) continue;
      fail_usage("{} names '{}', which lies inside {}; cut before or after that node", flag, name, node->describe());
    }
  }
  for (const Value* value : values_of(graph)) {
    if (value->constant() == nullptr) names.insert(value->name());
  }
  names.erase("");
  const std::vector<std::string> nearest = near_misses(name, names);
  fail_usage("{} names '{}', which is no node or tensor that the model's outputs depend on{}", flag, name,
             nearest.empty() ? "" : fmt::format("; did you mean {}?", join(nearest, " or ")));
}

}  // namespace

CutPoint find_cut_point(const Graph& graph, const std::string& name, std::string_view flag) {
  if (name.empty()) fail_usage("{} has an empty name", flag);
  for (const Value* value : values_of(graph)) {
    if (value->name() == name) return {name, value};
  }
  CutPoint point{name};
  for (const Node* node : graph.sorted_nodes()) {
    if (is_named(*node, name)) point.nodes.push_back(node);
  }
  if (point.nodes.empty()) fail_on_unknown(graph, name, flag);
  return point;
}

}  // namespace edgewise
