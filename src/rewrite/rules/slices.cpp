// Cutting and joining that can be said in fewer nodes, or undo each other.

#include <algorithm>

#include "ops/movement/concat.hpp"
#include "ops/movement/slice.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"

namespace edgewise::rules {
namespace {

/// Each Slice looks at all its siblings, so their number is bounded to keep the time linear.
constexpr size_t kMostSiblings = 64;

/// What a Slice says of one axis.
struct Cut {
  int64_t axis;
  int64_t start;
  int64_t end;
  int64_t step;
};

/// For a Slice that is steered by constants.
std::optional<std::vector<Cut>> cuts_of(const Node* node) {
  if (node == nullptr || !node->op().is<ops::Slice>() || node->input(0)->shape() == nullptr) return std::nullopt;
  std::array<std::vector<int64_t>, 5> lists;
  for (size_t i = 1; i < lists.size(); ++i) {
    if (node->input(i) == nullptr) continue;
    if (node->constant_input(i) == nullptr) return std::nullopt;
    lists[i] = node->constant_input(i)->to_integers();
  }
  std::vector<Cut> cuts;
  for (size_t i = 0; i < lists[1].size(); ++i) {
    const size_t axis = lists[3].empty() ? i : normalize_axis(lists[3][i], node->input(0)->shape()->size());
    cuts.push_back({static_cast<int64_t>(axis), lists[1][i], lists[2][i], lists[4].empty() ? 1 : lists[4][i]});
  }
  return cuts;
}

Value* add_slice(Patch& patch, Value* data, const std::vector<Cut>& cuts) {
  std::vector<Value*> inputs = {data};
  for (const auto member : {&Cut::start, &Cut::end, &Cut::axis, &Cut::step}) {
    std::vector<int64_t> list;
    for (const Cut& cut : cuts) {
      list.push_back(cut.*member);
    }
    inputs.push_back(patch.constant(Tensor::list(list)));
  }
  if (is_all(*inputs.back()->constant(), 1)) inputs.pop_back();
  return patch.add(ops::Slice{}, inputs);
}

/// Neighbouring entries along an axis of known size.
struct Stretch {
  const Node* slice;
  int64_t axis;
  int64_t begin;
  int64_t end;
};

std::optional<Stretch> stretch_of(const Node* node) {
  const std::optional<std::vector<Cut>> cuts = cuts_of(node);
  if (!cuts || cuts->size() != 1 || cuts->front().step != 1) return std::nullopt;
  const Cut& cut = cuts->front();
  const Dim& size = (*node->input(0)->shape())[cut.axis];
  if (!size.is_static()) return std::nullopt;
  const auto resolve = [&](int64_t position) {
    return std::clamp<int64_t>(position < 0 ? position + size.value() : position, 0, size.value());
  };
  if (resolve(cut.start) >= resolve(cut.end)) return std::nullopt;
  return Stretch{node, cut.axis, resolve(cut.start), resolve(cut.end)};
}

/// For a Concat or a Split whose rank is known.
template <class Join>
std::optional<int64_t> axis_of(const Node* node) {
  if (node == nullptr || !node->op().is<Join>() || node->output()->shape() == nullptr) return std::nullopt;
  return normalize_axis(node->as<Join>()->axis, node->output()->shape()->size());
}

Outcome merge_slices(const Node& node, Patch& patch) {
  std::optional<std::vector<Cut>> cuts = cuts_of(&node);
  const Node* inner = cuts ? node.input(0)->producer() : nullptr;
  const std::optional<std::vector<Cut>> earlier = cuts_of(inner);
  if (!earlier) return Outcome::no_match();
  for (const Cut& cut : *earlier) {
    const auto is_on_same_axis = [&](const Cut& other) { return other.axis == cut.axis; };
    if (std::any_of(cuts->begin(), cuts->end(), is_on_same_axis)) return Outcome::no_match();
  }
  cuts->insert(cuts->begin(), earlier->begin(), earlier->end());
  return replace_by(node, add_slice(patch, inner->input(0), *cuts), patch);
}

Outcome slice_of_concat(const Node& node, Patch& patch) {
  const std::optional<Stretch> stretch = stretch_of(&node);
  const Node* concat = stretch ? node.input(0)->producer() : nullptr;
  if (!stretch || axis_of<ops::Concat>(concat) != stretch->axis) return Outcome::no_match();
  Dim position = 0;
  for (Value* part : concat->inputs()) {
    if (part->shape() == nullptr) break;
    if (position == stretch->begin && same_shape(part, node.output())) return replace_by(node, part, patch);
    position = position + (*part->shape())[stretch->axis];
  }
  return Outcome::no_match();
}

Outcome slices_to_split(const Node& node, Patch& patch) {
  const std::optional<Stretch> own = stretch_of(&node);
  if (!own || node.input(0)->uses().size() > kMostSiblings) return Outcome::no_match();
  Value* whole = node.input(0);
  // The parts of a Concat go back to their sources, one by one.
  if (axis_of<ops::Concat>(whole->producer()) == own->axis) return Outcome::no_match();
  std::vector<Stretch> parts;
  for (const Use& use : whole->uses()) {
    const std::optional<Stretch> part = use.index == 0 ? stretch_of(use.node) : std::nullopt;
    if (part && part->axis == own->axis) parts.push_back(*part);
  }
  std::sort(parts.begin(), parts.end(), [](const Stretch& a, const Stretch& b) { return a.begin < b.begin; });
  std::vector<int64_t> sizes;
  int64_t covered = 0;
  for (const Stretch& part : parts) {
    if (part.begin != covered) return Outcome::no_match();
    sizes.push_back(part.end - part.begin);
    covered = part.end;
  }
  if (parts.size() < 2 || (*whole->shape())[own->axis] != covered) return Outcome::no_match();
  const Node* split =
      patch.add_node({ops::Split{own->axis}, {whole, patch.constant(Tensor::list(sizes))}, sizes.size()});
  for (size_t i = 0; i < parts.size(); ++i) {
    patch.replace(parts[i].slice->output(), split->output(i));
  }
  return Outcome::applied();
}

Outcome concat_of_split(const Node& node, Patch& patch) {
  const std::optional<int64_t> axis = axis_of<ops::Concat>(&node);
  const Node* split = axis ? node.input(0)->producer() : nullptr;
  if (!axis || axis_of<ops::Split>(split) != axis || split->outputs() != node.inputs()) return Outcome::no_match();
  return replace_by(node, split->input(0), patch);
}

/// Takes in the parts of inner Concats, and leaves out those that are empty.
Outcome flatten_concat(const Node& node, Patch& patch) {
  const std::optional<int64_t> axis = axis_of<ops::Concat>(&node);
  if (!axis) return Outcome::no_match();
  // Only the outermost acts, and takes all levels at once, or a long chain would be copied again for each link.
  const Node* reader = node.output()->sole_consumer();
  const auto is_inner = [&](const Value* value) {
    return value->uses().size() == 1 && axis_of<ops::Concat>(private_producer(value)) == axis;
  };
  if (is_inner(node.output()) && axis_of<ops::Concat>(reader) == axis) return Outcome::no_match();

  std::vector<Value*> parts;
  std::vector<Value*> pending(node.inputs().rbegin(), node.inputs().rend());
  while (!pending.empty()) {
    Value* part = pending.back();
    pending.pop_back();
    if (is_inner(part)) {
      pending.insert(pending.end(), part->producer()->inputs().rbegin(), part->producer()->inputs().rend());
    } else if (part->shape() == nullptr || (*part->shape())[*axis] != 0) {
      parts.push_back(part);
    }
  }
  if (parts.empty() || parts == node.inputs()) return Outcome::no_match();
  return replace_by(node, patch.add(node.op(), parts), patch);
}

}  // namespace

Rules slice_rules() {
  return {
      {"merge-slices", Exactness::kBitExact, merge_slices},
      {"slice-of-concat", Exactness::kBitExact, slice_of_concat},
      {"slices-to-split", Exactness::kBitExact, slices_to_split},
      {"concat-of-split", Exactness::kBitExact, concat_of_split},
      {"flatten-concat", Exactness::kBitExact, flatten_concat},
  };
}

}  // namespace edgewise::rules
