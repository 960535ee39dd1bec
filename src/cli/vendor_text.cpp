#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/table.hpp"
#include "cli/vendor_reports.hpp"
#include "driver/inspect.hpp"

namespace edgewise::cli {
namespace {

using vendor::Finding;
using vendor::Severity;

constexpr std::array<std::string_view, 5> kEvidence = {"confirmed by running the tool", "the vendor's own word",
                                                       "reported by others", "inferred", "unconfirmed"};

std::string format_repair(const vendor::Repair& repair) {
  if (repair.sentence.empty()) return "None.";
  return fmt::format("{} ({})", repair.sentence, repair.exactness == Exactness::kLossy ? "lossy" : "exact");
}

Table limit_table(const vendor::Limit& limit) {
  Table table("ll");
  table.add({"Rule", limit.sentence});
  table.add({"Source", fmt::format("{} ({})", limit.source, kEvidence.at(static_cast<size_t>(limit.evidence)))});
  table.add({"Repair", format_repair(limit.repair)});
  return table;
}

std::string limit_title(const vendor::Limit& limit) {
  return fmt::format("{} '{}'", limit.severity == Severity::kObstacle ? "Obstacle" : "Warning", limit.id);
}

/// A line for each flaw, with the nodes that have it.
std::vector<std::string> format_breaches(std::span<const vendor::Breach> breaches) {
  constexpr size_t kMostNames = 4;
  constexpr size_t kMostLines = 16;
  std::vector<std::string> flaws;
  std::map<std::string, std::vector<std::string>> nodes;
  for (const vendor::Breach& breach : breaches) {
    if (!nodes.contains(breach.flaw)) flaws.push_back(breach.flaw);
    std::vector<std::string>& names = nodes[breach.flaw];
    if (!breach.node.empty()) names.push_back(shorten(breach.node));
  }
  std::vector<std::string> lines;
  for (const std::string& flaw : std::span(flaws).first(std::min(flaws.size(), kMostLines))) {
    lines.push_back(nodes[flaw].empty() ? flaw : fmt::format("{}: {}", flaw, join_some(nodes[flaw], kMostNames)));
  }
  if (flaws.size() > kMostLines) {
    lines.push_back(fmt::format("and {} more, which --json lists", flaws.size() - kMostLines));
  }
  return lines;
}

void add_lines(Table& table, std::string label, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    table.add({std::exchange(label, ""), line});
  }
}

std::string format_count(const Finding& finding) {
  const auto nodes =
      std::ranges::count_if(finding.breaches, [](const vendor::Breach& breach) { return !breach.node.empty(); });
  return nodes > 0 ? count_of(nodes, "node") : "the model";
}

std::string format_finding(const Finding& finding, const CheckReport& report) {
  Table table = limit_table(finding.limit);
  std::vector<vendor::Breach> repaired;
  std::vector<vendor::Breach> left;
  for (const vendor::Breach& breach : finding.breaches) {
    (report.stays_on_host(breach) ? left : repaired).push_back(breach);
  }
  add_lines(table, "Found", format_breaches(repaired));
  add_lines(table, "For the host", format_breaches(left));
  return fmt::format("\n{}, in {}\n{}", limit_title(finding.limit), format_count(finding), table.to_string());
}

std::string format_division(const Division& division) {
  std::string nodes = count_of(division.host_nodes, "node");
  if (division.macs == 0) return nodes;
  const double percent =
      100 * static_cast<double>(division.macs - division.device_macs) / static_cast<double>(division.macs);
  return fmt::format("{}, with {:.1f}% of the MACs,", nodes, percent);
}

std::string section(std::string_view title, const Table& table) {
  const std::string rows = table.to_string();
  return rows.empty() ? "" : fmt::format("\n{}\n{}", title, rows);
}

bool names_rule(std::span<const Finding> findings, const std::string& id) {
  return std::ranges::any_of(findings, [&](const Finding& finding) { return finding.limit.id == id; });
}

Table repair_table(const ExportReport& report) {
  Table table("lll");
  for (const Finding& finding : report.findings) {
    const auto still_warns = [&](const ExportedPart& part) { return names_rule(part.warnings, finding.limit.id); };
    const bool remains =
        names_rule(report.division.causes, finding.limit.id) || std::ranges::any_of(report.parts, still_warns);
    if (!remains) table.add({finding.limit.id, format_count(finding), format_repair(finding.limit.repair)});
  }
  return table;
}

Table findings_table(std::span<const Finding> findings) {
  Table table("ll");
  for (const Finding& finding : findings) {
    add_lines(table, finding.limit.id, format_breaches(finding.breaches));
  }
  return table;
}

Table file_table(const ExportReport& report) {
  Table table("ll");
  for (const ExportedPart& part : report.parts) {
    const int64_t nodes = count_nodes(part.file.operators);
    table.add({part.file.path,
               fmt::format("for the {}: {}, opset {}, {}", part.is_on_device ? "device" : "host",
                           count_of(nodes, "node"), part.file.opset.value_or(0), format_bytes(part.file.bytes))});
  }
  if (report.manifest) table.add({*report.manifest, "all parts as one model, for 'edgewise run'"});
  for (const ExportReport::File& file : report.files) {
    table.add({file.path, file.description});
  }
  return table;
}

std::string format_error(const ExportError& error) {
  if (error.outputs.empty()) return fmt::format("\nThe error was not measured: {}.\n", printable(error.data));
  Table table("lrl");
  for (const auto& [name, tally] : error.outputs) {
    const bool is_equal = tally.ratio() == 0;
    table.add({name, is_equal ? "equal" : fmt::format("{:.1f} dB", tally.sqnr_db()),
               is_equal ? "" : fmt::format("largest error {:.3g}", tally.largest_error)});
  }
  return section("SQNR against the original, on " + printable(error.data), table);
}

Table list_of(std::span<const std::string> lines) {
  Table table("l");
  for (const std::string& line : lines) {
    table.add({line});
  }
  return table;
}

}  // namespace

std::string format_forecast(const CheckReport& report) {
  if (!report.refusal.empty()) return fmt::format("'edgewise export' cannot go on: {}.", printable(report.refusal));
  if (!report.forecast) return "";
  if (report.forecast->device_parts == 0) return "No layer can run on the device, even after the repairs.";
  if (report.forecast->host_nodes == 0) return "'edgewise export' repairs every obstacle.";
  return fmt::format("'edgewise export' leaves {} on the host, and repairs the rest.",
                     format_division(*report.forecast));
}

std::string as_text(const CheckReport& report) {
  std::string text = fmt::format("{} for {}: {}, {}\n", printable(report.path), report.target,
                                 count_of(report.count(Severity::kObstacle), "obstacle"),
                                 count_of(report.count(Severity::kWarning), "warning"));
  for (const Finding& finding : report.findings) {
    text += format_finding(finding, report);
  }
  const std::string forecast = format_forecast(report);
  return forecast.empty() ? text : fmt::format("{}\n{}\n", text, forecast);
}

std::string as_text(const ExportReport& report) {
  std::string text = fmt::format("{} for {}: no obstacle is left\n", printable(report.before.path), report.target);
  text += section("Repaired", repair_table(report));
  text += section(format_division(report.division) + " left on the host", findings_table(report.division.causes));
  for (const ExportedPart& part : report.parts) {
    text += section("Warnings for " + printable(part.file.path), findings_table(part.warnings));
  }
  text += section("Written", file_table(report)) + format_error(report.error);
  return text + section("Notes", list_of(report.notes)) + section("Next", list_of(report.commands));
}

std::string as_text(const TargetsReport& report) {
  if (report.targets.size() == 1) {
    const TargetSummary& target = report.targets.front();
    std::string text = fmt::format("{}: {}\n", target.name, target.description);
    for (const vendor::Limit& limit : target.limits) {
      text += section(limit_title(limit), limit_table(limit));
    }
    return text;
  }
  Table table("llrrl", 0);
  table.add({"Target", "Is", "Opset", "Rules", "Also named"});
  for (const TargetSummary& target : report.targets) {
    table.add({target.name, target.description, target.opset ? std::to_string(*target.opset) : "",
               std::to_string(target.limits.size()), join(target.aliases)});
  }
  return table.to_string() + "\n'edgewise targets --target T' shows the rules.\n";
}

}  // namespace edgewise::cli
