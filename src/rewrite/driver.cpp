#include "rewrite/driver.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace edgewise {
namespace {

/// Rules that undo each other are a bug. These bounds turn it into an error instead of a hang.
constexpr size_t kMostRewritesPerNode = 200;
constexpr int kMostSweeps = 100;

bool same_input(const Value* a, const Value* b) {
  if (a == b) return true;
  return a != nullptr && b != nullptr && a->constant() != nullptr && b->constant() != nullptr &&
         *a->constant() == *b->constant();
}

bool are_twins(const Node& a, const Node& b) {
  return a.outputs().size() == b.outputs().size() &&
         std::equal(a.inputs().begin(), a.inputs().end(), b.inputs().begin(), b.inputs().end(), same_input) &&
         a.op() == b.op();
}

uint64_t hash_of(const Node& node) {
  uint64_t hash = node.op().hash();
  for (const Value* input : node.inputs()) {
    if (input != nullptr) {
      hash = combine_hashes(hash, input->constant() != nullptr ? input->constant()->hash() : input->id());
    }
  }
  return hash;
}

/// With those of bodies, which a rule may inline.
size_t count_all_nodes(const Graph& graph) {
  size_t count = 0;
  for_each_node(graph, [&](const Node& /*node*/) { ++count; });
  return count;
}

class Driver {
 public:
  Driver(Graph& graph, const Rules& rules, RewriteReport& report)
      : graph_(graph), rules_(rules), report_(report), budget_(kMostRewritesPerNode * (count_all_nodes(graph) + 10)) {}

  /// A patch wakes its neighbours, but a deep pattern may end further away. So sweeps repeat until one changes nothing;
  /// two or three are usual.
  void run() {
    const size_t earlier_refusals = report_.declined.size();
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      report_.declined.resize(earlier_refusals);
      const size_t budget_before = budget_;
      seen_.clear();
      finished_.assign(graph_.node_id_limit(), false);
      std::vector<size_t> order;
      for (const Node* node : graph_.sorted_nodes()) {
        order.push_back(node->id());
      }
      for (const size_t id : order) {
        settle(id);
      }
      if (budget_ == budget_before) return;
    }
    fail_internal("rewriting does not come to rest");
  }

 private:
  /// Visits a node, and then whatever that wakes among the new nodes and those visited before. The sweep has yet to
  /// reach the rest, so every rule sees the nodes before it in their final form.
  void settle(size_t first) {
    worklist_ = {first};
    while (!worklist_.empty()) {
      allow_interrupt();
      Node* node = graph_.find_node(worklist_.back());
      queued_.erase(worklist_.back());
      worklist_.pop_back();
      if (node != nullptr) visit(*node);
    }
  }

  void wake(const std::vector<size_t>& ids) {
    std::copy_if(ids.rbegin(), ids.rend(), std::back_inserter(worklist_),
                 [&](size_t id) { return (id >= finished_.size() || finished_[id]) && queued_.insert(id).second; });
  }

  void visit(Node& node) {
    if (node.id() < finished_.size()) finished_[node.id()] = true;
    if (graph_.infer(node)) wake(readers_of(node));
    if (merge_with_twin(node)) return;
    // In a branch that is never taken, a node may be unable to run. Rules may assume that theirs can.
    const bool is_typed = node.outputs().empty() || node.output()->dtype() != DType::kUnknown || !node.bodies().empty();
    if (!is_typed) return;
    for (const Rule& rule : rules_) {
      if (try_rule(rule, node)) return;
    }
    for (const std::unique_ptr<Graph>& body : node.bodies()) {
      Driver(*body, rules_, report_).run();
    }
  }

  static std::vector<size_t> readers_of(const Node& node) {
    std::vector<size_t> ids;
    for (const Value* output : node.outputs()) {
      for (const Use& use : output->uses()) {
        if (use.node != nullptr) ids.push_back(use.node->id());
      }
    }
    return ids;
  }

  bool merge_with_twin(const Node& node) {
    if (!node.bodies().empty() || node.op().traits().has_effect || node.op().traits().is_unpredictable) return false;
    std::vector<size_t>& candidates = seen_[hash_of(node)];
    std::erase_if(candidates, [&](size_t id) { return id == node.id() || graph_.find_node(id) == nullptr; });
    for (const size_t id : candidates) {
      if (!are_twins(node, *graph_.find_node(id))) continue;
      Patch patch(graph_, &node);
      patch.replace(node, *graph_.find_node(id));
      commit("merge-duplicates", patch);
      return true;
    }
    candidates.push_back(node.id());
    return false;
  }

  bool try_rule(const Rule& rule, const Node& node) {
    Patch patch(graph_, &node);
    try {
      const Outcome outcome = rule.apply(node, patch);
      if (!outcome.reason().empty()) report_.declined.push_back({rule.name, node.sources(), outcome.reason()});
      if (!outcome.is_applied()) return false;
    } catch (const Error& error) {
      throw error.within(fmt::format("while applying {} to {}", rule.name, node.describe()));
    }
    commit(rule.name, patch);
    return true;
  }

  void commit(std::string_view rule, Patch& patch) {
    if (--budget_ == 0) fail_internal("the rule {} applies without end", rule);
    ++report_.applied[rule];
    wake(patch.commit());
  }

  Graph& graph_;
  const Rules& rules_;
  RewriteReport& report_;
  size_t budget_;
  std::vector<size_t> worklist_;
  std::unordered_set<size_t> queued_;  // so that a node with many inputs is not visited again for each
  std::vector<bool> finished_;         // by node id, for the nodes that this sweep started with
  std::unordered_map<uint64_t, std::vector<size_t>> seen_;
};

}  // namespace

Rules joined(std::initializer_list<Rules> lists) {
  Rules all;
  for (const Rules& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

RewriteReport rewrite(Graph& graph, const Rules& rules) {
  RewriteReport report;
  Driver(graph, rules, report).run();
  return report;
}

}  // namespace edgewise
