#include "driver/engine_inputs.hpp"

#include "base/error.hpp"
#include "ir/patch.hpp"

namespace edgewise {
namespace {

/// Lets apply_shapes match names, ranks and shared symbols just as it does for a model.
Graph graph_of_inputs(const std::vector<Port>& ports) {
  Graph graph;
  Patch patch(graph);
  for (const Port& port : ports) {
    patch.add_input(port.name, {port.type});
  }
  patch.commit();
  return graph;
}

void choose_size(ShapeRange& range, size_t axis, int64_t size, std::string_view flag, const std::string& input) {
  const bool is_below = size < range.min[axis];
  if (is_below || size > range.max[axis]) {
    fail_usage("{} gives {} for axis {} of '{}', but the engine takes at {} {}; compile it again with a {}", flag, size,
               axis, input, is_below ? "least" : "most", is_below ? range.min[axis] : range.max[axis],
               is_below ? "smaller --min-shape" : "larger --max-shape");
  }
  range.opt[axis] = size;
}

}  // namespace

InputShapes choose_engine_inputs(const Engine& engine, const ShapeOptions& options) {
  if (!options.min.empty() || !options.max.empty()) {
    fail_usage("{} cannot change a compiled engine; give it to compile, or pick a shape in the range with --shape",
               options.min.empty() ? "--max-shape" : "--min-shape");
  }
  Graph graph = graph_of_inputs(engine.program.input_ports());
  const std::map<std::string, ShapeRange> asked = apply_shapes(graph, options);

  InputShapes inputs{graph.input_ports(), engine.shape_ranges};
  for (const Port& port : inputs.ports) {
    const auto own = inputs.ranges.find(port.name);
    if (own == inputs.ranges.end() || !port.type.is_tensor() || !port.type.shape) continue;
    ShapeRange& range = own->second;
    if (range.opt.size() != port.type.shape->size()) fail("the engine's range for '{}' has another rank", port.name);
    for (size_t axis = 0; axis < range.opt.size(); ++axis) {
      const Dim& dim = (*port.type.shape)[axis];
      if (dim.is_static()) {
        choose_size(range, axis, dim.value(), "--shape", port.name);
      } else if (const ShapeRange& wish = asked.at(port.name); wish.min[axis] > 0) {
        choose_size(range, axis, wish.opt[axis], "--opt-shape", port.name);
        range.min[axis] = std::max<int64_t>(range.min[axis], 1);
      }
    }
  }
  // An input of unknown rank has no range of its own.
  inputs.ranges.insert(asked.begin(), asked.end());
  return inputs;
}

}  // namespace edgewise
