#include "ops/registry.hpp"
#include "ops/shape/generators.hpp"
#include "ops/shape/random.hpp"
#include "ops/shape/shape_of.hpp"

namespace edgewise {

std::vector<Op> shape_operators() {
  std::vector<Op> operators = {ops::Bernoulli{}, ops::ConstantOfShape{}, ops::Multinomial{}, ops::NonZero{},
                               ops::Range{},     ops::ShapeOf{},         ops::Size{}};
  for (const bool is_normal : {false, true}) {
    operators.emplace_back(ops::RandomTensor{.is_normal = is_normal, .is_like_input = false});
    operators.emplace_back(ops::RandomTensor{.is_normal = is_normal, .is_like_input = true});
  }
  return operators;
}

}  // namespace edgewise
