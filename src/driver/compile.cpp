#include "driver/compile.hpp"

#include <fmt/core.h>

#include "driver/audit.hpp"
#include "driver/baking.hpp"
#include "driver/own_quantization.hpp"
#include "driver/quantization.hpp"
#include "driver/static_shapes.hpp"
#include "driver/targets.hpp"
#include "ir/naming.hpp"
#include "quant/reaches.hpp"
#include "quant/stored_factors.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise {
namespace {

/// A model on its way to the Q/DQ form, which is where `compile` and `quantize` part.
class Pipeline {
 public:
  Pipeline(Model& model, CompileOptions options, Listener& listener)
      : listener_(listener), target_(find_target(options.target, options.mapping)) {
    Graph& graph = model.graph;
    engine.target = target_->name();
    const bool has_own_quantizer = target_->own_quantizer() != nullptr;
    if (has_own_quantizer) check_options_for_own_quantizer(*target_, options);
    if (target_->has_accelerator() || (has_own_quantizer && options.calibration)) {
      make_static(graph, options.shapes, engine.target, listener);
    }
    engine.shape_ranges = apply_shapes(graph, options.shapes);
    engine.macs.total = count_graph_macs(graph, types_at_opt(graph.input_ports(), engine.shape_ranges));
    note_meanings(graph);
    for (const auto& [key, text] : model.info.metadata_props) {
      if (key == kFactorsKey) recall_factors(graph, text);
    }
    for (const auto& [key, text] : model.info.metadata_props) {
      if (key == kReachesKey) recall_reaches(graph, text);
    }
    if (options.preprocessing && options.preprocessing->is_baked) {
      bake_preprocessing(model, *options.preprocessing, engine.shape_ranges);
    } else if (is_baked(model.info)) {
      if (!options.preprocessing) options.preprocessing.emplace();
      options.preprocessing->is_baked = true;
    }
    engine.preprocessing = options.preprocessing;
    if (has_own_quantizer) {
      if (options.calibration) accuracy = apply_own_quantizer(graph, *target_, options, engine, listener);
      options.calibration.reset();
      options.as_written = true;
    }
    Quantization quantization(graph, *target_, options, listener);

    listener.progress("Simplifying", 0, 0);
    rewrite(graph, joined({target_->legalizing_rules(), simplification_rules()}));
    name_values(graph);
    if (!options.as_written) quantization.finish(engine);
    plan = std::move(quantization.plan);
    ranges = std::move(quantization.ranges);
    if (quantization.accuracy) accuracy = quantization.accuracy;
    if (options.traced_values.empty()) return;
    add_taps(graph, [&](const Value& value) {
      return value.meaning() && options.traced_values.contains(value.meaning()->value);
    });
  }

  /// Fills in the program.
  void lower(Graph graph) {
    listener_.progress("Lowering", 0, 0);
    std::vector<std::string> notes;
    engine.program = target_->compile_with_notes(std::move(graph), notes);
    engine.macs = divide_macs(engine);
    for (const std::string& note : notes) {
      listener_.notice(note);
    }
    if (target_->has_accelerator() && engine.macs.device == 0) {
      const std::string_view advice =
          plan ? "" : " It computes only in int8, for which a float model needs --calib DATA.";
      listener_.notice(
          fmt::format("None of the model's products run on the accelerator of {}.{}", engine.target, advice));
    }
    report_slow_steps(engine, listener_);
    if (!target_->caveat().empty()) listener_.notice(target_->caveat());
  }

  Engine engine;
  std::optional<Plan> plan;
  std::optional<MeasuredAccuracy> accuracy;
  std::vector<ObservedRange> ranges;

 private:
  Listener& listener_;
  std::unique_ptr<Target> target_;
};

/// An empty text only removes the entry.
void set_metadata(ModelInfo& info, std::string_view key, const std::string& text) {
  std::erase_if(info.metadata_props, [&](const auto& entry) { return entry.first == key; });
  if (!text.empty()) info.metadata_props.emplace_back(key, text);
}

}  // namespace

CompileResult compile(Model model, const CompileOptions& options, Listener& listener) {
  Pipeline pipeline(model, options, listener);
  pipeline.lower(std::move(model.graph));
  return {std::move(pipeline.engine), std::move(pipeline.plan), pipeline.accuracy, std::move(pipeline.ranges)};
}

Graph quantize_graph(Model model, const CompileOptions& options, Listener& listener) {
  const Pipeline pipeline(model, options, listener);
  return std::move(model.graph);
}

QuantizeResult quantize(Model model, const CompileOptions& options, Listener& listener) {
  Pipeline pipeline(model, options, listener);
  pipeline.lower(model.graph.clone());
  set_metadata(model.info, kFactorsKey, describe_factors(model.graph));
  set_metadata(model.info, kReachesKey, describe_reaches(model.graph));
  return {std::move(model),  std::move(pipeline.plan),   pipeline.engine.macs,
          pipeline.accuracy, std::move(pipeline.ranges), std::move(pipeline.engine.shape_ranges)};
}

}  // namespace edgewise
