#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "ops/elementwise/where.hpp"
#include "ops/layers/layer.hpp"
#include "ops/movement/concat.hpp"
#include "ops/movement/depth_to_space.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/slice.hpp"
#include "quant/qdq.hpp"
#include "rewrite/match.hpp"
#include "rewrite/transposes.hpp"
#include "targets/dataflow/lowering/nodes.hpp"
#include "targets/dataflow/lowering/views.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

/// `part` is a view of a dense tensor with the signal's extents, in which each axis keeps to itself.
Signal sliced(const Signal& signal, const StridedView& part) {
  const Extents dense = strides_of(signal.extents());
  StridedView view = signal.operand.view;
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    view.offset += part.offset / dense[axis] % signal.extents()[axis] * view.strides[axis];
    view.strides[axis] *= part.extents[axis] > 1 ? part.strides[axis] / dense[axis] : 1;
  }
  view.extents = part.extents;
  return signal.seen_as(view);
}

void lower_split(const Node& node, const ops::Split& split, RegionBuilder& builder) {
  const Signal x = builder.read(node.input(0));
  const size_t axis = normalize_axis(split.axis, x.extents().size());
  StridedView view = x.operand.view;
  for (Value* part : node.outputs()) {
    view.extents = static_extents(part);
    builder.define(part, x.seen_as(view));
    view.offset += view.extents[axis] * view.strides[axis];
  }
}

/// Where(IsNaN(x), c, x), as PyTorch writes after a Softmax. No integer is NaN, so that is x.
bool replaces_nan(const Node* node) {
  const bool is_where = node != nullptr && node->op().is<ops::Where>() && node->constant_input(1) != nullptr;
  const Node* test = is_where ? node->input(0)->producer() : nullptr;
  return is_kind(test, ops::Unary::Kind::kIsNaN) && test->output()->uses().size() == 1 &&
         test->input(0) == node->input(2) && same_shape(node->input(2), node->output());
}

/// The result of a node with one output, if that is its input in another order.
std::optional<Signal> view_of(const Node& node, RegionBuilder& builder) {
  const Extents result = static_extents(node.output());
  if (replaces_nan(&node)) return builder.read(node.input(2));
  if (is_kind(&node, ops::Unary::Kind::kIsNaN) && replaces_nan(node.output()->sole_consumer())) {
    return builder.read(node.input(0));
  }
  if (as_coded(node.output())) return builder.read(node.output());
  if (node.op().traits().is_view) return builder.reshaped(builder.read(node.input(0)), result, node);
  if (const std::optional<Permutation> permutation = permutation_of(&node)) {
    const Signal x = builder.read(node.input(0));
    return x.seen_as(permuted(x.operand.view, *permutation));
  }
  if (node.op().is<ops::Expand>()) {
    const Signal x = builder.read(node.input(0));
    return x.seen_as(broadcast_view(x.operand.view, result));
  }
  if (!node.op().is<ops::Slice>()) return std::nullopt;
  const Signal x = builder.read(node.input(0));
  return sliced(x, ops::slice_view(x.extents(), *steering_input(node, 1), *steering_input(node, 2),
                                   steering_input(node, 3), steering_input(node, 4)));
}

void lower_concat(const Node& node, const ops::Concat& concat, RegionBuilder& builder) {
  std::vector<Signal> parts;
  for (Value* input : node.inputs()) {
    parts.push_back(builder.read(input));
  }
  const auto [finest, coarsest] = std::ranges::minmax(parts, {}, &Signal::step);
  constexpr int kGainBits = 24;
  const double unit = finest.step == coarsest.step ? finest.step : std::ldexp(coarsest.step, -kGainBits);
  Draft draft = passing_draft(Kind::kConcat, node, parts.front(), "concat");
  Instruction& layer = draft.instruction;
  layer.extents = static_extents(node.output());
  layer.axis = static_cast<int64_t>(normalize_axis(concat.axis, layer.extents.size()));
  layer.operands.clear();
  draft.formula = {.core_bounds = {0}, .scales = {unit}};
  for (const Signal& part : parts) {
    layer.operands.push_back(part.operand);
    layer.gains.push_back(std::llround(part.step / unit));
    draft.formula.core_bounds[0] =
        std::max(draft.formula.core_bounds[0], static_cast<double>(layer.gains.back() * part.magnitude));
    draft.reads_loose = draft.reads_loose || part.is_loose;
  }
  builder.compute(node, std::move(draft));
}

void select(Draft& draft, size_t axis, const std::vector<int64_t>& positions) {
  draft.instruction.taps.resize(draft.instruction.extents.size());
  draft.instruction.taps[axis] = {1, positions, std::vector<int64_t>(positions.size(), 1)};
  draft.instruction.extents[axis] = std::ssize(positions);
}

void lower_gather(const Node& node, const ops::Gather& gather, RegionBuilder& builder) {
  std::vector<int64_t> positions = steering_input(node, 1)->to_integers();
  const Signal x = builder.read(node.input(0));
  const size_t axis = normalize_axis(gather.axis, x.extents().size());
  for (int64_t& position : positions) {
    if (position < 0) position += x.extents()[axis];
    if (position < 0 || position >= x.extents()[axis]) fail("an index is out of range");
  }
  Draft draft = passing_draft(Kind::kTapSum, node, x, "gather");
  select(draft, axis, positions);
  builder.compute(node, std::move(draft));
}

void lower_pad(const Node& node, const ops::Pad& pad, RegionBuilder& builder) {
  const Tensor* given = steering_input(node, 2);
  const double fill = given != nullptr && pad.mode == ops::Pad::Mode::kConstant ? given->to_doubles().front() : 0;
  if (fill != 0 && !ops::is_8_bit(node.output()->dtype())) fail("the fabric pads only with zero");
  const Signal x = builder.read(node.input(0), static_cast<int64_t>(fill));
  Draft draft = passing_draft(Kind::kTapSum, node, x, "pad");
  const std::vector<std::vector<int64_t>> sources =
      pad.sources(x.extents(), *steering_input(node, 1), steering_input(node, 3));
  draft.instruction.taps.resize(sources.size());
  for (size_t axis = 0; axis < sources.size(); ++axis) {
    if (!sources[axis].empty()) select(draft, axis, sources[axis]);
  }
  builder.compute(node, std::move(draft));
}

/// `blocks` is a view of the dense input.
void lower_blocks(const Node& node, StridedView blocks, RegionBuilder& builder) {
  Signal x = builder.read(node.input(0));
  x = builder.reshaped(x, {count_elements(x.extents())}, node);
  for (int64_t& stride : blocks.strides) {
    stride *= x.operand.view.strides.front();
  }
  blocks.offset = x.operand.view.offset;
  builder.define(node.output(), builder.reshaped(x.seen_as(blocks), static_extents(node.output()), node));
}

}  // namespace

const Tensor* steering_input(const Node& node, size_t index) {
  if (node.input(index) == nullptr) return nullptr;
  const std::optional<Tensor>& content = node.input(index)->fact().constant;
  if (!content) fail("the fabric cannot be steered by what is computed");
  return &*content;
}

Draft passing_draft(Kind kind, const Node& node, const Signal& operand, std::string_view operation) {
  Draft draft = Draft::of(kind, operand, operation);
  if (ops::is_8_bit(node.output()->dtype())) draft.grid = {node.output()->dtype(), 1, operand.operand.zero_point};
  return draft;
}

bool lower_view(const Node& node, RegionBuilder& builder) {
  if (const auto* split = node.as<ops::Split>()) {
    lower_split(node, *split, builder);
    return true;
  }
  const std::optional<Signal> view = node.outputs().size() == 1 ? view_of(node, builder) : std::nullopt;
  if (view) builder.define(node.output(), *view);
  return view.has_value();
}

bool lower_copy(const Node& node, RegionBuilder& builder) {
  if (const auto* concat = node.as<ops::Concat>()) {
    lower_concat(node, *concat, builder);
  } else if (const auto* gather = node.as<ops::Gather>()) {
    lower_gather(node, *gather, builder);
  } else if (const auto* pad = node.as<ops::Pad>()) {
    lower_pad(node, *pad, builder);
  } else if (const auto* spread = node.as<ops::DepthToSpace>()) {
    lower_blocks(node, spread->view(static_extents(node.input(0))), builder);
  } else if (const auto* gathering = node.as<ops::SpaceToDepth>()) {
    lower_blocks(node, gathering->view(static_extents(node.input(0))), builder);
  } else {
    return false;
  }
  return true;
}

}  // namespace edgewise::dataflow
