#include "ops/registry.hpp"
#include "ops/vision/deform_conv.hpp"
#include "ops/vision/grids.hpp"
#include "ops/vision/regions.hpp"
#include "ops/vision/suppression.hpp"
#include "ops/vision/unwindowing.hpp"

namespace edgewise {

std::vector<Op> vision_operators() {
  return {
      ops::AffineGrid{}, ops::Col2Im{},    ops::DeformConv{},        ops::GridSample{},
      ops::MaxRoiPool{}, ops::MaxUnpool{}, ops::NonMaxSuppression{}, ops::RoiAlign{},
  };
}

}  // namespace edgewise
