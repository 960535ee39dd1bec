#include "ops/movement/concat.hpp"
#include "ops/movement/depth_to_space.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/identity.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/movement/slice.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> movement_operators() {
  return {
      ops::Concat{},   ops::DepthToSpace{}, ops::Dropout{},   ops::Expand{},    ops::Flatten{},      ops::Gather{},
      ops::Identity{}, ops::Pad{},          ops::Reshape{},   ops::Slice{},     ops::SpaceToDepth{}, ops::Split{},
      ops::Squeeze{},  ops::Tile{},         ops::Transpose{}, ops::Unsqueeze{},
  };
}

}  // namespace edgewise
