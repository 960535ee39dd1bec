#include "targets/common/channel_selection.hpp"

#include <algorithm>
#include <deque>

#include "ops/movement/gather.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise {
namespace {

constexpr size_t kChannelAxis = 1;

/// Says of a moved tensor which part of its source each axis runs through.
class AxisTrace {
 public:
  /// The channels are static.
  explicit AxisTrace(const Shape& source) : source_(source), axes_(source.size()) {
    for (size_t axis = 0; axis < source.size(); ++axis) {
      if (source[axis] != 1) axes_[axis].push_back({axis, source[axis], 1});
    }
  }

  /// Returns false where the trace is lost.
  bool follow(const Node& node) {
    if (const std::optional<Permutation> permutation = permutation_of(&node)) {
      const std::vector<Axis> before = axes_;
      std::ranges::transform(*permutation, axes_.begin(), [&](int64_t axis) { return before[axis]; });
      return true;
    }
    if (const auto* gather = node.as<ops::Gather>()) {
      return pick(normalize_axis(gather->axis, axes_.size()), node.constant_input(1)->to_integers().front());
    }
    return regroup(*node.output()->shape());
  }

  /// The source's channel for each of the tensor's, if nothing else has moved.
  std::optional<std::vector<int64_t>> channels() const {
    if (axes_.size() != source_.size()) return std::nullopt;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      if (std::ranges::any_of(axes_[axis], [&](const Part& part) { return part.axis != axis; })) return std::nullopt;
    }
    return channels_along(axes_[kChannelAxis], first_channel_);
  }

 private:
  /// A whole axis of the source, or every `step`th channel.
  struct Part {
    size_t axis;
    Dim size;
    int64_t step;
  };

  using Axis = std::vector<Part>;

  static std::vector<int64_t> channels_along(const Axis& axis, int64_t first) {
    std::vector<int64_t> channels = {first};
    for (const Part& part : axis) {
      std::vector<int64_t> finer;
      for (const int64_t channel : channels) {
        for (int64_t i = 0; i < part.size.value(); ++i) {
          finer.push_back(channel + i * part.step);
        }
      }
      channels = std::move(finer);
    }
    return channels;
  }

  bool pick(size_t axis, int64_t index) {
    if (std::ranges::any_of(axes_[axis], [](const Part& part) { return part.axis != kChannelAxis; })) return false;
    const std::vector<int64_t> channels = channels_along(axes_[axis], first_channel_);
    if (index < 0) index += std::ssize(channels);
    if (index < 0 || index >= std::ssize(channels)) return false;
    first_channel_ = channels[index];
    axes_.erase(axes_.begin() + static_cast<ptrdiff_t>(axis));
    return true;
  }

  /// Splits the next part in two if its outer half makes `so_far` just `wanted`.
  static void split_to_fit(std::deque<Part>& parts, const Dim& so_far, const Dim& wanted) {
    const Part next = parts.front();
    for (int64_t outer = 2; next.axis == kChannelAxis && 2 * outer <= next.size.value(); ++outer) {
      if (next.size.value() % outer != 0 || so_far * outer != wanted) continue;
      const int64_t inner = next.size.value() / outer;
      parts.front().size = inner;
      return parts.push_front({kChannelAxis, outer, next.step * inner});
    }
  }

  bool regroup(const Shape& shape) {
    std::deque<Part> parts;
    for (const Axis& axis : axes_) {
      parts.insert(parts.end(), axis.begin(), axis.end());
    }
    axes_.assign(shape.size(), {});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (Dim size = 1; size != shape[axis]; parts.pop_front()) {
        if (parts.empty()) return false;
        split_to_fit(parts, size, shape[axis]);
        size = size * parts.front().size;
        axes_[axis].push_back(parts.front());
      }
    }
    return parts.empty();
  }

  Shape source_;
  std::vector<Axis> axes_;
  int64_t first_channel_ = 0;
};

bool is_traceable(const Node* node) {
  if (node == nullptr || node->outputs().size() != 1 || node->output()->shape() == nullptr) return false;
  const Tensor* index = node->op().is<ops::Gather>() ? node->constant_input(1) : nullptr;
  const bool moves = rules::is_reshaping(node) || permutation_of(node) || (index != nullptr && index->rank() == 0);
  return moves && node->input(0)->shape() != nullptr;
}

std::optional<std::vector<int64_t>> channels_through(const Shape& source, const std::deque<const Node*>& chain) {
  constexpr int64_t kMostChannels = 1 << 16;
  if (source.size() < 3 || !source[kChannelAxis].is_static()) return std::nullopt;
  if (source[kChannelAxis].value() < 2 || source[kChannelAxis].value() > kMostChannels) return std::nullopt;
  AxisTrace trace(source);
  const bool is_traced = std::ranges::all_of(chain, [&](const Node* node) { return trace.follow(*node); });
  return is_traced ? trace.channels() : std::nullopt;
}

Outcome select_channels(const Node& node, Patch& patch) {
  constexpr size_t kLongestChain = 6;
  std::deque<const Node*> chain;
  bool transposes = false;
  for (const Node* next = &node; chain.size() < kLongestChain && is_traceable(next);
       next = next->input(0)->producer()) {
    chain.push_front(next);
    transposes = transposes || permutation_of(next);
    if (!transposes || chain.size() < 3) continue;
    if (const std::optional<std::vector<int64_t>> channels = channels_through(*next->input(0)->shape(), chain)) {
      Value* indices = patch.constant(Tensor::list(*channels));
      return rules::replace_by(node, patch.add(ops::Gather{kChannelAxis}, {next->input(0), indices}), patch);
    }
  }
  return Outcome::no_match();
}

}  // namespace

Rule channel_selection_rule() { return {"select-channels", Exactness::kBitExact, select_channels}; }

}  // namespace edgewise
