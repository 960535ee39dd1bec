#include "driver/quantization.hpp"

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "driver/audit.hpp"
#include "driver/plan_search.hpp"
#include "ir/naming.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/channel_factors.hpp"
#include "quant/plain_terms.hpp"
#include "quant/protection.hpp"
#include "quant/qdq.hpp"
#include "quant/reaches.hpp"
#include "quant/weights.hpp"

namespace edgewise {
namespace {

/// Below this, the user hears how to look into it.
constexpr double kWorryingDb = 15;

void check_options(const CompileOptions& options) {
  if (options.calibration && options.plan) fail_usage("--calib and --plan both give the ranges; use one of them");
  if (options.goal.is_set() && !options.calibration) {
    fail_usage("an accuracy goal is measured on the calibration data; give --calib DATA too");
  }
  if (options.goal.metric && !(options.goal.metric->max_drop >= 0)) {
    fail_usage("the metric's drop cannot be below zero");
  }
  if (options.goal.max_drop && options.goal.labels.empty()) fail_usage("--max-drop needs --labels FILE too");
  if (options.goal.max_drop && options.calibration == "random") {
    fail_usage("random samples have no labels; give real ones for --max-drop, or use --min-sqnr");
  }
}

std::set<std::string> layer_names(const Graph& graph) {
  std::set<std::string> names;
  for_each_node(graph, [&](const Node& node) {
    if (is_weighted(node)) names.insert(layer_name(node));
  });
  return names;
}

/// Whether the model rounds some value of its own to codes that are not those of the scheme.
bool has_other_codes(const Graph& graph, const Scheme& scheme) {
  return std::ranges::any_of(find_quantized_nodes(graph), [&](const Node* node) {
    if (node->op().is<ops::Dequantize>()) return false;
    if (!node->op().is<ops::Quantize>()) return true;
    if (node->constant_input(0) != nullptr || node->output()->is_output()) return false;
    const std::optional<Grid> grid = grid_of(node);
    return !grid || grid->dtype != scheme.activation_dtype || (scheme.symmetric_activations && grid->zero_point != 0);
  });
}

}  // namespace

Quantization::Quantization(Graph& graph, const Target& target, const CompileOptions& options, Listener& listener)
    : graph_(graph), target_(target), options_(options), listener_(listener), scheme_(target.scheme()) {
  check_options(options);
  if (options.plan && options.plan->scheme) scheme_ = *options.plan->scheme;
  if (options.scheme) scheme_ = with_words(scheme_, *options.scheme);
  if (options.calibration == "random") expectations_ = expect_from_batch_norms(graph);
  if (!options.keep_float.empty()) {
    for_each_node(graph, [&](const Node& node) { node_names_.emplace(node.sources().name_or("")); });
  }

  const bool has_ranges = options.calibration || options.plan;
  const std::optional<Clipping> planned = options.plan ? options.plan->dequantizes : std::nullopt;
  const bool is_quantized = !find_quantized_nodes(graph).empty();
  converts_ = (options.scheme || planned) && is_quantized;
  if (target.scheme().only_shifts && !converts_ && has_other_codes(graph, scheme_)) {
    converts_ = true;
    listener.notice(fmt::format("{} cannot compute with the model's own codes, so it is quantized anew, on {}.",
                                target.name(), has_ranges ? "the given data" : "its own ranges"));
  }
  if (converts_ && has_ranges) restore_floats(graph, planned.value_or(options.clipping));
  if (converts_ && !has_ranges) convert_activations(graph, scheme_, options.clipping);
  if (options.scheme && !converts_ && !has_ranges) {
    fail_usage("the model is in float, so --scheme has nothing to convert; give --calib DATA too");
  }
}

FloatLayers Quantization::find_layers_to_keep() const {
  FloatLayers layers;
  for (const std::string& pattern : options_.keep_float) {
    const std::vector<std::string> found = find_layers_matching(graph_, pattern);
    for (const std::string& name : found) {
      layers.emplace(name, "--keep-float asks for it");
    }
    if (!found.empty()) continue;
    if (std::ranges::none_of(node_names_, [&](const std::string& name) { return matches_pattern(name, pattern); })) {
      const std::set<std::string> names = layer_names(graph_);
      fail_usage("--keep-float '{}' matches no node; give a whole name, with * for any text. The layers are: {}",
                 pattern, join_some(std::vector(names.begin(), names.end())));
    }
    listener_.notice(
        fmt::format("--keep-float '{}' changes nothing: no node that it matches has float weights. Other "
                    "nodes compute in float anyway; to undo the model's own quantization, add --scheme.",
                    pattern));
  }
  return layers;
}

void Quantization::complete_weights(const FloatLayers& kept) {
  const auto is_wanted = [&](const Node& node) { return accepts(node) && !kept.contains(layer_name(node)); };
  const std::vector<std::string> completed = quantize_weights(graph_, scheme_, is_wanted);
  if (completed.empty() || converts_) return;
  listener_.notice(
      fmt::format("The model quantizes the inputs of {} but leaves their weights in float; those weights are now "
                  "int8 too ({}).",
                  count_of(std::ssize(completed), "layer"), join_some(completed, 1)));
}

void Quantization::apply_factors() {
  listener_.progress("Quantizing", 0, 0);
  apply_channel_factors(graph_, plan->channel_factors, std::bind_front(&Quantization::accepts, this));
}

Graph Quantization::quantized(const FloatLayers& layers) const {
  Graph graph = graph_.clone();
  apply_ranges(graph, *plan, layers, std::bind_front(&Quantization::accepts, this), scheme_);
  return graph;
}

// Real ranges only add layers and bits. So made-up ones tell of a model that cannot fit, before the long calibration.
void Quantization::check_capacity() const {
  const auto accepted = std::bind_front(&Quantization::accepts, this);
  Graph graph = graph_.clone();
  Plan made_up;
  for (const auto& [name, source] : choose_placement(graph, accepted)) {
    made_up.activations[name] = {-1, 1};
  }
  for_each_graph(graph, [&](Graph& part) {
    for (const Value* value : computed_values(part)) {
      made_up.reaches[value->name()] = 1;
    }
  });
  note_reaches(graph, made_up.reaches);
  apply_ranges(graph, made_up, {}, accepted, scheme_);
  target_.check_capacity(std::move(graph));
}

void Quantization::apply_magnitudes(const FloatLayers& kept) {
  const std::map<std::string, float>& known = *options_.magnitudes;
  plan = {.float_layers = kept, .scheme = scheme_};
  const Placement placement = choose_placement(graph_, std::bind_front(&Quantization::accepts, this));
  for (const auto& [name, source] : placement) {
    const auto found = known.find(known.contains(source) ? source : name);
    if (found != known.end()) plan->activations[name] = {-found->second, found->second};
  }
  if (plan->activations.empty() && !placement.empty()) {
    fail(
        "the calibration cache has no value that this model's layers read, such as '{}'; was it made for another "
        "model?",
        placement.begin()->second);
  }
  graph_ = quantized(kept);
}

void Quantization::calibrate_and_search(Engine& engine, const FloatLayers& kept) {
  const auto accepted = std::bind_front(&Quantization::accepts, this);
  CalibrationData data(options_, graph_.input_ports(), engine.shape_ranges, listener_);
  if (data.dataset().holds_images() && !engine.preprocessing) engine.preprocessing.emplace();
  if (data.is_random()) expect_from_activations(graph_, expectations_);
  Calibration calibration = calibrate(graph_, accepted, scheme_, options_.methods, data, expectations_);
  plan = std::move(calibration.plan);
  if (converts_) plan->dequantizes = options_.clipping;
  plan->float_layers = kept;
  if (options_.protects) plan->float_layers.merge(find_decoding_layers(graph_, accepted));
  apply_factors();
  if (target_.needs_reaches()) {
    plan->reaches = measure_reaches(graph_, data);
    note_reaches(graph_, plan->reaches);
  }
  if (graph_.outputs().empty()) return;

  const std::map<std::string, int64_t> all_macs =
      count_layer_macs(graph_, types_at_opt(graph_.input_ports(), engine.shape_ranges));
  std::map<std::string, int64_t> macs;
  for_each_node(graph_, [&](const Node& node) {
    if (has_float_weights(node) && accepts(node)) macs[layer_name(node)] = all_macs.at(layer_name(node));
  });
  const auto quantizer = std::bind_front(&Quantization::quantized, this);
  Judge judge(graph_, data, options_.goal, options_.threads);
  PlanSearch search(*plan, judge, quantizer, std::move(macs), listener_);
  if (options_.goal.is_set()) {
    search.meet_goal(options_.goal);
  } else {
    if (options_.protects) search.protect_sensitive_layers(engine.macs.total);
    search.take_free_headroom(calibration.roomy_ranges);
  }
  Judge::Verdict verdict = search.verdict();
  graph_ = search.take_graph();
  ranges = std::move(calibration.observed);
  for (ObservedRange& range : ranges) {
    // The search may have widened it. Shifts rescale the values after they were seen, so their ranges do not compare.
    const auto planned = plan->activations.find(range.value);
    if (!scheme_.only_shifts && planned != plan->activations.end()) range.chosen = planned->second;
  }
  if (target_.has_accelerator()) {
    // The search ran on this processor's kernels, which round differently. A goal needs all its samples again.
    constexpr int64_t kSimulatedSamples = 8;
    listener_.progress("Simulating", 0, 0);
    Program program = target_.compile(graph_.clone());
    verdict = options_.goal.is_set() ? judge.measure_fully(std::move(program))
                                     : judge.measure(std::move(program), kSimulatedSamples);
    if (!meets(verdict, options_.goal)) {
      listener_.notice(
          "The device rounds in its own way, and so just misses the accuracy goal; ask for a little more.");
    }
  }
  accuracy = verdict.accuracy();
  if (accuracy->sqnr_db >= kWorryingDb || options_.goal.is_set() || data.is_random()) return;
  listener_.notice(
      fmt::format("The output '{}' keeps only {:.1f} dB in int8. 'edgewise compare' shows where it is lost, "
                  "and --min-sqnr DB leaves layers in float until it is enough.",
                  accuracy->output, accuracy->sqnr_db));
}

void Quantization::finish(Engine& engine) {
  FloatLayers kept = find_layers_to_keep();
  if (scheme_.only_shifts && (options_.calibration || options_.plan)) {
    spell_plain_terms_as_layers(graph_, std::bind_front(&Quantization::accepts, this));
  }
  if (options_.plan) {
    const std::set<std::string> names = layer_names(graph_);
    for (const auto& [name, reason] : options_.plan->float_layers) {
      if (!names.contains(name)) {
        fail("the plan keeps '{}' in float, but the model has no such layer; correct the name", name);
      }
      kept.emplace(name, reason);
    }
  }
  // First, so that calibration sees the weights that will run.
  complete_weights(kept);
  if (options_.calibration && target_.needs_reaches()) check_capacity();
  if (options_.calibration) calibrate_and_search(engine, kept);
  if (options_.magnitudes) apply_magnitudes(kept);
  if (options_.plan) {
    plan = options_.plan;
    plan->scheme = scheme_;
    plan->float_layers = kept;
    apply_factors();
    note_reaches(graph_, plan->reaches);
    graph_ = quantized(kept);
  }
  if (!plan && find_quantized_nodes(graph_).empty() && !converts_) return;
  report_float_layers(graph_, target_, plan ? plan->float_layers : kept, options_.calibration.has_value(), listener_);
}

}  // namespace edgewise
