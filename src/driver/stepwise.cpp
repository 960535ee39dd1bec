#include "driver/stepwise.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "driver/outputs.hpp"
#include "driver/targets.hpp"
#include "ir/inferred_body.hpp"
#include "ops/evaluation.hpp"
#include "quant/lowering.hpp"
#include "rewrite/driver.hpp"
#include "runtime/context.hpp"
#include "targets/common/layout.hpp"
#include "targets/common/schedule.hpp"

namespace edgewise {
namespace {

/// A node that reads fewer elements is interpreted sooner than it is lowered.
constexpr int64_t kLeastForKernels = 4096;
constexpr int64_t kLeastForThreads = 65'536;

constexpr int64_t kMostBodyRuns = 100'000;

/// The elements that a node reads, or zero where kernels have nothing to gain.
int64_t kernel_work(const Node& node, std::span<const Datum> inputs) {
  if (!node.bodies().empty() || node.op().traits().is_view) return 0;
  int64_t elements = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.input(i) == nullptr) continue;
    if (!node.input(i)->type().is_tensor() || !inputs[i].is_tensor()) return 0;
    elements += inputs[i].tensor().count();
  }
  return elements;
}

/// Kernels need their parameters, and whatever steers them, to be constants. Their data must not be, or it is folded.
bool is_fed(const Node& node, size_t index, const Tensor& tensor) {
  if (index == 0) return true;
  return tensor.count() > kSmallTensor && node.constant_input(index) == nullptr && !is_weighted(node);
}

/// A graph of this node alone. What it takes is added to `fed`.
Graph isolate(const Node& node, std::span<const Datum> inputs, std::vector<Datum>& fed) {
  Graph graph;
  Patch patch(graph);
  std::vector<Value*> operands(inputs.size(), nullptr);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.input(i) == nullptr) continue;
    const Tensor& tensor = inputs[i].tensor();
    if (is_fed(node, i, tensor)) {
      operands[i] = patch.add_input(fmt::format("input{}", i), {tensor.type()});
      fed.emplace_back(tensor);
    } else {
      operands[i] = patch.constant(tensor);
    }
  }
  const Node* copy = patch.add_copy_of(node, operands);
  for (size_t i = 0; i < copy->outputs().size(); ++i) {
    patch.add_output(fmt::format("output{}", i), copy->output(i));
  }
  patch.commit();
  return graph;
}

std::vector<Datum> run_on_kernels(const Node& node, std::span<const Datum> inputs, int threads) {
  std::vector<Datum> fed;
  Graph graph = isolate(node, inputs, fed);
  rewrite(graph, find_target("cpu")->legalizing_rules());
  rewrite(graph, joined({layer_rules(), {global_pool_rule()}}));
  move_channels_last(graph);
  Context context(std::make_shared<const Executable>(Engine{.program = schedule(graph)}), threads);
  context.execute(fed);
  return copy_outputs(context, node.outputs().size());
}

/// What the main graph and its bodies share.
struct RunState {
  const ResultFilter& filter;
  int64_t body_runs = 0;
};

class StepwiseGraph final : public Body {
 public:
  StepwiseGraph(const Graph& graph, RunState& state) : graph_(graph), state_(state) {}

  /// For a loop that makes no trip.
  std::vector<Fact> infer(std::span<const Fact> inputs) override {
    Graph copy = graph_.clone();
    return InferredBody(copy).infer(inputs);
  }

  std::vector<Datum> run(std::span<const Datum> inputs) override {
    if (++state_.body_runs > kMostBodyRuns) fail("it is still looping after {} rounds", with_commas(kMostBodyRuns));
    if (inputs.size() != graph_.inputs().size()) {
      fail("the graph takes {} inputs, but is given {}", graph_.inputs().size(), inputs.size());
    }
    data_.assign(graph_.value_id_limit(), {});
    reads_.assign(graph_.value_id_limit(), 0);
    for (size_t i = 0; i < inputs.size(); ++i) {
      put(*graph_.inputs()[i], inputs[i]);
    }
    for (const Node* node : graph_.sorted_nodes()) {
      const std::vector<Datum> results = run_node(*node, take(node->inputs()));
      for (size_t i = 0; i < results.size(); ++i) {
        put(*node->output(i), results[i]);
      }
    }
    return take(graph_.outputs());
  }

 private:
  void put(const Value& value, const Datum& datum) {
    if (value.uses().empty()) return;
    const bool is_filtered = state_.filter && datum.is_tensor() && !value.is_input();
    data_[value.id()] = is_filtered ? Datum(state_.filter(datum.tensor())) : datum;
  }

  /// Each value is dropped after its last reader.
  std::vector<Datum> take(const std::vector<Value*>& values) {
    std::vector<Datum> taken(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const Value* value = values[i];
      if (value == nullptr) continue;
      taken[i] = value->constant() != nullptr ? Datum(*value->constant()) : data_[value->id()];
      if (++reads_[value->id()] == value->uses().size()) data_[value->id()] = {};
    }
    return taken;
  }

  std::vector<Datum> run_node(const Node& node, std::span<const Datum> inputs) {
    const int64_t work = kernel_work(node, inputs);
    if (work >= kLeastForKernels) return run_on_kernels(node, inputs, work >= kLeastForThreads ? 0 : 1);

    std::vector<std::unique_ptr<Body>> owned;
    std::vector<Body*> bodies;
    for (const std::unique_ptr<Graph>& body : node.bodies()) {
      bodies.push_back(owned.emplace_back(std::make_unique<StepwiseGraph>(*body, state_)).get());
    }
    try {
      return evaluate(node.op(), inputs, node.outputs().size(), bodies);
    } catch (const Error& error) {
      throw error.within(node.describe());
    }
  }

  const Graph& graph_;
  RunState& state_;
  std::vector<Datum> data_;  // by value id
  std::vector<size_t> reads_;
};

}  // namespace

std::vector<Datum> run_stepwise(const Graph& graph, std::span<const Datum> inputs, const ResultFilter& filter) {
  RunState state{filter};
  return StepwiseGraph(graph, state).run(inputs);
}

}  // namespace edgewise
