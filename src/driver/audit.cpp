#include "driver/audit.hpp"

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "driver/shapes.hpp"
#include "quant/qdq.hpp"
#include "runtime/context.hpp"

namespace edgewise {
namespace {

using NamesByReason = std::map<std::string_view, std::vector<std::string>>;

std::string quoted_source(const Provenance& sources, const Op& op) {
  return fmt::format("'{}'", sources.name_or(op.name()));
}

/// Empty for a node that runs in int8.
std::string_view why_in_float(const Node& node, const Target& target) {
  if (const Constraint* constraint = target.broken_constraint(node)) return constraint->sentence;
  const bool has_coded_weights = inherited_grid(node.input(1)) || coded_weights(node);
  if (!has_coded_weights && node.constant_input(1) == nullptr)
    return "the second factor is computed, or not in 8 bits by output channel";
  if (!inherited_grid(node.input(0))) return "the input has no range, from calibration or from the model";
  return has_coded_weights ? "" : "the weights are not a finite matrix";
}

}  // namespace

void report_float_layers(const Graph& graph, const Target& target, Listener& listener) {
  NamesByReason layers;
  for_each_node(graph, [&](const Node& node) {
    if (node.op().traits().quant_role != QuantRole::kWeighted) return;
    const std::string_view reason = why_in_float(node, target);
    if (!reason.empty()) layers[reason].push_back(quoted_source(node.sources(), node.op()));
  });
  for (const auto& [reason, names] : layers) {
    listener.notice(fmt::format("{} left in float, because {}: {}.", count_of(std::ssize(names), "layer"), reason,
                                join_some(names)));
  }
}

int64_t audit_engine(const Engine& engine, Listener& listener) {
  Context context(std::make_shared<const Executable>(engine), 1);
  try {
    context.prepare(types_at_opt(engine.program.input_ports(), engine.shape_ranges));
  } catch (const Error& error) {
    // A default `opt` is a guess, and the engine may still run at other sizes.
    if (error.kind() != ErrorKind::kBadInput || engine.shape_ranges.empty()) throw;
    listener.notice(
        fmt::format("Slow layers and int8 MACs go uncounted; give --opt-shape. At the default one, {}.", error.what()));
    return 0;
  }
  NamesByReason slow;
  int64_t int8_macs = 0;
  for (const StepReport& report : context.steps()) {
    if (report.is_integer) int8_macs += report.macs;
    if (report.method != StepReport::Method::kReference) continue;
    slow[report.step->op.name()].push_back(quoted_source(report.step->sources, report.step->op));
  }
  for (const auto& [op, names] : slow) {
    listener.notice(fmt::format("{} without a fast kernel will run on the slow reference code: {}.",
                                count_of(std::ssize(names), fmt::format("{} node", op)), join_some(names)));
  }
  return int8_macs;
}

}  // namespace edgewise
