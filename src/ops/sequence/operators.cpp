#include "ops/registry.hpp"
#include "ops/sequence/optional.hpp"
#include "ops/sequence/sequence.hpp"

namespace edgewise {

std::vector<Op> sequence_operators() {
  return {
      ops::ConcatFromSequence{}, ops::Optional{},          ops::OptionalGetElement{}, ops::OptionalHasElement{},
      ops::SequenceAt{},         ops::SequenceConstruct{}, ops::SequenceEmpty{},      ops::SequenceErase{},
      ops::SequenceInsert{},     ops::SequenceLength{},    ops::SplitToSequence{},
  };
}

}  // namespace edgewise
