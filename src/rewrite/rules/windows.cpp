// Padding moves into the window that follows it, and a window over the whole map becomes a global pool.

#include <algorithm>

#include "base/arithmetic.hpp"
#include "ops/elementwise/clip.hpp"
#include "ops/movement/pad.hpp"
#include "ops/nn/conv.hpp"
#include "ops/nn/pool.hpp"
#include "ops/reduction/reduce.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise::rules {
namespace {

using AutoPad = ops::Window::AutoPad;

/// The batch and the channels.
constexpr size_t kLeadingAxes = 2;

/// How many nodes are searched for one that makes its result non-negative.
constexpr int kMostSearched = 8;

bool is_all_equal(std::span<const int64_t> numbers, int64_t expected) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) { return number == expected; });
}

bool has_explicit_pads(const ops::Window& window) {
  return window.auto_pad == AutoPad::kNotSet || window.auto_pad == AutoPad::kValid;
}

/// Zeros around a value, on its way to a window.
struct ZeroPadding {
  Value* source = nullptr;
  Extents before;  // for each axis of the window's input
  Extents after;
  std::optional<Permutation> permutation;  // of a Transpose between the Pad and the window
};

std::optional<ZeroPadding> as_zero_padding(const Node* pad) {
  if (pad == nullptr || pad->as<ops::Pad>()->mode != ops::Pad::Mode::kConstant) return std::nullopt;
  const Tensor* pads = known_content(pad->input(1));
  const Tensor* value = known_content(pad->input(2));
  const Tensor* axes = known_content(pad->input(3));
  if (pads == nullptr || pad->input(0)->shape() == nullptr) return std::nullopt;
  if (pad->input(2) != nullptr && (value == nullptr || !is_all(*value, 0))) return std::nullopt;
  if (pad->input(3) != nullptr && axes == nullptr) return std::nullopt;

  const size_t rank = pad->input(0)->shape()->size();
  const std::vector<int64_t> amounts = pads->to_integers();
  const std::vector<int64_t> listed = axes != nullptr ? axes->to_integers() : std::vector<int64_t>();
  const size_t count = amounts.size() / 2;
  ZeroPadding padding{pad->input(0), Extents(rank, 0), Extents(rank, 0), std::nullopt};
  for (size_t i = 0; i < count; ++i) {
    const size_t axis = axes != nullptr ? normalize_axis(listed.at(i), rank) : i;
    padding.before.at(axis) = amounts[i];
    padding.after.at(axis) = amounts[count + i];
  }
  return padding;
}

/// Models from TensorFlow pad channels-last, and transpose afterwards.
std::optional<ZeroPadding> zero_padding_of(const Value* input) {
  const std::optional<Permutation> permutation = permutation_of(private_producer(input));
  if (permutation) input = input->producer()->input(0);
  std::optional<ZeroPadding> padding = as_zero_padding(produced_by<ops::Pad>(input));
  if (padding && permutation) {
    padding->before = permute(padding->before, *permutation);
    padding->after = permute(padding->after, *permutation);
    padding->permutation = permutation;
  }
  return padding;
}

/// Adds the padding to the window's own, or says why it cannot.
std::optional<std::string> absorb(const ZeroPadding& padding, ops::Window& window) {
  if (!has_explicit_pads(window)) return "the window pads automatically";
  const size_t rank = padding.before.size();
  if (window.auto_pad == AutoPad::kValid) window.pads.clear();
  window.auto_pad = AutoPad::kNotSet;
  window.pads.resize(2 * (rank - kLeadingAxes), 0);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (padding.before[axis] == 0 && padding.after[axis] == 0) continue;
    if (axis < kLeadingAxes) return "the Pad changes the batch or the channels";
    if (padding.before[axis] < 0 || padding.after[axis] < 0) return "the Pad crops";
    int64_t& before = window.pads[axis - kLeadingAxes];
    int64_t& after = window.pads[axis - kLeadingAxes + window.pads.size() / 2];
    before = checked_add(before, padding.before[axis]);
    after = checked_add(after, padding.after[axis]);
    if (std::max(before, after) > INT32_MAX) return "a window cannot pad that much";
  }
  return std::nullopt;
}

Outcome replace_unpadded(const Node& node, const Op& op, const ZeroPadding& padding, Patch& patch) {
  std::vector<Value*> inputs = node.inputs();
  inputs[0] = padding.permutation ? transposed(patch, padding.source, *padding.permutation) : padding.source;
  return replace_by(node, patch.add(op, inputs), patch);
}

Outcome pad_into_conv(const Node& node, Patch& patch) {
  if (!node.op().is<ops::Conv>() || node.output()->shape() == nullptr) return Outcome::no_match();
  const std::optional<ZeroPadding> padding = zero_padding_of(node.input(0));
  if (!padding) return Outcome::no_match();
  ops::Conv conv = *node.as<ops::Conv>();
  if (const std::optional<std::string> obstacle = absorb(*padding, conv.window)) return Outcome::declined(*obstacle);
  return replace_unpadded(node, conv, *padding, patch);
}

bool gives_no_negatives(const Node& node) {
  if (node.op().is<ops::Clip>()) {
    const bool has_low_ceiling = node.input(2) != nullptr && !(scalar_of(node.input(2)).value_or(-1) >= 0);
    return scalar_of(node.input(1)).value_or(-1) >= 0 && !has_low_ceiling;
  }
  return is_kind(&node, UnaryKind::kRelu) || is_kind(&node, UnaryKind::kSigmoid) ||
         is_kind(&node, UnaryKind::kHardSigmoid) || is_kind(&node, UnaryKind::kExp);
}

bool is_never_negative(const Value* value) {
  if (is_integer(value->dtype()) && !is_signed(value->dtype())) return true;
  for (int step = 0; step < kMostSearched && value->producer() != nullptr; ++step) {
    const Node& node = *value->producer();
    if (gives_no_negatives(node)) return true;
    if (!is_reshaping(&node) && !permutation_of(&node)) return false;
    value = node.input(0);
  }
  return false;
}

/// The pool of a node that has no indices and ONNX's layout.
const ops::Pool* plain_pool(const Node& node) {
  const auto* pool = node.as<ops::Pool>();
  const bool is_plain = pool != nullptr && !pool->channels_last && node.outputs().size() == 1;
  return is_plain && node.input(0)->shape() != nullptr ? pool : nullptr;
}

/// Otherwise some window may see nothing but padding, which pools do not define.
bool every_window_meets_data(const ops::Window& window) {
  for (size_t i = 0; i < window.pads.size(); ++i) {
    if (window.pads[i] >= window.kernel_shape[i % window.kernel_shape.size()]) return false;
  }
  return is_all_equal(window.dilations, 1);
}

Outcome pad_into_pool(const Node& node, Patch& patch) {
  if (plain_pool(node) == nullptr) return Outcome::no_match();
  const std::optional<ZeroPadding> padding = zero_padding_of(node.input(0));
  if (!padding) return Outcome::no_match();
  ops::Pool pool = *node.as<ops::Pool>();
  if (pool.window.ceil_mode) return Outcome::declined("with ceil_mode, no window may start in the pool's own padding");
  if (pool.kind == ops::PoolKind::kAverage) {
    if (!pool.count_include_pad && !is_all_equal(pool.window.pads, 0)) {
      return Outcome::declined("the average counts the Pad's zeros, but not its own padding");
    }
    pool.count_include_pad = true;
  } else if (!is_never_negative(padding->source)) {
    return Outcome::declined("the input may be negative, and then the Pad's zeros are the maximum");
  }
  if (const std::optional<std::string> obstacle = absorb(*padding, pool.window)) return Outcome::declined(*obstacle);
  const std::vector<int64_t>& pads = pool.window.pads;
  if (pool.kind == ops::PoolKind::kAverage && !pads.empty() && !is_all_equal(pads, pads.front())) {
    return Outcome::declined("from opset 19 on, ONNX Runtime divides wrongly where an average's pads are unequal");
  }
  if (!every_window_meets_data(pool.window)) return Outcome::declined("a window could see nothing but padding");
  return replace_unpadded(node, pool, *padding, patch);
}

Outcome pool_to_global(const Node& node, Patch& patch) {
  const ops::Pool* pool = plain_pool(node);
  if (pool == nullptr || !is_float(node.output()->dtype())) return Outcome::no_match();
  const ops::Window& window = pool->window;
  const Shape map(node.input(0)->shape()->begin() + kLeadingAxes, node.input(0)->shape()->end());
  const bool is_dense = has_explicit_pads(window) && is_all_equal(window.pads, 0) && is_all_equal(window.dilations, 1);
  if (!is_dense || map != shape_of(window.kernel_shape)) return Outcome::no_match();
  return replace_by(node, patch.add(ops::GlobalPool{pool->kind}, {node.input(0)}), patch);
}

Outcome mean_to_global_pool(const Node& node, Patch& patch) {
  const auto* reduce = node.as<ops::Reduce>();
  if (reduce == nullptr || reduce->kind != ops::Reduce::Kind::kMean || !reduce->keepdims) return Outcome::no_match();
  const Shape* shape = node.input(0)->shape();
  const Tensor* axes = known_content(node.input(1));
  // The last of three axes is more often a token's features than a map.
  if (shape == nullptr || shape->size() < 4 || axes == nullptr || !is_float(node.output()->dtype())) {
    return Outcome::no_match();
  }
  std::vector<bool> spatial(shape->size(), true);
  std::fill_n(spatial.begin(), kLeadingAxes, false);
  if (reduce->reduced_axes(shape->size(), axes) != spatial) return Outcome::no_match();
  return replace_by(node, patch.add(ops::GlobalPool{ops::PoolKind::kAverage}, {node.input(0)}), patch);
}

}  // namespace

Rules window_rules() {
  return {
      {"pad-into-conv", Exactness::kBitExact, pad_into_conv},
      {"pad-into-pool", Exactness::kBitExact, pad_into_pool},
      {"pool-to-global", Exactness::kReassociating, pool_to_global},
      {"mean-to-global-pool", Exactness::kReassociating, mean_to_global_pool},
  };
}

}  // namespace edgewise::rules
