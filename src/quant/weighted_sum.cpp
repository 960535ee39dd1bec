#include "quant/weighted_sum.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ops/nn/conv.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/nn/pool.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/activations.hpp"
#include "quant/constant_map.hpp"
#include "quant/qdq.hpp"
#include "rewrite/rules/operands.hpp"

namespace edgewise {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Keeps the search linear where a value is added to itself again and again.
constexpr int kMostNodes = 64;

/// With more, int32 would hold the sum only if the weight had few levels.
constexpr int64_t kMostAveragedTaps = 1 << 16;

size_t channel_axis_of(const Node& layer) {
  return layer.op().is<ops::Conv>() ? 1 : layer.output()->shape()->size() - 1;
}

WeightedSum empty_sum(const Value& value, size_t axis) {
  const auto channels = static_cast<size_t>((*value.shape())[axis].value());
  return {axis,
          {},
          std::vector<double>(channels, 0),
          std::vector<double>(channels, -kInfinity),
          std::vector<double>(channels, kInfinity)};
}

class SumFinder {
 public:
  SumFinder(Value& root, size_t axis, FunctionRef<bool(const Value&)> is_coded)
      : root_(root), is_coded_(is_coded), sum_(empty_sum(root, axis)) {}

  std::optional<WeightedSum> find() {
    const auto is_finite = [](double number) { return std::isfinite(number); };
    if (!add({&root_, nullptr, std::nullopt, std::vector<double>(channels(), 1)}, true)) return std::nullopt;
    const auto has_finite_factors = [&](const SumTerm& term) { return std::ranges::all_of(term.factors, is_finite); };
    if (!std::ranges::all_of(sum_.offsets, is_finite) || !std::ranges::all_of(sum_.terms, has_finite_factors)) {
      return std::nullopt;
    }
    return std::move(sum_);
  }

 private:
  size_t channels() const { return sum_.offsets.size(); }

  /// Nothing for a constant that varies along another axis.
  std::optional<std::vector<double>> by_channel(const Tensor& constant, size_t axes_after_channels) const {
    if (constant.count() == 1) return std::vector<double>(channels(), constant.to_doubles().front());
    const bool fits =
        std::cmp_equal(constant.count(), channels()) && varies_only_along(constant, axes_after_channels + 1);
    return fits ? std::optional(constant.to_doubles()) : std::nullopt;
  }

  /// `is_whole` while the term is all of the sum, so that a clamp of the one is a clamp of the other.
  bool add(SumTerm term, bool is_whole) {
    const Value& value = *term.input;
    if (is_coded_(value)) {
      sum_.terms.push_back(std::move(term));
      return true;
    }
    const Node* node = value.producer();
    const auto quantizes = [](const Use& use) { return use.node != nullptr && use.node->op().is<ops::Quantize>(); };
    // Before it has its QuantizeLinear, the root is read by all that will read its codes.
    const bool is_unpaired = &value == &root_ && !value.is_output() && std::ranges::none_of(value.uses(), quantizes);
    const bool is_private = is_unpaired || value.sole_consumer() != nullptr;
    if (node == nullptr || !is_private || !gives_float32(*node) || ++nodes_ > kMostNodes) {
      return false;
    }
    if (output_channel_axis(*node)) return add_layer(std::move(term), *node);
    if (const std::optional<ConstantMap> map = constant_map_of(*node)) return add_map(std::move(term), *map, is_whole);
    term.input = node->input(0);
    if (const std::optional<Activation> activation = activation_of(*node)) {
      return is_whole && add_clamp(*activation, term.factors) && add(std::move(term), true);
    }
    if (is_kind(node, rules::BinaryKind::kAdd) || is_kind(node, rules::BinaryKind::kSub)) {
      SumTerm second = term;
      second.input = node->input(1);
      if (is_kind(node, rules::BinaryKind::kSub)) multiply(second.factors, -1);
      return same_shape(term.input, second.input) && add(std::move(term), false) && add(std::move(second), false);
    }
    if (term.pool || sum_.axis != 1) return false;
    term.pool = averaged_window(*node);
    if (!term.pool || reads_padding(*term.pool)) return false;
    multiply(term.factors, 1 / taps_of(term));
    return add(std::move(term), false);
  }

  static void multiply(std::vector<double>& numbers, double factor) {
    for (double& number : numbers) {
      number *= factor;
    }
  }

  static double taps_of(const SumTerm& term) {
    return term.pool ? static_cast<double>(count_elements(term.pool->kernel_shape)) : 1;
  }

  void add_offsets(const SumTerm& term, const std::vector<double>& addends, double factor) {
    for (size_t channel = 0; channel < channels(); ++channel) {
      sum_.offsets[channel] += term.factors[channel] * taps_of(term) * factor * addends[channel];
    }
  }

  bool add_map(SumTerm term, const ConstantMap& map, bool is_whole) {
    const size_t axes_after_channels = root_.shape()->size() - 1 - sum_.axis;
    const std::optional<std::vector<double>> scales = by_channel(map.scale, axes_after_channels);
    const std::optional<std::vector<double>> shifts = by_channel(map.shift, axes_after_channels);
    if (!scales || !shifts) return false;
    add_offsets(term, *shifts, 1);
    for (size_t channel = 0; channel < channels(); ++channel) {
      term.factors[channel] *= (*scales)[channel];
    }
    term.input = map.x;
    return add(std::move(term), is_whole);
  }

  bool add_clamp(const Activation& clamp, const std::vector<double>& factors) {
    if (clamp.kind != Activation::Kind::kClamp || !(clamp.alpha <= clamp.beta)) return false;
    for (size_t channel = 0; channel < channels(); ++channel) {
      const auto moved = [&](double bound) {
        const double product = factors[channel] != 0 ? factors[channel] * bound : 0;
        return std::clamp(product + sum_.offsets[channel], sum_.lows[channel], sum_.highs[channel]);
      };
      const double first = moved(clamp.alpha);
      const double second = moved(clamp.beta);
      sum_.lows[channel] = std::min(first, second);
      sum_.highs[channel] = std::max(first, second);
    }
    return true;
  }

  bool add_layer(SumTerm term, const Node& layer) {
    if (channel_axis_of(layer) != sum_.axis || !is_coded_(*layer.input(0))) return false;
    if (term.pool && !is_channel_scale(layer)) return false;
    const ops::Gemm gemm = layer.op().is<ops::Gemm>() ? *layer.as<ops::Gemm>() : ops::Gemm{};
    if (layer.input(2) != nullptr) {
      const std::optional<Tensor> bias = constant_content(layer.input(2));
      const std::optional<std::vector<double>> addends = bias ? by_channel(*bias, 0) : std::nullopt;
      if (!addends) return false;
      add_offsets(term, *addends, gemm.beta);
    }
    multiply(term.factors, gemm.alpha);
    sum_.terms.push_back({layer.input(0), &layer, term.pool, term.factors});
    return true;
  }

  Value& root_;
  FunctionRef<bool(const Value&)> is_coded_;
  WeightedSum sum_;
  int nodes_ = 0;
};

}  // namespace

std::optional<WeightedSum> sum_behind(Value& value, FunctionRef<bool(const Value&)> is_coded) {
  if (!value.type().is_static() || value.shape()->size() < 2 || product(*value.shape()) == 0) return std::nullopt;
  const auto sum_along = [&](size_t axis) -> std::optional<WeightedSum> {
    if ((*value.shape())[axis].value() > kMostUnbackedElements) return std::nullopt;
    return SumFinder(value, axis, is_coded).find();
  };
  const size_t last = value.shape()->size() - 1;
  std::optional<WeightedSum> sum = sum_along(1);
  return sum || last == 1 ? sum : sum_along(last);
}

WeightedSum products_of(const Node& layer) {
  WeightedSum sum = empty_sum(*layer.output(), channel_axis_of(layer));
  const double factor = layer.op().is<ops::Gemm>() ? layer.as<ops::Gemm>()->alpha : 1;
  sum.terms.push_back({layer.input(0), &layer, std::nullopt, std::vector<double>(sum.offsets.size(), factor)});
  return sum;
}

bool is_channel_scale(const Node& node) {
  return node.op().is<ops::Conv>() && products_per_sum(node) == 1 && same_shape(node.input(0), node.output()) &&
         !reads_padding(node.as<ops::Conv>()->window);
}

std::optional<ops::Window> averaged_window(const Node& node) {
  const auto* pool = node.as<ops::Pool>();
  const auto* global = node.as<ops::GlobalPool>();
  const bool averages = pool != nullptr ? pool->kind == ops::PoolKind::kAverage && !pool->channels_last
                                        : global != nullptr && global->kind == ops::PoolKind::kAverage;
  if (!averages || !node.input(0)->type().is_static() || node.input(0)->shape()->size() != 4) return std::nullopt;
  const Extents extents = extents_of(*node.input(0)->shape());
  const int64_t taps = global != nullptr ? extents[2] * extents[3] : count_elements(pool->window.kernel_shape);
  if (taps > kMostAveragedTaps) return std::nullopt;
  if (global != nullptr) return ops::Window{.kernel_shape = {extents[2], extents[3]}};

  ops::Window window{.pads = {0, 0, 0, 0}};
  for (const ops::WindowAxis& axis : pool->window.resolve(ops::spatial(extents), pool->window.kernel_shape)) {
    const int64_t reach = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
    const int64_t overhang = std::max<int64_t>(reach - axis.pad_begin - axis.input, 0);
    if (overhang > axis.pad_end || (axis.pad_begin + overhang > 0 && !pool->count_include_pad)) return std::nullopt;
    window.pads[window.kernel_shape.size()] = axis.pad_begin;
    window.pads[window.kernel_shape.size() + 2] = overhang;
    window.kernel_shape.push_back(axis.kernel);
    window.strides.push_back(axis.stride);
    window.dilations.push_back(axis.dilation);
  }
  return window;
}

bool reads_padding(const ops::Window& window) {
  return std::ranges::any_of(window.pads, [](int64_t pad) { return pad != 0; });
}

}  // namespace edgewise
