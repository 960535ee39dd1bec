#include "driver/static_shapes.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {

void make_static(Graph& graph, const ShapeOptions& shapes, std::string_view target, Listener& listener) {
  if (!shapes.min.empty() || !shapes.opt.empty() || !shapes.max.empty()) {
    fail_usage("{} takes one shape, and no range; give it with --shape", target);
  }
  apply_shapes(graph, shapes);
  ShapeOptions batches;
  for (const Port& input : graph.input_ports()) {
    if (input.type.is_static() || !input.type.is_tensor() || !input.type.shape) continue;
    Shape shape = *input.type.shape;
    shape.front() = 1;
    if (is_static(shape)) batches.fixed[input.name] = extents_of(shape);
  }
  apply_shapes(graph, batches);

  std::vector<std::string> open;
  for (const Port& input : graph.input_ports()) {
    if (!input.type.is_static()) open.push_back(fmt::format("'{}' is {}", input.name, input.type.to_string()));
  }
  if (!open.empty()) fail("{} needs every size known, but {}; give --shape NAME=SIZES", target, join(open));
  if (!batches.fixed.empty()) {
    listener.notice(fmt::format("{} takes no open batch, so it is 1. --shape chooses another.", target));
  }
}

}  // namespace edgewise
