#include "cli/page/page.hpp"

#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/device_reports.hpp"
#include "cli/fabric_reports.hpp"
#include "cli/phrases.hpp"
#include "cli/reports.hpp"
#include "cli/vendor_reports.hpp"
#include "driver/outline.hpp"

namespace edgewise::cli {
namespace {

constexpr std::string_view kDataMarker = "{\"data\": \"goes here\"}";

Json graph_json(const std::string& path) {
  constexpr std::array<std::string_view, 3> kKinds = {"input", "node", "output"};
  Json list = Json::array();
  for (const OutlineNode& node : outline_file(path)) {
    list.push_back({{"kind", kKinds.at(static_cast<size_t>(node.kind))},
                    {"name", node.name},
                    {"op", node.op},
                    {"type", node.type.to_string()},
                    {"inputs", node.inputs}});
  }
  return list;
}

/// The tone is "good", "warn" or "bad".
Json begin_page(const std::string& title, std::string_view tone, const std::string& verdict, const std::string& graph) {
  return {{"title", title},
          {"version", EDGEWISE_VERSION},
          {"tone", tone},
          {"verdict", verdict},
          {"facts", Json::array()},
          {"notes", Json::array()},
          {"graph", graph_json(graph)}};
}

void add_fact(Json& page, std::string_view label, const std::string& value, const std::string& detail) {
  page["facts"].push_back({{"label", label}, {"value", value}, {"detail", detail}});
}

Json timeline_json(const DeviceEstimate& estimate) {
  Json modules = Json::array();
  for (const ModuleEstimate& module : estimate.modules) {
    Json percents = Json::array();
    for (const double share : module.timeline) {
      percents.push_back(std::lround(100 * share));
    }
    modules.push_back({{"name", module.name}, {"busy_percent", std::move(percents)}});
  }
  return modules;
}

void add_survey(Json& page, const Survey& survey) {
  page["layers"] = layers_json(survey.layers, survey.latency_ms.has_value());
  page["notes"] = survey.notes;
  if (survey.errors) page["errors"] = as_json(*survey.errors);
  if (survey.latency_ms) {
    std::vector<std::string> shapes;
    for (const Port& input : survey.timed_inputs) {
      if (input.type.is_static()) shapes.push_back(format_extents(extents_of(*input.type.shape)));
    }
    add_fact(page, "Latency", format_milliseconds(*survey.latency_ms),
             fmt::format("measured here{}{}, on {} with {}", shapes.empty() ? "" : " at ", join_some(shapes, 2),
                         count_of(survey.threads, "thread"), survey.instruction_set));
  }
  if (survey.estimate) {
    add_fact(page, "Latency", format_milliseconds(survey.estimate->latency_ms), "modelled for the device alone");
    page["vta"] = estimate_json(*survey.estimate);
    page["vta"]["modules"] = timeline_json(*survey.estimate);
  }
  if (survey.fabric) {
    add_fact(page, "Frame rate", fmt::format("{:.1f} /s", survey.fabric->frames_per_second),
             fmt::format("modelled, in {}", count_of(std::ssize(survey.fabric->contexts), "context")));
    page["fabric"] = estimate_json(*survey.fabric);
  }
}

Json ranges_json(std::span<const ObservedRange> ranges) {
  Json list = Json::array();
  for (const ObservedRange& range : ranges) {
    list.push_back({{"value", range.value},
                    {"node", range.node},
                    {"seen", {range.seen.low, range.seen.high}},
                    {"chosen", {range.chosen.low, range.chosen.high}},
                    {"counts", range.counts}});
  }
  return list;
}

}  // namespace

Json conversion_page(const ConversionReport& report, const std::string& target, const Survey& survey) {
  const MacCounts& macs = report.macs.value();
  const std::optional<MeasuredAccuracy>& accuracy = report.accuracy;
  std::string verdict = macs.int8 == 0
                            ? "It runs in float."
                            : fmt::format("{} of the work runs in int8.", format_share(macs.int8, macs.total));
  if (macs.device > 0) {
    verdict = fmt::format("{} of the work runs on the device.", format_share(macs.device, macs.total));
  }
  if (accuracy) verdict += fmt::format(" The worst output keeps {}.", format_db(accuracy->sqnr_db));
  const bool is_poor = accuracy && accuracy->sqnr_db < CompareOptions().min_sqnr_db;

  Json page = begin_page(fmt::format("{} for {}", report.before.path, target), is_poor ? "warn" : "good", verdict,
                         report.before.path);
  if (accuracy) {
    add_fact(page, "Worst output", format_db(accuracy->sqnr_db),
             fmt::format("'{}', on {}", accuracy->output, count_of(accuracy->samples, "calibration sample")));
  }
  add_survey(page, survey);
  add_fact(page, "MACs", format_magnitude(macs.total),
           fmt::format("in {}", count_of(count_nodes(report.before.operators), "node")));
  add_fact(page, "Size", format_bytes(report.after.bytes),
           fmt::format("{}, from {}", report.after.path, format_bytes(report.before.bytes)));
  page["ranges"] = ranges_json(report.ranges);
  page["float_layers"] = report.float_layers;
  if (report.after.opset && target != "cpu") {
    page["notes"].push_back(
        "Layers and times are those of this processor. 'edgewise compile --report' shows the device.");
  }
  return page;
}

Json comparison_page(const std::string& first, const std::string& second, const Survey& survey) {
  const CompareReport& report = survey.errors.value();
  Json page = begin_page(fmt::format("{} beside {}", second, first), report.passes() ? "good" : "bad",
                         format_verdict(report), first);
  if (!report.outputs.empty()) {
    const auto worst =
        std::ranges::max_element(report.outputs, {}, [](const NamedError& output) { return output.error.ratio(); });
    add_fact(page, "Worst output", format_db(worst->error.sqnr_db()),
             fmt::format("'{}', on {}", worst->name, count_of(report.samples, "sample")));
  }
  add_survey(page, survey);
  return page;
}

Json check_page(const CheckReport& report) {
  const int64_t obstacles = report.count(vendor::Severity::kObstacle);
  const int64_t warnings = report.count(vendor::Severity::kWarning);
  const std::string_view tone = obstacles > 0 ? "bad" : warnings > 0 ? "warn" : "good";
  const std::string verdict = fmt::format("{}, {}. {}", count_of(obstacles, "obstacle"), count_of(warnings, "warning"),
                                          format_forecast(report));
  Json page = begin_page(fmt::format("{} for {}", report.path, report.target), tone, verdict, report.path);
  page["check"] = as_json(report);
  return page;
}

void write_page(const std::string& path, Json data, std::span<const std::string> notices) {
  for (const std::string& notice : notices) {
    data["notes"].push_back(notice);
  }
  // Without "<", no name can end the element that holds the data.
  std::string text;
  for (const char letter : data.dump(-1, ' ', true, Json::error_handler_t::replace)) {
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  std::string page(page_template());
  page.replace(page.find(kDataMarker), kDataMarker.size(), text);
  write_file(path, page);
}

}  // namespace edgewise::cli
