#include "ops/layers/attention.hpp"
#include "ops/layers/dataflow_region.hpp"
#include "ops/layers/layer.hpp"
#include "ops/layers/shift_layer.hpp"
#include "ops/layers/tap.hpp"
#include "ops/layers/vta_region.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> layer_operators() {
  return {ops::AffineLayer{}, ops::AttentionLayer{}, ops::ConvLayer{}, ops::DataflowRegion{},
          ops::MatMulLayer{}, ops::ShiftLayer{},     ops::Tap{},       ops::VtaRegion{}};
}

}  // namespace edgewise
