#include "quant/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "ir/naming.hpp"
#include "ir/patch.hpp"
#include "ops/layers/tap.hpp"

namespace edgewise {
namespace {

void widen(Range& range, const std::string& name, std::span<const float> numbers) {
  bool are_finite = true;
  for (const float number : numbers) {
    // Nearly every number lies within the range so far, which makes this one well-predicted branch.
    if (number >= range.low && number <= range.high) continue;
    are_finite = are_finite && std::isfinite(number);
    range = {std::min(range.low, number), std::max(range.high, number)};
  }
  if (!are_finite) fail("the value '{}' holds NaN or infinity; check the calibration data and its preprocessing", name);
}

}  // namespace

void add_taps(Graph& graph, FunctionRef<bool(const Value&)> is_tapped) {
  for_each_graph(graph, [&](Graph& part) {
    for (Value* value : computed_values(part)) {
      if (!is_tapped(*value)) continue;
      Patch patch(part, value->producer());
      patch.add_node({ops::Tap{value->name()}, {value}, 0});
      patch.commit();
    }
  });
}

Plan calibrate(const Graph& graph, const Placement& placement, TappedRunner& runner) {
  std::set<std::string> sources;
  for (const auto& [name, source] : placement) {
    sources.insert(source);
  }
  Graph tapped = graph.clone();
  add_taps(tapped, [&](const Value& value) { return sources.contains(value.name()); });

  std::map<std::string, Range> observed;
  runner.run(std::move(tapped),
             [&](const std::string& name, const Tensor& value) { widen(observed[name], name, value.values<float>()); });

  Plan plan;
  for (const auto& [name, source] : placement) {
    if (observed.contains(source)) plan.activations[name] = observed[source];
  }
  return plan;
}

}  // namespace edgewise
