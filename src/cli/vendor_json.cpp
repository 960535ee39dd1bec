#include <array>

#include "cli/json_parts.hpp"
#include "cli/vendor_reports.hpp"

namespace edgewise::cli {
namespace {

constexpr std::array<std::string_view, 5> kEvidence = {"tool", "vendor", "third-party", "inferred", "unconfirmed"};

Json repair_json(const vendor::Repair& repair) {
  if (repair.sentence.empty()) return nullptr;
  return {{"sentence", repair.sentence}, {"exact", repair.exactness != Exactness::kLossy}};
}

Json limit_json(const vendor::Limit& limit) {
  return {{"rule", limit.id},
          {"severity", limit.severity == vendor::Severity::kObstacle ? "obstacle" : "warning"},
          {"sentence", limit.sentence},
          {"source", limit.source},
          {"evidence", kEvidence.at(static_cast<size_t>(limit.evidence))},
          {"repair", repair_json(limit.repair)}};
}

/// With a check, each node says whether export would leave it on the host.
Json findings_json(std::span<const vendor::Finding> findings, const CheckReport* check = nullptr) {
  Json list = Json::array();
  for (const vendor::Finding& finding : findings) {
    Json json = limit_json(finding.limit);
    for (const vendor::Breach& breach : finding.breaches) {
      Json entry = {{"node", nullptr}, {"operator", nullptr}, {"flaw", breach.flaw}};
      if (!breach.node.empty()) entry.update({{"node", breach.node}, {"operator", breach.op}});
      if (check != nullptr && check->forecast) entry["stays_on_host"] = check->stays_on_host(breach);
      json["breaches"].push_back(std::move(entry));
    }
    list.push_back(std::move(json));
  }
  return list;
}

Json division_json(const Division& division) {
  return {{"macs", division.macs},
          {"device_macs", division.device_macs},
          {"device_parts", division.device_parts},
          {"host_nodes", division.host_nodes},
          {"causes", findings_json(division.causes)}};
}

Json part_json(const ExportedPart& part) {
  return {{"path", part.file.path},
          {"runs_on", part.is_on_device ? "device" : "host"},
          {"opset", part.file.opset.value_or(0)},
          {"operators", part.file.operators},
          {"inputs", ports_json(part.inputs)},
          {"outputs", ports_json(part.outputs)},
          {"warnings", findings_json(part.warnings)}};
}

Json error_json(const ExportError& error) {
  Json json = {{error.outputs.empty() ? "not_measured" : "measured_on", error.data}, {"outputs", Json::array()}};
  for (const NamedError& output : error.outputs) {
    json["outputs"].push_back(
        {{"name", output.name}, {"sqnr_db", db_json(output.error)}, {"largest_error", output.error.largest_error}});
  }
  return json;
}

}  // namespace

Json as_json(const CheckReport& report) {
  const auto obstacles = static_cast<size_t>(report.count(vendor::Severity::kObstacle));
  Json json = {{"path", report.path}, {"target", report.target}};
  json["obstacles"] = findings_json(std::span(report.findings).first(obstacles), &report);
  json["warnings"] = findings_json(std::span(report.findings).subspan(obstacles), &report);
  if (report.forecast) json["after_export"] = division_json(*report.forecast);
  if (!report.refusal.empty()) json["export_refusal"] = report.refusal;
  return json;
}

Json as_json(const ExportReport& report) {
  Json json = {{"path", report.before.path}, {"target", report.target}};
  json["findings"] = findings_json(report.findings);
  for (const ExportedPart& part : report.parts) {
    json["parts"].push_back(part_json(part));
  }
  json["division"] = division_json(report.division);
  json["manifest"] = report.manifest ? Json(*report.manifest) : Json();
  json["files"] = Json::array();
  for (const ExportReport::File& file : report.files) {
    json["files"].push_back({{"path", file.path}, {"description", file.description}});
  }
  json["error"] = error_json(report.error);
  json["notes"] = report.notes;
  json["commands"] = report.commands;
  return json;
}

Json as_json(const TargetsReport& report) {
  Json json;
  for (const TargetSummary& target : report.targets) {
    Json entry = {{"name", target.name}, {"description", target.description}};
    entry["aliases"] = target.aliases;
    entry["opset"] = target.opset ? Json(*target.opset) : Json();
    for (const vendor::Limit& limit : target.limits) {
      entry["rules"].push_back(limit_json(limit));
    }
    json["targets"].push_back(std::move(entry));
  }
  return json;
}

}  // namespace edgewise::cli
