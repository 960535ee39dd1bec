#include "driver/compile.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/dataset.hpp"
#include "driver/audit.hpp"
#include "driver/targets.hpp"
#include "ir/naming.hpp"
#include "quant/calibration.hpp"
#include "quant/weights.hpp"
#include "rewrite/simplify.hpp"
#include "runtime/context.hpp"

namespace edgewise {
namespace {

using ShapeRanges = std::map<std::string, ShapeRange>;

constexpr int64_t kRandomSamples = 32;

/// Streams a data set through an engine for this processor.
class DatasetRunner : public TappedRunner {
 public:
  DatasetRunner(const CompileOptions& options, std::span<const Port> inputs, const ShapeRanges& ranges,
                Listener& listener)
      : threads_(options.threads), listener_(listener) {
    DatasetOptions reading{.preprocessing = options.preprocessing.value_or(Preprocessing{}),
                           .split_batch = true,
                           .random_samples = options.calibration_count.value_or(kRandomSamples)};
    std::vector<Port> ports(inputs.begin(), inputs.end());
    for (Port& port : ports) {
      const auto range = ranges.find(port.name);
      if (range == ranges.end()) continue;
      reading.preferred_shapes[port.name] = range->second.opt;
      // Axis 0 is split into samples, but into none smaller than the engine will take.
      if (range->second.min.front() > 1) port.type.shape->front() = range->second.min.front();
      splits_axis_ = splits_axis_ || !port.type.shape->front().is_static();
    }
    data_ = open_dataset(*options.calibration, ports, reading);
    count_ = std::min(data_->size(), options.calibration_count.value_or(data_->size()));
    if (count_ < 1) fail_usage("calibration needs at least one sample, but --calib-count is {}", count_);
  }

  bool holds_images() const { return data_->holds_images(); }

  void run(Graph graph, Observer observer) override {
    Engine engine{.program = find_target("cpu").compile(std::move(graph))};
    Context context(std::make_shared<const Executable>(std::move(engine)), threads_);
    context.watch_taps([&](const std::string& label, const Tensor& value) { observer(label, value); });
    for (int64_t index = 0; index < count_; ++index) {
      listener_.progress("Calibrating", index, count_);
      const std::vector<Datum> sample = data_->data(index);
      try {
        context.execute(sample);
      } catch (const Error& error) {
        const std::string_view hint =
            splits_axis_ ? ", split off along axis 0 (if that is no batch, give --shape or --min-shape)" : "";
        throw error.within(fmt::format("calibration sample '{}'{}", data_->name(index), hint));
      }
    }
  }

 private:
  int threads_;
  Listener& listener_;
  std::unique_ptr<Dataset> data_;
  int64_t count_ = 0;
  bool splits_axis_ = false;
};

bool has_quantization(const Graph& graph) {
  bool found = false;
  for_each_node(graph,
                [&](const Node& node) { found = found || node.op().traits().quant_role == QuantRole::kBoundary; });
  return found;
}

/// A model on its way to the Q/DQ form, which is where `compile` and `quantize` part.
class Pipeline {
 public:
  Pipeline(Graph& graph, const CompileOptions& options, Listener& listener)
      : graph_(graph), options_(options), listener_(listener), target_(find_target(options.target)) {
    if (options.calibration && options.plan) fail_usage("--calib and --plan both give the ranges; use one of them");
    engine.target = target_.name();
    engine.preprocessing = options.preprocessing;
    engine.shape_ranges = apply_shapes(graph, options.shapes);
    engine.macs.total = count_graph_macs(graph, types_at_opt(graph.input_ports(), engine.shape_ranges));

    listener.progress("Simplifying", 0, 0);
    rewrite(graph, joined({target_.legalizing_rules(), simplification_rules()}));
    name_values(graph);
    if (!options.as_written) quantize();
  }

  /// Fills in the program.
  void lower(Graph graph) {
    listener_.progress("Lowering", 0, 0);
    engine.program = target_.compile(std::move(graph));
    engine.macs.int8 = count_int8_macs(engine);
    report_slow_steps(engine, listener_);
  }

  Engine engine;
  std::optional<Plan> plan;

 private:
  void quantize() {
    const auto accepts = [this](const Node& node) { return target_.broken_constraint(node) == nullptr; };
    // First, so that calibration sees the weights that will run.
    const std::vector<std::string> completed = quantize_weights(graph_, target_.scheme(), accepts);
    if (!completed.empty()) {
      listener_.notice(
          fmt::format("The model quantizes the inputs of {} but leaves their weights in float; those weights are now "
                      "int8 too ({}).",
                      count_of(std::ssize(completed), "layer"), join_some(completed, 1)));
    }
    plan = options_.plan;
    if (options_.calibration) {
      DatasetRunner runner(options_, graph_.input_ports(), engine.shape_ranges, listener_);
      if (runner.holds_images() && !engine.preprocessing) engine.preprocessing.emplace();
      const Placement placement = choose_placement(graph_, accepts);
      plan = placement.empty() ? Plan{} : calibrate(graph_, placement, runner);
    }
    if (plan) {
      listener_.progress("Quantizing", 0, 0);
      insert_qdq(graph_, *plan, target_.scheme());
      quantize_weights(graph_, target_.scheme(), accepts);
    }
    if (plan || has_quantization(graph_)) report_float_layers(graph_, target_, listener_);
  }

  Graph& graph_;
  const CompileOptions& options_;
  Listener& listener_;
  const Target& target_;
};

}  // namespace

CompileResult compile(Model model, const CompileOptions& options, Listener& listener) {
  Pipeline pipeline(model.graph, options, listener);
  pipeline.lower(std::move(model.graph));
  return {std::move(pipeline.engine), std::move(pipeline.plan)};
}

QuantizeResult quantize(Model model, const CompileOptions& options, Listener& listener) {
  Pipeline pipeline(model.graph, options, listener);
  pipeline.lower(model.graph.clone());
  return {std::move(model), std::move(pipeline.plan), pipeline.engine.macs};
}

}  // namespace edgewise
