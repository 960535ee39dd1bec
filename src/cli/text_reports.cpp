#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/device_reports.hpp"
#include "cli/fabric_reports.hpp"
#include "cli/phrases.hpp"
#include "cli/reports.hpp"
#include "cli/table.hpp"
#include "cli/values.hpp"

namespace edgewise::cli {
namespace {

using OperatorCounts = std::map<std::string, int64_t>;

std::string section(std::string_view title, const Table& table) {
  const std::string rows = table.to_string();
  return fmt::format("\n{}\n{}", title, rows.empty() ? "  none\n" : rows);
}

std::string format_memory(const MemoryUse& memory) {
  return fmt::format("{} packed weights, {} arena, {} scratch", format_bytes(memory.packed_weights),
                     format_bytes(memory.arena), format_bytes(memory.scratch));
}

std::string format_floats(const std::vector<float>& numbers) {
  std::vector<std::string> parts;
  for (const float number : numbers) {
    parts.push_back(fmt::format("{}", number));
  }
  return join(parts, ",");
}

/// As the flags that would give it.
std::string format_preprocessing(const Preprocessing& images) {
  const Preprocessing defaults;
  std::string text = fmt::format("--mean {} --std {}", format_floats(images.mean), format_floats(images.deviation));
  text += images.pixel_scale == defaults.pixel_scale ? " --pixel-scale 1/255"
                                                     : fmt::format(" --pixel-scale {}", images.pixel_scale);
  if (images.bgr) text += " --bgr";
  text += fmt::format(" --resize {}", resize_mode_name(images.resize));
  if (images.crop_fraction != defaults.crop_fraction) text += fmt::format(" --crop-fraction {}", images.crop_fraction);
  return images.is_baked ? text + " --bake-preprocessing" : text;
}

std::string format_range(const ShapeRange& range) {
  const std::string opt = format_extents(range.opt);
  if (!has_limits(range)) return fmt::format("no limits; figures are for {}", opt);
  std::vector<std::string> most;
  for (const int64_t size : range.max) {
    most.push_back(size == std::numeric_limits<int64_t>::max() ? "*" : std::to_string(size));
  }
  return fmt::format("min {}, opt {}, max {}", format_extents(range.min), opt, join(most, "x"));
}

Table port_table(const std::vector<Port>& ports, const std::map<std::string, ShapeRange>& ranges = {}) {
  Table table("lll");
  for (const Port& port : ports) {
    const auto range = ranges.find(port.name);
    table.add({port.name, port.type.to_string(), range == ranges.end() ? "" : format_range(range->second)});
  }
  return table;
}

/// The most frequent first.
std::vector<std::string> by_frequency(const OperatorCounts& counts) {
  std::vector<std::string> names;
  for (const auto& [name, count] : counts) {
    names.push_back(name);
  }
  std::stable_sort(names.begin(), names.end(),
                   [&](const std::string& a, const std::string& b) { return counts.at(a) > counts.at(b); });
  return names;
}

Table operator_table(const OperatorCounts& counts) {
  Table table("lr");
  for (const std::string& name : by_frequency(counts)) {
    table.add({name, with_commas(counts.at(name))});
  }
  return table;
}

Table operator_changes(OperatorCounts before, OperatorCounts after) {
  for (const auto& [name, count] : after) {
    before.emplace(name, 0);
  }
  Table table("lrr");
  table.add({"Operator", "Before", "After"});
  for (const std::string& name : by_frequency(before)) {
    table.add({name, with_commas(before[name]), with_commas(after[name])});
  }
  return table;
}

std::vector<std::string> layer_cells(const LayerReport& layer) {
  const std::string indent(2 * static_cast<size_t>(layer.depth), ' ');
  const std::string shape =
      layer.output.is_static() ? format_extents(extents_of(*layer.output.shape)) : layer.output.to_string();
  const std::string kernel =
      layer.products.empty() ? layer.kernel : fmt::format("{} ({})", layer.kernel, layer.products);
  return {indent + shorten(layer.name), layer.op, kernel, layer.conversion.empty() ? layer.precision : layer.conversion,
          shape};
}

Table layer_table(const std::vector<LayerReport>& layers) {
  Table table("lllllr");
  table.add({"Layer", "Operator", "Kernel", "Precision", "Output", "MACs"});
  for (const LayerReport& layer : layers) {
    std::vector<std::string> cells = layer_cells(layer);
    if (layer.macs > 0) cells.push_back(format_magnitude(layer.macs));
    table.add(std::move(cells));
  }
  return table;
}

Table profile_table(const std::vector<LayerReport>& layers) {
  Table table("lllllrrrr");
  table.add({"Layer", "Operator", "Kernel", "Precision", "Output", "ms", "Share", "GMAC/s", "Of peak"});
  for (const LayerReport& layer : layers) {
    std::vector<std::string> cells = layer_cells(layer);
    cells.push_back(fmt::format("{:.3f}", layer.milliseconds));
    cells.push_back(fmt::format("{:.1f}%", 100 * layer.share));
    if (layer.macs > 0) {
      cells.push_back(fmt::format("{:.1f}", layer.gmacs_per_second()));
      if (layer.share_of_peak > 0) cells.push_back(fmt::format("{:.0f}%", 100 * layer.share_of_peak));
    }
    table.add(std::move(cells));
  }
  return table;
}

/// The profile's totals for each kernel and precision, the slowest first.
Table kernel_table(const std::vector<LayerReport>& layers) {
  std::vector<LayerReport> totals;
  for (const LayerReport& layer : layers) {
    if (layer.depth > 0) continue;
    const auto is_alike = [&](const LayerReport& total) {
      return total.kernel == layer.kernel && total.precision == layer.precision;
    };
    const auto total = std::find_if(totals.begin(), totals.end(), is_alike);
    if (total == totals.end()) {
      totals.push_back(layer);
      continue;
    }
    total->milliseconds += layer.milliseconds;
    total->share += layer.share;
    total->macs += layer.macs;
  }
  std::sort(totals.begin(), totals.end(), [](const LayerReport& a, const LayerReport& b) { return a.share > b.share; });
  Table table("llrrr");
  table.add({"Kernel", "Precision", "ms", "Share", "GMAC/s"});
  for (const LayerReport& total : totals) {
    table.add({total.kernel, total.precision, fmt::format("{:.3f}", total.milliseconds),
               fmt::format("{:.1f}%", 100 * total.share),
               total.macs > 0 ? fmt::format("{:.1f}", total.gmacs_per_second()) : ""});
  }
  return table;
}

std::string format_conversions(const std::vector<LayerReport>& layers) {
  int64_t fused = 0;
  int64_t alone = 0;
  double milliseconds = 0;
  for (const LayerReport& layer : layers) {
    if (layer.conversion.empty()) continue;
    ++(layer.macs > 0 ? fused : alone);
    if (layer.macs == 0) milliseconds += layer.milliseconds;
  }
  return fmt::format("{} between float and int8 as passes of their own, in {}; {} at the end of a product", alone,
                     format_milliseconds(milliseconds), fused);
}

std::string format_check(const Equivalence& check) {
  if (check.verdict == Equivalence::Verdict::kUnchecked) return "not checked: " + check.reason;
  if (check.error == 0) return "identical results on random input";
  std::string error = fmt::format("relative error {:.2g} on random input, in '{}'", check.error, check.output);
  if (!check.sensitivity) return error;
  return fmt::format("{}; rounding noise alone moves the original by {:.2g}", error, *check.sensitivity);
}

std::string format_operators(const OperatorCounts& counts) {
  constexpr size_t kMostOperators = 6;
  std::vector<std::string> operators;
  for (const std::string& name : by_frequency(counts)) {
    operators.push_back(fmt::format("{} {}", with_commas(counts.at(name)), name));
  }
  return join_some(operators, kMostOperators);
}

std::string format_part(const PartReport& part) {
  Table ports("lll");
  for (const Port& port : part.inputs) {
    ports.add({"Takes", port.name, port.type.to_string()});
  }
  for (const Port& port : part.outputs) {
    ports.add({"Gives", port.name, port.type.to_string()});
  }
  return fmt::format("Wrote {}: {}, {}\n  Holds  {}\n{}", printable(part.file.path),
                     count_of(count_nodes(part.file.operators), "node"), format_bytes(part.file.bytes),
                     printable(format_operators(part.file.operators)), ports.to_string());
}

std::string format_kind(const InspectReport& report) {
  if (report.engine) {
    return fmt::format("engine for {}, format {}", report.engine->target, report.engine->format_version);
  }
  const ModelDetails& model = *report.model;
  const std::string origin = model.producer.empty() ? "" : ", from " + model.producer;
  return fmt::format("ONNX model, opset {}, IR version {}{}", model.opset, model.ir_version, origin);
}

std::string format_values(const RunningSummary& values) {
  std::vector<std::string> parts;
  if (values.numbers > 0) {
    parts.push_back(fmt::format("min {:.6g}, max {:.6g}, mean {:.6g}", values.min, values.max, values.mean()));
  }
  if (values.nans > 0) parts.push_back(count_of(values.nans, "NaN"));
  return parts.empty() ? "empty" : join(parts);
}

std::string format_ranking(const Ranking& ranking) {
  Table table("rr");
  table.add({"Class", "Score"});
  for (const ScoredClass& scored : ranking.classes) {
    table.add({std::to_string(scored.index), fmt::format("{:.4f}", scored.score)});
  }
  return printable(ranking.sample) + "\n" + table.to_string();
}

}  // namespace

std::string format_layers(const std::vector<LayerReport>& layers) { return layer_table(layers).to_string(); }

std::string format_profile(const std::vector<LayerReport>& layers) { return profile_table(layers).to_string(); }

std::string as_text(const InspectReport& report) {
  Table facts("ll");
  facts.add({report.engine ? "Layers" : "Nodes", with_commas(report.nodes)});
  facts.add({"MACs", report.engine ? format_macs(report.macs) : format_magnitude(report.macs.total)});
  facts.add(
      {"Weights", fmt::format("{} in {}", count_of(report.parameters, "value"), format_bytes(report.weight_bytes))});
  facts.add({"File", format_bytes(report.file_bytes)});
  if (report.engine && report.engine->memory) facts.add({"Memory", format_memory(*report.engine->memory)});
  if (report.engine && report.engine->preprocessing) {
    facts.add({"Images", format_preprocessing(*report.engine->preprocessing)});
  }

  std::string text = printable(fmt::format("{}: {}", report.path, format_kind(report))) + "\n" + facts.to_string();
  text += section("Inputs", port_table(report.inputs, report.shape_ranges));
  text += section("Outputs", port_table(report.outputs));
  if (!report.engine) return text + section("Operators", operator_table(report.operators));
  text += section(fmt::format("Layers, on {}", report.engine->instruction_set), layer_table(report.engine->layers));
  if (report.engine->fabric) return text + as_text(*report.engine->fabric, true);
  return report.engine->estimate ? text + as_text(*report.engine->estimate) : text;
}

std::string as_text(const ConversionReport& report) {
  const FileSummary& before = report.before;
  const FileSummary& after = report.after;
  Table facts("ll");
  facts.add({after.opset ? "Nodes" : "Layers", fmt::format("{} -> {}", with_commas(count_nodes(before.operators)),
                                                           with_commas(count_nodes(after.operators)))});
  if (after.opset && after.opset != before.opset) {
    facts.add({"Opset", fmt::format("{} -> {}", before.opset.value_or(0), *after.opset)});
  }
  if (report.macs) facts.add({"MACs", format_macs(*report.macs)});
  facts.add({"Size", fmt::format("{} -> {}", format_bytes(before.bytes), format_bytes(after.bytes))});
  if (report.estimate) facts.add({"Estimate", summary_of(*report.estimate)});
  if (report.fabric) facts.add({"Estimate", summary_of(*report.fabric)});
  if (report.fabric) facts.add({"Mapping", search_summary_of(*report.fabric)});
  if (report.accuracy) facts.add({"Accuracy", format_accuracy(*report.accuracy)});
  if (report.plan_path) facts.add({"Plan", *report.plan_path});
  if (report.check) facts.add({"Check", format_check(*report.check)});
  facts.add({"Time", fmt::format("{:.2f} s", report.seconds)});

  const std::string summary = fmt::format("Wrote {}\n{}", printable(after.path), facts.to_string());
  const bool only_simplified = !report.macs;
  return only_simplified ? operator_changes(before.operators, after.operators).to_string() + "\n" + summary : summary;
}

std::string as_text(const RunReport& report) {
  std::string text;
  for (const Ranking& ranking : report.rankings) {
    text += format_ranking(ranking);
  }
  if (report.rankings.empty()) {
    Table outputs("lll");
    for (const OutputSummary& output : report.outputs) {
      outputs.add({output.name, output.type.to_string(), format_values(output.values)});
    }
    text = fmt::format("Outputs of {}\n{}", count_of(report.runs, "run"), outputs.to_string());
  }
  if (report.written) text += fmt::format("Wrote {}\n", printable(*report.written));
  return text;
}

std::string as_text(const BenchReport& report) {
  const Distribution& latency = report.latency_ms;
  Table facts("ll", 0);
  for (const Port& input : report.inputs) {
    facts.add({"Input", fmt::format("{} {}", input.name, input.type.to_string())});
  }
  facts.add({"Timed", fmt::format("{} on {}, {}", count_of(report.runs, "run"), count_of(report.threads, "thread"),
                                  report.instruction_set)});
  if (report.is_simulated) facts.add({"Device", "simulated, so these measured times are not those of a board"});
  facts.add({"Latency", fmt::format("{} median, {} mean", format_milliseconds(latency.median),
                                    format_milliseconds(latency.mean))});
  facts.add({"Spread", fmt::format("{} min, {} p10, {} p90, {} p99", format_milliseconds(latency.min),
                                   format_milliseconds(latency.p10), format_milliseconds(latency.p90),
                                   format_milliseconds(latency.p99))});
  facts.add({"Throughput", fmt::format("{:.1f} runs/s", report.runs_per_second)});
  facts.add({"Memory", fmt::format("{}; {} peak for the process", format_memory(report.memory),
                                   format_bytes(report.peak_resident_bytes))});
  const std::string modelled = report.estimate ? as_text(*report.estimate)
                               : report.fabric ? as_text(*report.fabric, false)
                                               : "";
  if (report.profiled_runs == 0) return facts.to_string() + modelled;
  facts.add({"Peak", fmt::format("{:.0f} GMAC/s in int8 and {:.0f} in float, measured on one thread", report.peak.int8,
                                 report.peak.float32)});
  facts.add({"Conversions", format_conversions(report.layers)});
  return fmt::format("Mean of {}\n{}\n{}\n{}{}", count_of(report.profiled_runs, "profiled run"),
                     profile_table(report.layers).to_string(), kernel_table(report.layers).to_string(),
                     facts.to_string(), modelled);
}

std::string as_text(const CompareReport& report) {
  Table layers("lllrr");
  layers.add({"Layer", "Operator", "Precision", "Local", "Accumulated"});
  for (const LayerError& layer : report.layers) {
    layers.add({std::string(2 * static_cast<size_t>(layer.depth), ' ') + shorten(layer.name), layer.op,
                layer.is_int8 ? "int8" : "", layer.local ? format_db(layer.local->sqnr_db()) : "",
                format_db(layer.accumulated.sqnr_db())});
  }
  Table outputs("lrrl");
  outputs.add({"Output", "SQNR", "Largest error"});
  for (const auto& [name, error] : report.outputs) {
    outputs.add({name, format_db(error.sqnr_db()), fmt::format("{:.3g}", error.largest_error),
                 error.shapes_differ ? "the shapes differ" : ""});
  }
  return fmt::format("SQNR over {}\n{}{}\n{}\n", count_of(report.samples, "sample"),
                     report.layers.empty() ? "" : layers.to_string() + "\n", outputs.to_string(),
                     printable(format_verdict(report)));
}

std::string as_text(const EvalReport& report) {
  const auto hits = [&](int64_t count) {
    return fmt::format("{} of {}", with_commas(count), with_commas(report.samples));
  };
  Table table("lrr", 0);
  table.add({"Top-1", fmt::format("{:.2f}%", 100 * report.top1()), hits(report.top1_hits)});
  table.add({"Top-5", fmt::format("{:.2f}%", 100 * report.top5()), hits(report.top5_hits)});
  return table.to_string();
}

std::string as_text(const CutReport& report) {
  std::vector<std::string> parts;
  for (const PartReport& part : report.parts) {
    parts.push_back(format_part(part));
  }
  return join(parts, "\n");
}

std::string as_text(const OperatorsReport& report) {
  Table table("llrll", 0);
  table.add({"Operator", "Domain", "Since", "Composite", "Attributes"});
  for (const OperatorReport& op : report.operators) {
    table.add({op.name, op.domain, std::to_string(op.since_opset), op.is_composite ? "yes" : "", join(op.attributes)});
  }
  return table.to_string();
}

std::string as_text(const ReduceReport& report) {
  Table facts("ll");
  facts.add({"Nodes", fmt::format("{} -> {}", with_commas(count_nodes(report.before.operators)),
                                  with_commas(count_nodes(report.after.operators)))});
  facts.add({"Holds", format_operators(report.after.operators)});
  facts.add({"Size", fmt::format("{} -> {}", format_bytes(report.before.bytes), format_bytes(report.after.bytes))});
  facts.add({"Command", fmt::format("{}; it ran {}", report.failure, count_of(report.trials, "time"))});
  facts.add({"Names", report.has_new_names ? "replaced" : "the model's own"});
  const std::string kept = report.kept_weights.empty() ? "" : ", but not " + quoted_list(report.kept_weights);
  facts.add(
      {"Weights", fmt::format("{} replaced{}",
                              report.replaced_weights > 0 ? with_commas(report.replaced_weights) : "none", kept)});
  return fmt::format("Wrote {}\n{}", printable(report.after.path), facts.to_string());
}

}  // namespace edgewise::cli
