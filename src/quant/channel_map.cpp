#include "quant/channel_map.hpp"

#include <algorithm>
#include <numeric>

#include "ops/evaluation.hpp"
#include "ops/movement/concat.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/slice.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/pool.hpp"
#include "ops/nn/resize.hpp"
#include "quant/qdq.hpp"
#include "quant/weights.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/transposes.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

constexpr int64_t kMostChannels = int64_t{1} << 17;

using Channels = std::optional<Tensor>;

bool varies_along(const Tensor& channels, size_t axis) { return channels.extents()[axis] != 1; }

/// The channels stay on axes `first` to `end` of the input, whose product is that of some axes of the result.
Channels through_view(const Tensor& channels, const Shape& from, const Shape& to, size_t first, size_t end) {
  const std::span<const Dim> span = std::span(from).subspan(first, end - first);
  if (!is_static(span) || product(span).value() > kMostChannels) return std::nullopt;
  const Dim before = product(std::span(from).first(first));
  for (size_t begin = 0; begin < to.size(); ++begin) {
    if (product(std::span(to).first(begin)) != before) continue;
    for (size_t count = 1; begin + count <= to.size(); ++count) {
      const std::span<const Dim> target = std::span(to).subspan(begin, count);
      if (!is_static(target) || product(target) != product(span)) continue;
      Extents spread(from.size(), 1);
      Extents result(to.size(), 1);
      std::ranges::copy(extents_of(span), spread.begin() + static_cast<int64_t>(first));
      std::ranges::copy(extents_of(target), result.begin() + static_cast<int64_t>(begin));
      return broadcast_to(channels, spread).reshaped(result);
    }
  }
  return std::nullopt;
}

Channels through_view(const Tensor& channels, const Shape& from, const Shape& to) {
  if (channels.count() == 1) return channels.reshaped(Extents(to.size(), 1));
  size_t first = 0;
  size_t end = from.size();
  while (!varies_along(channels, first)) {
    ++first;
  }
  while (!varies_along(channels, end - 1)) {
    --end;
  }
  for (; end <= from.size(); ++end) {
    if (Channels result = through_view(channels, from, to, first, end)) return result;
  }
  return std::nullopt;
}

Channels through_concat(const Node& node, std::span<const Tensor> parts) {
  const size_t axis = normalize_axis(node.as<ops::Concat>()->axis, parts.front().rank());
  int64_t total = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    total += parts[i].count();
    if (total > kMostChannels) return std::nullopt;
    if (parts[i].count() != parts[i].extents()[axis] || (*node.input(i)->shape())[axis] != parts[i].count()) {
      return std::nullopt;
    }
  }
  return concatenated(parts, axis);
}

/// Whether the node does its work on other axes than those along which the channels vary.
bool leaves_channels_alone(const Node& node, const Tensor& channels) {
  if (node.output()->shape()->size() != channels.rank()) return false;
  const Tensor* pads = node.op().is<ops::Pad>() && node.input(3) == nullptr ? node.constant_input(1) : nullptr;
  const std::vector<int64_t> amounts = pads != nullptr ? pads->to_integers() : std::vector<int64_t>();
  const Tensor* scales = node.op().is<ops::Resize>() ? node.constant_input(2) : nullptr;
  const bool is_plain_resize = node.op().is<ops::Resize>() && node.as<ops::Resize>()->axes.empty() &&
                               node.as<ops::Resize>()->coordinates != ops::Resize::Coordinates::kTfCropAndResize;
  const auto leaves_alone = [&](size_t axis) {
    if ((*node.output()->shape())[axis] != channels.extents()[axis]) return false;
    if (pads != nullptr) return amounts[axis] == 0 && amounts[axis + channels.rank()] == 0;
    if (is_plain_resize) return scales == nullptr || scales->count() == 0 || scales->to_floats()[axis] == 1;
    return node.op().is<ops::Pool>() && axis == 1;
  };
  for (size_t axis = 0; axis < channels.rank(); ++axis) {
    if (varies_along(channels, axis) && !leaves_alone(axis)) return false;
  }
  return true;
}

/// A Split, a Slice or a Gather does to the channels' numbers what it does to the data, if it cuts only along them.
std::vector<Tensor> through_selection(const Node& node, const Tensor& channels) {
  const Shape& shape = *node.input(0)->shape();
  std::vector<int64_t> axes;
  if (const auto* split = node.as<ops::Split>()) axes = {split->axis};
  if (const auto* gather = node.as<ops::Gather>()) axes = {gather->axis};
  if (node.op().is<ops::Slice>() && node.constant_input(3) != nullptr) axes = node.constant_input(3)->to_integers();
  const auto is_whole = [&](int64_t axis) {
    const size_t index = normalize_axis(axis, shape.size());
    return shape[index] == channels.extents()[index];
  };
  const auto is_uniform = [&](int64_t axis) { return !varies_along(channels, normalize_axis(axis, shape.size())); };
  if (axes.empty()) return {};
  if (std::all_of(axes.begin(), axes.end(), is_uniform) && node.output()->shape()->size() == shape.size()) {
    return std::vector<Tensor>(node.outputs().size(), channels);
  }
  if (!std::all_of(axes.begin(), axes.end(), is_whole)) return {};
  // A Gather may repeat them.
  if (const Tensor* indices = node.op().is<ops::Gather>() ? node.constant_input(1) : nullptr) {
    const int64_t length = channels.extents()[normalize_axis(axes.front(), shape.size())];
    if (length == 0 || channels.count() / length * indices->count() > kMostChannels) return {};
  }
  std::vector<Datum> inputs = {channels};
  for (size_t i = 1; i < node.inputs().size(); ++i) {
    if (node.input(i) != nullptr && node.constant_input(i) == nullptr) return {};
    inputs.push_back(node.input(i) != nullptr ? Datum(*node.constant_input(i)) : Datum());
  }
  std::vector<Tensor> results;
  for (const Datum& result : evaluate(node.op(), inputs, node.outputs().size())) {
    results.push_back(result.tensor());
  }
  return results;
}

/// The channels of each output. None where they cannot be followed.
std::vector<Tensor> through(const Node& node, std::span<const Tensor> inputs) {
  const auto has_rank = [](const Value* value) { return value->shape() != nullptr; };
  if (!std::all_of(node.outputs().begin(), node.outputs().end(), has_rank)) return {};
  if (selects_part(node)) return through_selection(node, inputs[0]);
  Channels result;
  if (const std::optional<Permutation> permutation = permutation_of(&node)) {
    result = transposed(inputs[0], *permutation);
  } else if (rules::is_reshaping(&node)) {
    result = through_view(inputs[0], *node.input(0)->shape(), *node.output()->shape());
  } else if (node.op().is<ops::Concat>()) {
    result = through_concat(node, inputs);
  } else if (node.outputs().size() == 1 && inputs.size() == 1 && leaves_channels_alone(node, inputs[0])) {
    result = inputs[0];
  }
  return result ? std::vector<Tensor>{*result} : std::vector<Tensor>();
}

/// A guess at the axis that the layers further on take for channels. A wrong one only loses the group.
std::unordered_map<const Value*, size_t> guess_channel_axes(std::span<Node* const> nodes) {
  std::unordered_map<const Value*, size_t> axes;
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    if (output_channel_axis(node)) {
      if (const std::optional<size_t> axis = input_channel_axis(node)) axes[node.input(0)] = *axis;
      continue;
    }
    const auto is_guessed = [&](const Value* output) { return axes.contains(output); };
    const auto output = std::find_if(node.outputs().begin(), node.outputs().end(), is_guessed);
    if (output == node.outputs().end() || !is_transparent(node) || node.input(0)->shape() == nullptr) continue;
    const Shape& from = *node.input(0)->shape();
    const Shape& to = *(*output)->shape();
    size_t axis = axes.at(*output);
    if (const std::optional<Permutation> permutation = permutation_of(&node)) {
      axis = (*permutation)[axis];
    } else if (from.size() != to.size() && !from.empty()) {
      const bool stays_last = axis + 1 == to.size() && (to.size() > 2 || from.back() == to.back());
      axis = stays_last ? from.size() - 1 : std::min<size_t>(1, from.size() - 1);
    }
    for (const Value* input : data_inputs(node)) {
      if (input->shape() != nullptr && axis < input->shape()->size()) axes.try_emplace(input, axis);
    }
  }
  return axes;
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& items) {
  to.insert(to.end(), items.begin(), items.end());
}

}  // namespace

std::optional<size_t> input_channel_axis(const Node& layer) {
  const Shape* shape = layer.input(0)->shape();
  if (shape == nullptr || shape->empty()) return std::nullopt;
  if (const auto* gemm = layer.as<ops::Gemm>()) return gemm->trans_a ? 0 : 1;
  return layer.op().is<ops::Conv>() ? 1 : shape->size() - 1;
}

WeightRuns::WeightRuns(const Node& layer) {
  const Extents& extents = layer.constant_input(1)->extents();
  const bool has_rows_of_outputs = output_channel_axis(layer) == 0;
  const auto* conv = layer.as<ops::Conv>();
  length = has_rows_of_outputs ? count_elements(std::span(extents).subspan(2)) : extents.back();
  per_row = has_rows_of_outputs ? extents[1] : extents[extents.size() - 2];
  rows_per_group = count_elements(extents) / length / per_row / (conv != nullptr ? conv->group : 1);
}

ChannelMap::ChannelMap(const Graph& graph, const Placement& placement, LayerFilter accepts) {
  const std::vector<Node*> nodes = graph.sorted_nodes();
  const std::unordered_map<const Value*, size_t> axes = guess_channel_axes(nodes);
  const auto add_sources = [&](const std::vector<Value*>& values) {
    for (Value* value : values) {
      if (placement.contains(value->name())) add_source(value, axes.contains(value) ? axes.at(value) : kAnyNumber);
    }
  };
  add_sources(graph.inputs());
  for (Node* node : nodes) {
    if (moves_codes(*node, placement)) {
      add_mover(*node);
      continue;
    }
    if (has_float_weights(*node) && accepts(*node) && first_group_.contains(node->input(0))) add_reader(*node);
    add_sources(node->outputs());
  }
  collect_groups();
}

size_t ChannelMap::group_of(const Value* value) {
  size_t group = first_group_.at(value);
  while (merged_into_[group] != group) {
    group = merged_into_[group] = merged_into_[merged_into_[group]];
  }
  return group;
}

void ChannelMap::add_source(Value* value, size_t axis) {
  first_group_[value] = groups_.size();
  merged_into_.push_back(groups_.size());
  Group& group = groups_.emplace_back();
  const Dim size = axis != kAnyNumber ? (*value->shape())[axis] : Dim(0);
  is_lost_.push_back(!size.is_static() || size.value() < 1 || size.value() > kMostChannels);
  if (is_lost_.back()) return;

  std::vector<int64_t> numbers(size.value());
  std::iota(numbers.begin(), numbers.end(), channel_count_);
  Extents extents(value->shape()->size(), 1);
  extents[axis] = size.value();
  channels_.emplace(value, Tensor::of(extents, numbers));
  group.sources.push_back({value, axis, channel_count_, size.value()});
  channel_count_ += size.value();
}

void ChannelMap::add_mover(const Node& node) {
  const size_t group = group_of(node.input(0));
  std::vector<Tensor> inputs;
  for (const Value* input : data_inputs(node)) {
    merged_into_[group_of(input)] = group;
    if (channels_.contains(input)) inputs.push_back(channels_.at(input));
  }
  const bool are_known = inputs.size() == data_inputs(node).size();
  const std::vector<Tensor> results = are_known ? through(node, inputs) : std::vector<Tensor>();
  if (results.empty()) is_lost_[group] = true;
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    first_group_[node.output(i)] = group;
    groups_[group].moved.push_back(node.output(i));
    if (!results.empty()) channels_.emplace(node.output(i), results[i]);
  }
}

void ChannelMap::add_reader(Node& layer) {
  const size_t group = group_of(layer.input(0));
  const auto found = channels_.find(layer.input(0));
  const std::optional<size_t> axis = input_channel_axis(layer);
  if (found == channels_.end() || !axis || found->second.count() != found->second.extents()[*axis] ||
      (*layer.input(0)->shape())[*axis] != found->second.count()) {
    is_lost_[group] = true;
    return;
  }
  groups_[group].readers.push_back({&layer, found->second.to_integers()});
}

void ChannelMap::collect_groups() {
  std::vector<Group> whole(groups_.size());
  for (size_t part = 0; part < groups_.size(); ++part) {
    size_t root = part;
    while (merged_into_[root] != root) {
      root = merged_into_[root];
    }
    if (is_lost_[part]) is_lost_[root] = true;
    append(whole[root].sources, groups_[part].sources);
    append(whole[root].moved, groups_[part].moved);
    append(whole[root].readers, groups_[part].readers);
  }
  groups_.clear();
  for (size_t root = 0; root < whole.size(); ++root) {
    if (!is_lost_[root] && !whole[root].readers.empty()) groups_.push_back(std::move(whole[root]));
  }
}

}  // namespace edgewise
