#include "driver/audit.hpp"

#include <algorithm>
#include <map>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "driver/shapes.hpp"
#include "ops/inference.hpp"
#include "ops/layers/layer.hpp"
#include "quant/placement.hpp"
#include "quant/qdq.hpp"
#include "runtime/context.hpp"

namespace edgewise {
namespace {

using NamesByReason = std::map<std::string_view, std::vector<std::string>>;

std::string quoted_source(const Provenance& sources, const Op& op) {
  return fmt::format("'{}'", sources.name_or(op.name()));
}

/// Empty for a node that runs in int8.
std::string_view why_in_float(const Node& node, const Target& target, bool was_calibrated) {
  if (const Constraint* constraint = target.broken_constraint(node)) return constraint->sentence;
  const bool has_coded_weights = inherited_grid(node.input(1)) || coded_weights(node);
  if (!has_coded_weights && node.constant_input(1) == nullptr) {
    return "the second factor is computed, or not in 8 bits by output channel";
  }
  if (!inherited_grid(node.input(0))) {
    return was_calibrated ? "no calibration sample took that branch"
                          : "the input has no range, which --calib would give it";
  }
  return has_coded_weights ? "" : "the weights are not a finite matrix";
}

struct Work {
  int64_t integer = 0;
  int64_t floating = 0;
  int64_t device = 0;

  int64_t total() const { return checked_add(checked_add(integer, floating), device); }
};

std::vector<Fact> stored_facts(const Program& program) {
  std::vector<Fact> facts;
  for (const Buffer& buffer : program.buffers) {
    facts.push_back({buffer.type});
  }
  return facts;
}

/// Real sizes get through arithmetic that open ones do not, such as a detector's resizing by a float.
std::vector<Fact> facts_at(const Program& program, const std::vector<Type>& inputs) {
  std::vector<Fact> given;
  for (const Type& type : inputs) {
    given.push_back({type});
  }
  try {
    std::vector<Fact> facts = initial_facts(program, given);
    for (const Step& step : program.steps) {
      infer_step(step, facts);
    }
    return facts;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    return stored_facts(program);  // a default `opt` is a guess
  }
}

/// Of several bodies the heaviest counts, as it does for the model's total.
Work work_of(const Program& program, const std::vector<Fact>& facts, const SymbolSizes& sizes) {
  Work work;
  for (const Step& step : program.steps) {
    Work heaviest;
    for (const Program& body : step.bodies) {
      const Work inside = work_of(body, stored_facts(body), sizes);
      if (inside.total() > heaviest.total()) heaviest = inside;
    }
    if (step.op.traits().quant_role == QuantRole::kWeighted) {
      const Dim macs = count_macs(step.op, input_facts(step, facts), facts[step.outputs[0]]);
      const bool is_integer = ops::fused_part(step.op) != nullptr && ops::is_8_bit(facts[step.inputs[0]].type.dtype);
      int64_t& on_host = is_integer ? heaviest.integer : heaviest.floating;
      int64_t& total = step.op.traits().runs_on_device ? heaviest.device : on_host;
      total = checked_add(total, count_at(macs, sizes));
    }
    work = {checked_add(work.integer, heaviest.integer), checked_add(work.floating, heaviest.floating),
            checked_add(work.device, heaviest.device)};
  }
  return work;
}

}  // namespace

void report_float_layers(const Graph& graph, const Target& target, const FloatLayers& chosen, bool was_calibrated,
                         Listener& listener) {
  NamesByReason layers;
  for_each_node(graph, [&](const Node& node) {
    if (!is_weighted(node)) return;
    const auto choice = chosen.find(layer_name(node));
    const std::string_view reason =
        choice != chosen.end() ? choice->second : why_in_float(node, target, was_calibrated);
    const std::string name = quoted_source(node.sources(), node.op());
    // One of the user's nodes may have become several in a row.
    if (!reason.empty() && (layers[reason].empty() || layers[reason].back() != name)) layers[reason].push_back(name);
  });
  for (const auto& [reason, names] : layers) {
    // The user may want to keep or overrule a choice, and needs every name for that.
    const bool is_choice =
        std::ranges::any_of(chosen, [why = reason](const auto& layer) { return layer.second == why; });
    listener.notice(fmt::format("{} left in float, because {}: {}.", count_of(std::ssize(names), "layer"), reason,
                                is_choice ? join(names) : join_some(names)));
  }
}

MacCounts divide_macs(const Engine& engine) {
  const std::vector<Port> inputs = engine.program.input_ports();
  const std::vector<Type> types = types_at_opt(inputs, engine.shape_ranges);
  const Work work = work_of(engine.program, facts_at(engine.program, types), bind_symbols(inputs, types));
  // Rewrites add and remove work, as when twin layers merge. What is certain is the work that is left to others.
  const int64_t total = engine.macs.total;
  const auto share = [&](int64_t own) {
    return own == 0 ? 0 : std::clamp(total - (work.total() - own), std::min(own, total), total);
  };
  return {total, share(work.integer + work.device), share(work.device)};
}

void report_slow_steps(const Engine& engine, Listener& listener) {
  Context context(std::make_shared<const Executable>(engine), 1);
  try {
    context.prepare(types_at_opt(engine.program.input_ports(), engine.shape_ranges));
  } catch (const Error& error) {
    // A default `opt` is a guess, and the engine may still run at other sizes.
    if (error.kind() != ErrorKind::kBadInput || engine.shape_ranges.empty()) throw;
    listener.notice(fmt::format("Slow layers go unreported; give --opt-shape. At the default one, {}.", error.what()));
    return;
  }
  NamesByReason slow;
  for (const StepReport& report : context.steps()) {
    if (report.method != StepReport::Method::kReference) continue;
    slow[report.step->op.name()].push_back(quoted_source(report.step->sources, report.step->op));
  }
  for (const auto& [op, names] : slow) {
    listener.notice(fmt::format("{} without a fast kernel will run on the slow reference code: {}.",
                                count_of(std::ssize(names), fmt::format("{} node", op)), join_some(names)));
  }
}

}  // namespace edgewise
