// Exporters pass tensors through sequences and optionals that never change at run time. Shapes get lost on the way, and
// no kernel runs on a sequence, so these rules connect the readers with the tensors themselves.

#include <algorithm>

#include "base/arithmetic.hpp"
#include "ops/movement/concat.hpp"
#include "ops/movement/gather.hpp"
#include "ops/sequence/optional.hpp"
#include "ops/sequence/sequence.hpp"
#include "ops/term.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

/// A Split has an output for each part, read or not.
constexpr int64_t kMostParts = 4096;

/// Each reader replays the edits before it, so their number is bounded to keep the time linear.
constexpr size_t kMostEdits = 4096;

std::optional<int64_t> known_integer(const Value* value) {
  const Tensor* content = known_content(value);
  return content != nullptr && content->count() == 1 ? std::optional(content->to_integers().front()) : std::nullopt;
}

/// Does to `items` what a SequenceInsert or SequenceErase does, if its position is known and in range.
bool replay(const Node& edit, std::vector<Value*>& items) {
  const bool inserts = edit.op().is<ops::SequenceInsert>();
  const Value* given = edit.input(inserts ? 2 : 1);
  const int64_t last = inserts ? std::ssize(items) : -1;
  const std::optional<int64_t> position = given != nullptr ? known_integer(given) : last;
  const auto place = position ? ops::place_in_sequence(*position, std::ssize(items), inserts) : std::nullopt;
  if (!place) return false;
  if (inserts) {
    items.insert(items.begin() + *place, edit.input(1));
  } else {
    items.erase(items.begin() + *place);
  }
  return true;
}

struct BuiltSequence {
  std::vector<Value*> items;
  size_t private_nodes = 0;  // how many of those that build it go away with its one reader
};

/// For a sequence that is built from tensors, at known positions.
std::optional<BuiltSequence> as_built(const Value* sequence) {
  BuiltSequence built;
  std::vector<const Node*> edits;
  const Node* node = nullptr;
  for (;; sequence = node->input(0)) {
    node = sequence->producer();
    if (node == nullptr) return std::nullopt;
    if (sequence->sole_consumer() != nullptr && built.private_nodes == edits.size()) ++built.private_nodes;
    if (!node->op().is<ops::SequenceInsert>() && !node->op().is<ops::SequenceErase>()) break;
    if (edits.size() == kMostEdits) return std::nullopt;
    edits.push_back(node);
  }
  if (!node->op().is<ops::SequenceConstruct>() && !node->op().is<ops::SequenceEmpty>()) return std::nullopt;
  built.items = node->inputs();
  for (auto edit = edits.rbegin(); edit != edits.rend(); ++edit) {
    if (!replay(**edit, built.items)) return std::nullopt;
  }
  return built;
}

/// The size of the axis that a SplitToSequence cuts, if it is a number.
std::optional<int64_t> size_to_split(const Node& split) {
  const Shape* shape = split.input(0)->shape();
  if (shape == nullptr) return std::nullopt;
  const Dim& size = (*shape)[normalize_axis(split.as<ops::SplitToSequence>()->axis, shape->size())];
  return size.is_static() ? std::optional(size.value()) : std::nullopt;
}

/// The size of all its parts but the last, unless it lists them.
std::optional<int64_t> regular_part_size(const Node& split) {
  const Value* sizes = split.input(1);
  if (sizes == nullptr) return 1;
  const std::optional<int64_t> each = sizes->type().shape == Shape() ? known_integer(sizes) : std::nullopt;
  return each > 0 ? each : std::nullopt;
}

std::optional<int64_t> count_parts(const Node& split) {
  const Value* sizes = split.input(1);
  if (sizes != nullptr && sizes->type().is_static() && sizes->shape()->size() == 1) {
    return sizes->shape()->front().value();
  }
  const std::optional<int64_t> size = size_to_split(split);
  const std::optional<int64_t> each = regular_part_size(split);
  return size && each ? std::optional(ceil_divide(*size, *each)) : std::nullopt;
}

/// The list that a Split takes for the same parts. Null where it would take further nodes.
Value* listed_sizes(const Node& split, Patch& patch) {
  const Tensor* given = known_content(split.input(1));
  if (regular_part_size(split)) return patch.constant(Tensor::list(ops::sizes_of_parts(*size_to_split(split), given)));
  if (given != nullptr) return patch.constant(given->cast(DType::kInt64));
  return split.input(1)->dtype() == DType::kInt64 ? split.input(1) : nullptr;
}

/// Which of `length` items a node reads, if it is a SequenceAt.
std::optional<int64_t> place_read_by(const Node* node, int64_t length) {
  if (node == nullptr || !node->op().is<ops::SequenceAt>()) return std::nullopt;
  const std::optional<int64_t> position = known_integer(node->input(1));
  return position ? ops::place_in_sequence(*position, length) : std::nullopt;
}

Outcome read_built_sequence(const Node& node, Patch& patch) {
  const auto built = node.op().is<ops::SequenceAt>() ? as_built(node.input(0)) : std::nullopt;
  const std::optional<int64_t> place = built ? place_read_by(&node, std::ssize(built->items)) : std::nullopt;
  return place ? replace_by(node, built->items[*place], patch) : Outcome::no_match();
}

Outcome count_sequence(const Node& node, Patch& patch) {
  if (!node.op().is<ops::SequenceLength>()) return Outcome::no_match();
  std::optional<int64_t> length;
  if (const Node* split = produced_by<ops::SplitToSequence>(node.input(0))) length = count_parts(*split);
  if (const std::optional<BuiltSequence> built = as_built(node.input(0))) length = std::ssize(built->items);
  return length ? replace_by(node, patch.constant(Tensor::scalar(*length)), patch) : Outcome::no_match();
}

/// Stacking along an axis orders the elements as joining along it does. Null where the items have no such axis, or no
/// constant says the new shape.
Value* stack_by_reshaping(const std::vector<Value*>& items, int64_t axis, Patch& patch) {
  const auto is_alike = [&](const Value* item) { return same_shape(item, items.front()); };
  if (!std::all_of(items.begin(), items.end(), is_alike)) return nullptr;
  Shape shape = *items.front()->shape();
  const auto along = static_cast<int64_t>(normalize_axis(axis, shape.size() + 1));
  if (along == std::ssize(shape)) return nullptr;
  shape.insert(shape.begin() + along, std::ssize(items));
  return reshaped(patch, patch.add(ops::Concat{along}, items), shape);
}

Value* stack_by_unsqueezing(std::vector<Value*> items, int64_t axis, Patch& patch) {
  Value* axes = patch.constant(Tensor::list(std::vector{axis}));
  for (Value*& item : items) {
    item = patch.add(ops::Unsqueeze{}, {item, axes});
  }
  return patch.add(ops::Concat{axis}, items);
}

Outcome join_built_sequence(const Node& node, Patch& patch) {
  const auto* join = node.as<ops::ConcatFromSequence>();
  const std::optional<BuiltSequence> built = join != nullptr ? as_built(node.input(0)) : std::nullopt;
  if (!built || built->items.empty()) return Outcome::no_match();
  const std::vector<Value*>& items = built->items;
  if (!join->new_axis) return replace_by(node, patch.add(ops::Concat{join->axis}, items), patch);

  if (built->private_nodes > 0) {
    if (Value* stacked = stack_by_reshaping(items, join->axis, patch)) return replace_by(node, stacked, patch);
  }
  if (built->private_nodes < items.size()) return Outcome::declined("stacking the items would take more nodes");
  return replace_by(node, stack_by_unsqueezing(items, join->axis, patch), patch);
}

bool drops_axis(const Node& split) { return split.input(1) == nullptr && !split.as<ops::SplitToSequence>()->keepdims; }

/// PyTorch's unbind.
Outcome gather_from_split(const Node& node, Patch& patch) {
  const Node* split = node.op().is<ops::SequenceAt>() ? produced_by<ops::SplitToSequence>(node.input(0)) : nullptr;
  if (split == nullptr || !drops_axis(*split)) return Outcome::no_match();
  Value* index = node.input(1);
  if (const std::optional<int64_t> position = known_integer(index)) index = patch.constant(Tensor::scalar(*position));
  if (index->type().shape != Shape()) return Outcome::no_match();
  const ops::Gather gather = {split->as<ops::SplitToSequence>()->axis};
  return replace_by(node, patch.add(gather, {split->input(0), index}), patch);
}

/// For an axis of open size, where the number of parts is open too.
Outcome slice_one_part(const Node& node, const Node& split, Patch& patch) {
  constexpr int64_t kLargestFactor = int64_t{1} << 31;
  const std::optional<int64_t> each = regular_part_size(split);
  const std::optional<int64_t> position = known_integer(node.input(1));
  if (!each || !position || *position < 0 || std::max(*each, *position) >= kLargestFactor) return Outcome::no_match();
  const int64_t axis = split.as<ops::SplitToSequence>()->axis;
  Operand* part = ops::Term(patch, split.input(0)).slice(axis, *position * *each, (*position + 1) * *each);
  return replace_by(node, value_of(part), patch);
}

/// PyTorch's split and chunk. One Split serves all the readers.
Outcome read_split_sequence(const Node& node, Patch& patch) {
  const Node* split = node.op().is<ops::SequenceAt>() ? produced_by<ops::SplitToSequence>(node.input(0)) : nullptr;
  if (split == nullptr || drops_axis(*split)) return Outcome::no_match();
  const std::optional<int64_t> count = count_parts(*split);
  if (count && !place_read_by(&node, *count)) return Outcome::no_match();
  if (!count || *count > kMostParts) return slice_one_part(node, *split, patch);
  Value* sizes = listed_sizes(*split, patch);
  if (sizes == nullptr) return Outcome::no_match();

  const ops::Split op = {split->as<ops::SplitToSequence>()->axis};
  const Node* parts = patch.add_node({op, {split->input(0), sizes}, static_cast<size_t>(*count)});
  for (const Use& use : split->output()->uses()) {
    const std::optional<int64_t> place = place_read_by(use.node, *count);
    if (place) patch.replace(use.node->output(), parts->output(*place));
  }
  return Outcome::applied();
}

Outcome read_known_optional(const Node& node, Patch& patch) {
  const bool asks = node.op().is<ops::OptionalHasElement>();
  if (!asks && !node.op().is<ops::OptionalGetElement>()) return Outcome::no_match();
  const Node* maker = produced_by<ops::Optional>(node.input(0));
  Value* content = maker != nullptr ? maker->input(0) : node.input(0);
  if (content != nullptr && (content->type().is_optional || content->dtype() == DType::kUnknown)) {
    return Outcome::no_match();
  }
  if (asks) return replace_by(node, patch.constant(Tensor::scalar(content != nullptr)), patch);
  return content != nullptr ? replace_by(node, content, patch) : Outcome::no_match();
}

}  // namespace

Rules sequence_rules() {
  return {
      {"read-built-sequence", Exactness::kBitExact, read_built_sequence},
      {"count-sequence", Exactness::kBitExact, count_sequence},
      {"join-built-sequence", Exactness::kBitExact, join_built_sequence},
      {"gather-from-split", Exactness::kBitExact, gather_from_split},
      {"read-split-sequence", Exactness::kBitExact, read_split_sequence},
      {"read-known-optional", Exactness::kBitExact, read_known_optional},
  };
}

}  // namespace edgewise::rules
