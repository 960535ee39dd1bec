#include "ops/registry.hpp"
#include "ops/shape/generators.hpp"
#include "ops/shape/shape_of.hpp"

namespace edgewise {

std::vector<Op> shape_operators() {
  return {ops::ConstantOfShape{}, ops::NonZero{}, ops::Range{}, ops::ShapeOf{}, ops::Size{}};
}

}  // namespace edgewise
