#include "targets/vta/vta_target.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "ops/layers/layer.hpp"
#include "ops/quantization/linear.hpp"
#include "rewrite/transposes.hpp"
#include "targets/common/host.hpp"
#include "targets/common/schedule.hpp"
#include "targets/vta/partition.hpp"

namespace edgewise::vta {
namespace {

/// It only quantizes, scales or transposes what the device takes or gives.
bool is_at_border(const Node& node) {
  const ops::Fused* fused = ops::fused_part(node.op());
  const bool only_scales = fused != nullptr && fused->activation.kind == Activation::Kind::kNone &&
                           node.input(ops::kResidual) == nullptr && node.constant_input(ops::kScale) != nullptr;
  return only_scales || node.op().is<ops::Quantize>() || node.op().is<ops::Dequantize>() || permutation_of(&node);
}

/// Why a step that is no product stays on the host.
std::string_view reason_for(const Node& node) {
  if (ops::is_8_bit(node.input(0)->dtype()) && node.op().traits().quant_role == QuantRole::kTransparent) {
    return "VTA moves codes only to pool images that fit its buffers, or to join whole blocks of their channels, "
           "between layers of its own";
  }
  return "VTA has no floats, and can make no part of an integer layer of this";
}

void explain(const Graph& graph, const LoweringReport& report, std::vector<std::string>& notes) {
  for (const auto& [reason, names] : report.on_host) {
    notes.push_back(fmt::format("{} left to the processor in int8, because {}: {}.",
                                count_of(std::ssize(names), "layer"), reason, quoted_list(names)));
  }
  std::map<std::string_view, std::vector<std::string>> steps;
  for_each_node(graph, [&](const Node& node) {
    const Traits traits = node.op().traits();
    if (traits.is_view || traits.has_effect || traits.quant_role == QuantRole::kWeighted) return;
    if (node.input(0) == nullptr || is_at_border(node)) return;
    steps[reason_for(node)].emplace_back(node.sources().name_or(node.op().name()));
  });
  for (const auto& [reason, names] : steps) {
    notes.push_back(fmt::format("{} left to the processor, because {}: {}.", count_of(std::ssize(names), "step"),
                                reason, quoted_list(names)));
  }
  if (report.rounded_again.empty()) return;
  notes.push_back(
      fmt::format("The weights of {} were rounded again, since VTA only shifts and their scales need a multiplier: {}. "
                  "If the model came quantized, calibrating its float form for this target avoids that.",
                  count_of(std::ssize(report.rounded_again), "layer"), quoted_list(report.rounded_again)));
}

}  // namespace

std::string VtaTarget::description() const { return fmt::format("VTA on {}, beside a processor", describe(config_)); }

Scheme VtaTarget::scheme() const {
  return {.activation_dtype = DType::kInt8, .symmetric_activations = true, .only_shifts = true};
}

std::span<const Constraint> VtaTarget::constraints() const { return host_constraints(); }

Rules VtaTarget::legalizing_rules() const { return host_legalizing_rules(); }

LoweringReport VtaTarget::lower(Graph& graph) const {
  LoweringReport report;
  move_data_as_codes(graph);
  for_each_graph(graph, [&](Graph& part) { lower_to_shift_layers(config_, part, report); });
  lower_for_host(graph);
  return report;
}

Program VtaTarget::compile(Graph region) const {
  std::vector<std::string> notes;
  return compile_with_notes(std::move(region), notes);
}

Program VtaTarget::compile_with_notes(Graph region, std::vector<std::string>& notes) const {
  const LoweringReport report = lower(region);
  for_each_graph(region, [&](Graph& part) { compile_regions(config_, part); });
  explain(region, report, notes);
  Program program = schedule(region);
  validate(program);
  return program;
}

}  // namespace edgewise::vta
