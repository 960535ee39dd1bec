#include "ops/indexing/gather_scatter.hpp"
#include "ops/indexing/masks.hpp"
#include "ops/indexing/selection.hpp"
#include "ops/indexing/sorting.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> indexing_operators() {
  return {
      ops::CenterCropPad{}, ops::Compress{},        ops::EyeLike{},   ops::GatherElements{},
      ops::GatherND{},      ops::Hardmax{},         ops::OneHot{},    ops::ReverseSequence{},
      ops::Scatter{},       ops::ScatterElements{}, ops::ScatterND{}, ops::TensorScatter{},
      ops::TopK{},          ops::Trilu{},           ops::Unique{},
  };
}

}  // namespace edgewise
