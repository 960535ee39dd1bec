#include <algorithm>
#include <cstdlib>
#include <limits>

#include <fmt/core.h>

#include "cli/device_reports.hpp"
#include "cli/fabric_reports.hpp"
#include "cli/json_parts.hpp"
#include "cli/reports.hpp"
#include "cli/values.hpp"

namespace edgewise::cli {
namespace {

/// 0.485, and not the 0.48500001430511475 that widening gives.
double as_typed(float number) { return std::strtod(fmt::format("{}", number).c_str(), nullptr); }

Json floats_json(const std::vector<float>& numbers) {
  Json list = Json::array();
  for (const float number : numbers) {
    list.push_back(as_typed(number));
  }
  return list;
}

/// Null where there is no limit.
Json extents_json(const Extents& extents) {
  Json list = Json::array();
  for (const int64_t size : extents) {
    list.push_back(size == std::numeric_limits<int64_t>::max() ? Json() : Json(size));
  }
  return list;
}

Json ranges_json(const std::map<std::string, ShapeRange>& ranges) {
  Json json = Json::object();
  for (const auto& [name, range] : ranges) {
    json[name]["min"] = extents_json(range.min);
    json[name]["opt"] = extents_json(range.opt);
    json[name]["max"] = extents_json(range.max);
  }
  return json;
}

Json preprocessing_json(const Preprocessing& images) {
  Json json;
  json["baked"] = images.is_baked;
  json["pixel_scale"] = as_typed(images.pixel_scale);
  json["mean"] = floats_json(images.mean);
  json["std"] = floats_json(images.deviation);
  json["bgr"] = images.bgr;
  json["resize"] = resize_mode_name(images.resize);
  json["crop_fraction"] = as_typed(images.crop_fraction);
  return json;
}

Json memory_json(const MemoryUse& memory) {
  Json json;
  json["packed_weights_bytes"] = memory.packed_weights;
  json["arena_bytes"] = memory.arena;
  json["scratch_bytes"] = memory.scratch;
  return json;
}

Json macs_json(const MacCounts& macs) { return {{"total", macs.total}, {"int8", macs.int8}, {"device", macs.device}}; }

Json file_json(const FileSummary& file) {
  Json json = {{"path", file.path}, {"file_bytes", file.bytes}, {"nodes", count_nodes(file.operators)}};
  json["operators"] = file.operators;
  if (file.opset) json["opset"] = *file.opset;
  return json;
}

Json accuracy_json(const MeasuredAccuracy& accuracy) {
  Json json = {
      {"worst_output", accuracy.output}, {"sqnr_db", db_json(accuracy.sqnr_db)}, {"samples", accuracy.samples}};
  if (accuracy.top1_drop) json["top1_drop"] = *accuracy.top1_drop;
  if (accuracy.metric_drop) json["metric_drop"] = *accuracy.metric_drop;
  return json;
}

void add_details(const ModelDetails& model, Json& json) {
  json["opset"] = model.opset;
  json["ir_version"] = model.ir_version;
  json["producer"] = model.producer;
}

void add_details(const EngineDetails& engine, Json& json) {
  json["target"] = engine.target;
  json["format_version"] = engine.format_version;
  json["preprocessing"] = engine.preprocessing ? preprocessing_json(*engine.preprocessing) : Json();
  json["isa"] = engine.instruction_set;
  json["memory"] = engine.memory ? memory_json(*engine.memory) : Json();
  json["layers"] = layers_json(engine.layers, false);
  if (engine.estimate) json["estimate"] = estimate_json(*engine.estimate);
  if (engine.fabric) json["estimate"] = estimate_json(*engine.fabric);
}

}  // namespace

Json layers_json(const std::vector<LayerReport>& layers, bool with_times) {
  Json list = Json::array();
  for (const LayerReport& layer : layers) {
    Json json;
    json["name"] = layer.name;
    json["sources"] = layer.sources;
    json["operator"] = layer.op;
    json["kernel"] = layer.kernel;
    if (!layer.products.empty()) json["products"] = layer.products;
    json["precision"] = layer.precision;
    if (!layer.conversion.empty()) json["conversion"] = layer.conversion;
    json["dtype"] = name_of(layer.output.dtype);
    json["shape"] = shape_json(layer.output);
    json["macs"] = layer.macs;
    json["depth"] = layer.depth;
    if (with_times) {
      json["ms"] = layer.milliseconds;
      json["least_ms"] = layer.least_milliseconds;
      json["share"] = layer.share;
      json["gmacs_per_s"] = layer.gmacs_per_second();
      json["share_of_peak"] = layer.share_of_peak;
    }
    list.push_back(std::move(json));
  }
  return list;
}

Json as_json(const InspectReport& report) {
  Json json;
  json["kind"] = report.engine ? "engine" : "model";
  json["inputs"] = ports_json(report.inputs);
  json["outputs"] = ports_json(report.outputs);
  json["shape_ranges"] = ranges_json(report.shape_ranges);
  json["operators"] = Json::object();
  for (const auto& [name, count] : report.operators) {
    json["operators"][name] = count;
  }
  json["nodes"] = report.nodes;
  json["macs"] = macs_json(report.macs);
  json["parameters"] = report.parameters;
  json["weight_bytes"] = report.weight_bytes;
  json["file_bytes"] = report.file_bytes;
  if (report.model) add_details(*report.model, json);
  if (report.engine) add_details(*report.engine, json);
  return json;
}

Json as_json(const ConversionReport& report) {
  Json json = {{"before", file_json(report.before)}, {"after", file_json(report.after)}};
  if (report.macs) json["macs"] = macs_json(*report.macs);
  if (report.macs) json["float_layers"] = report.float_layers;
  if (report.accuracy) json["accuracy"] = accuracy_json(*report.accuracy);
  if (report.plan_path) json["plan"] = *report.plan_path;
  if (report.check && report.check->verdict == Equivalence::Verdict::kUnchecked) {
    json["check"] = {{"not_checked", report.check->reason}};
  } else if (report.check) {
    json["check"] = {{"relative_error", report.check->error}};
  }
  if (report.estimate) json["estimate"] = estimate_json(*report.estimate);
  if (report.fabric) json["estimate"] = estimate_json(*report.fabric);
  json["seconds"] = report.seconds;
  return json;
}

Json as_json(const BenchReport& report) {
  Json latency;
  latency["median"] = report.latency_ms.median;
  latency["min"] = report.latency_ms.min;
  latency["mean"] = report.latency_ms.mean;
  latency["p10"] = report.latency_ms.p10;
  latency["p90"] = report.latency_ms.p90;
  latency["p99"] = report.latency_ms.p99;

  Json json;
  json["latency_ms"] = std::move(latency);
  json["throughput_per_s"] = report.runs_per_second;
  json["threads"] = report.threads;
  json["isa"] = report.instruction_set;
  json["runs"] = report.runs;
  json["inputs"] = ports_json(report.inputs);
  json["memory"] = memory_json(report.memory);
  json["memory"]["peak_rss_bytes"] = report.peak_resident_bytes;
  if (report.profiled_runs > 0) {
    json["peak_gmacs_per_s"] = {{"float32", report.peak.float32}, {"int8", report.peak.int8}};
  }
  json["layers"] = layers_json(report.layers, report.profiled_runs > 0);
  if (report.estimate || report.fabric) {
    json["timed_on_simulator"] = report.is_simulated;
    json["estimate"] = report.estimate ? estimate_json(*report.estimate) : estimate_json(*report.fabric);
  }
  return json;
}

Json as_json(const CompareReport& report) {
  Json json;
  json["samples"] = report.samples;
  json["min_sqnr_db"] = report.min_sqnr_db;
  json["passes"] = report.passes();
  const LayerError* wrong = report.first_wrong_layer();
  json["first_wrong_layer"] = wrong != nullptr ? Json(wrong->name) : Json();
  json["outputs"] = Json::array();
  for (const auto& [name, error] : report.outputs) {
    json["outputs"].push_back({{"name", name},
                               {"sqnr_db", db_json(error)},
                               {"largest_error", error.largest_error},
                               {"shapes_differ", error.shapes_differ}});
  }
  json["layers"] = Json::array();
  for (const LayerError& layer : report.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"value", layer.value},
                              {"op", layer.op},
                              {"int8", layer.is_int8},
                              {"depth", layer.depth},
                              {"local_sqnr_db", layer.local ? db_json(*layer.local) : Json()},
                              {"accumulated_sqnr_db", db_json(layer.accumulated)}});
  }
  return json;
}

Json as_json(const EvalReport& report) {
  Json json;
  json["samples"] = report.samples;
  json["top1"] = report.top1();
  json["top5"] = report.top5();
  return json;
}

Json as_json(const CutReport& report) {
  Json json;
  for (const PartReport& part : report.parts) {
    Json entry;
    entry["name"] = part.name;
    entry["path"] = part.file.path;
    entry["file_bytes"] = part.file.bytes;
    entry["nodes"] = count_nodes(part.file.operators);
    entry["operators"] = part.file.operators;
    entry["inputs"] = ports_json(part.inputs);
    entry["outputs"] = ports_json(part.outputs);
    json["parts"].push_back(std::move(entry));
  }
  return json;
}

Json as_json(const OperatorsReport& report) {
  Json json;
  for (const OperatorReport& op : report.operators) {
    Json entry;
    entry["name"] = op.name;
    entry["domain"] = op.domain;
    entry["since_opset"] = op.since_opset;
    entry["attributes"] = op.attributes;
    entry["composite"] = op.is_composite;
    json["operators"].push_back(std::move(entry));
  }
  return json;
}

Json as_json(const ReduceReport& report) {
  return {{"before", file_json(report.before)},
          {"after", file_json(report.after)},
          {"failure", report.failure},
          {"trials", report.trials},
          {"names_replaced", report.has_new_names},
          {"weights_replaced", report.replaced_weights},
          {"weights_needed", report.kept_weights}};
}

}  // namespace edgewise::cli
