// The Reduce operators, ArgMax and ArgMin.

#include "ops/reduction/reduce.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/reduction/arg_extreme.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/relayout.hpp"
#include "ops/term.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

using Kind = Reduce::Kind;

constexpr std::array<std::string_view, 10> kNames = {"ReduceL1",  "ReduceL2",       "ReduceLogSum", "ReduceLogSumExp",
                                                     "ReduceMax", "ReduceMean",     "ReduceMin",    "ReduceProd",
                                                     "ReduceSum", "ReduceSumSquare"};

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool is_extreme(Kind kind) { return kind == Kind::kMax || kind == Kind::kMin; }

bool beats(double a, double b, bool largest) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  return largest ? a > b : a < b;
}

bool beats(int64_t a, int64_t b, bool largest, DType dtype) {
  if (!largest) std::swap(a, b);
  return dtype == DType::kUint64 ? static_cast<uint64_t>(a) > static_cast<uint64_t>(b) : a > b;
}

double extreme_of(std::span<const double> values, bool largest) {
  double best = largest ? -kInfinity : kInfinity;
  for (const double value : values) {
    if (beats(value, best, largest)) best = value;
  }
  return best;
}

int64_t extreme_of(std::span<const int64_t> values, bool largest, DType dtype) {
  const int64_t highest = dtype == DType::kUint64 ? -1 : range_of(dtype).highest;
  int64_t best = largest ? range_of(dtype).lowest : highest;
  for (const int64_t value : values) {
    if (beats(value, best, largest, dtype)) best = value;
  }
  return best;
}

double log_sum_exp(std::span<const double> values) {
  const double largest = extreme_of(values, true);
  if (!std::isfinite(largest)) return largest;
  double sum = 0;
  for (const double value : values) {
    sum += std::exp(value - largest);
  }
  return largest + std::log(sum);
}

double reduce_doubles(Kind kind, std::span<const double> values) {
  if (is_extreme(kind)) return extreme_of(values, kind == Kind::kMax);
  if (kind == Kind::kLogSumExp) return log_sum_exp(values);
  double total = kind == Kind::kProd ? 1 : 0;
  for (double value : values) {
    if (kind == Kind::kL1) value = std::fabs(value);
    if (kind == Kind::kL2 || kind == Kind::kSumSquare) value *= value;
    total = kind == Kind::kProd ? total * value : total + value;
  }
  if (kind == Kind::kL2) return std::sqrt(total);
  if (kind == Kind::kLogSum) return std::log(total);
  return kind == Kind::kMean ? total / static_cast<double>(values.size()) : total;
}

bool stays_whole(Kind kind) { return kind != Kind::kL2 && kind != Kind::kLogSum && kind != Kind::kLogSumExp; }

int64_t reduce_integers(Kind kind, std::span<const int64_t> values, DType dtype) {
  if (is_extreme(kind)) return extreme_of(values, kind == Kind::kMax, dtype);
  uint64_t total = kind == Kind::kProd ? 1 : 0;  // unsigned, so that it wraps
  for (const int64_t value : values) {
    auto term = static_cast<uint64_t>(value);
    if (kind == Kind::kL1 && value < 0 && is_signed(dtype)) term = 0 - term;
    if (kind == Kind::kSumSquare) term *= term;
    total = kind == Kind::kProd ? total * term : total + term;
  }
  if (kind != Kind::kMean || values.empty()) return static_cast<int64_t>(total);
  return is_signed(dtype) ? static_cast<int64_t>(total) / std::ssize(values)
                          : static_cast<int64_t>(total / values.size());
}

/// Puts the elements that make one result next to each other.
Tensor with_reduced_axes_last(const Tensor& x, const std::vector<bool>& reduced) {
  Permutation order;
  for (const bool wanted : {false, true}) {
    for (size_t axis = 0; axis < reduced.size(); ++axis) {
      if (reduced[axis] == wanted) order.push_back(static_cast<int64_t>(axis));
    }
  }
  return transposed(x, order);
}

Shape reduced_shape(const Shape& x, const std::vector<bool>& reduced, bool keepdims) {
  Shape shape;
  for (size_t axis = 0; axis < x.size(); ++axis) {
    if (!reduced[axis] || keepdims) shape.push_back(reduced[axis] ? 1 : x[axis]);
  }
  return shape;
}

/// With axes that are computed at run time, at most the rank is known.
void infer_rank(const Inference& node, bool keepdims) {
  if (keepdims) return node.set_shape(unknown_shape(node.rank(0)));
  const Dim count = product(node.shape(1));
  if (!count.is_static()) return;
  if (count.value() > std::ssize(node.shape(0))) {
    fail("{} axes cannot be reduced in a tensor of rank {}", count.value(), node.rank(0));
  }
  node.set_shape(unknown_shape(node.rank(0) - count.value()));
}

/// Axes may count from the end only since opset 11.
int64_t writable_axis(NodeWriter& node, int64_t axis) {
  if (axis >= 0 || node.opset >= 11) return axis;
  const Shape* shape = node.inputs[0].operand->shape();
  if (shape != nullptr) return axis + std::ssize(*shape);
  node.require_opset(11);
  return axis;
}

void require_opset_for_dtype(NodeWriter& node, Kind kind) {
  const DType dtype = node.inputs[0].operand->dtype();
  if (dtype == DType::kBool) node.require_opset(20);
  if (dtype == DType::kBfloat16) node.require_opset(13);
  if (!is_integer(dtype) || size_of(dtype) >= 4) return;
  node.require_opset(is_extreme(kind) && size_of(dtype) == 1 ? 12 : NodeWriter::kNoOpset);
}

}  // namespace

std::string_view Reduce::name() const { return kNames[static_cast<size_t>(kind)]; }

void Reduce::fields(Fields& field) {
  field("keepdims", keepdims);
  field("noop_with_empty_axes", noop_with_empty_axes);
}

Traits Reduce::traits() const { return {.inputs = {1, 2}}; }

std::vector<bool> Reduce::reduced_axes(size_t rank, const Tensor* axes) const {
  const bool none_listed = axes == nullptr || axes->count() == 0;
  std::vector<bool> reduced(rank, none_listed && !noop_with_empty_axes);
  if (none_listed) return reduced;
  for (const size_t axis : normalize_axes(axes->to_integers(), rank)) {
    reduced[axis] = true;
  }
  return reduced;
}

void Reduce::infer(Inference& node) const {
  if (node.dtype(0) == DType::kBool && !is_extreme(kind)) fail("input 0 must hold numbers, but is bool");
  const bool has_axes = node.has(1) && node.input(1).type.shape != Shape{Dim(0)};
  if (has_axes && !node.integers(1)) return infer_rank(node, keepdims);
  const Tensor* axes = has_axes ? &*node.input(1).constant : nullptr;
  node.set_shape(reduced_shape(node.shape(0), reduced_axes(node.rank(0), axes), keepdims));
}

void Reduce::eval(Evaluation& node) const {
  const std::vector<bool> reduced = reduced_axes(node.input(0).rank(), node.has(1) ? &node.input(1) : nullptr);
  const Tensor x = with_reduced_axes_last(node.input(0), reduced);
  const int64_t count = count_elements(node.output_extents());
  const int64_t length = count == 0 ? 0 : x.count() / count;
  if (!is_float(x.dtype()) && stays_whole(kind)) {
    const std::vector<int64_t> values = x.to_integers();
    std::vector<int64_t> results(count);
    for (int64_t i = 0; i < count; ++i) {
      results[i] = reduce_integers(kind, std::span(values).subspan(i * length, length), x.dtype());
    }
    return node.set_integers(results);
  }
  const std::vector<double> values = x.to_doubles();
  std::vector<double> results(count);
  for (int64_t i = 0; i < count; ++i) {
    results[i] = reduce_doubles(kind, std::span(values).subspan(i * length, length));
  }
  node.set_doubles(results);
}

void Reduce::read(NodeReader& node) {
  if (!node.has(1)) node.move_to_input("axes", 1);
}

void Reduce::write(NodeWriter& node) const {
  require_opset_for_dtype(node, kind);
  const int axes_are_input_since = kind == Kind::kSum ? 13 : 18;
  if (node.opset >= axes_are_input_since) return;
  if (node.has(1) && node.constant(1) == nullptr) return node.require_opset(axes_are_input_since);

  std::vector<int64_t> axes = node.has(1) ? node.constant(1)->to_integers() : std::vector<int64_t>();
  node.inputs.resize(1);
  if (axes.empty()) return node.attribute_needs("noop_with_empty_axes", axes_are_input_since);
  for (int64_t& axis : axes) {
    axis = writable_axis(node, axis);
  }
  node.remove("noop_with_empty_axes");
  node.set("axes", axes);
}

bool Reduce::relayout(Relayout& layout) const {
  if (!keepdims || (layout.has(1) && layout.constant(1) == nullptr)) return false;
  layout.transpose_input(0);
  if (!layout.has(1)) return true;
  std::vector<int64_t> axes = layout.constant(1)->to_integers();
  for (int64_t& axis : axes) {
    axis = layout.moved_axis(axis);
  }
  std::sort(axes.begin(), axes.end());
  layout.replace_input(1, Tensor::list(axes));
  return true;
}

std::vector<Operand*> Reduce::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  const std::vector<Operand*> axes(inputs.begin() + 1, inputs.end());
  if (x->dtype() == DType::kBool) return {x.cast(DType::kUint8).apply(*this, axes).cast(DType::kBool)};
  const bool lists_none = axes.empty() || axes[0]->type().shape == Shape{Dim(0)};
  if (!noop_with_empty_axes || !lists_none) return {};
  // Even over no axis there is something to compute, such as the squares.
  return {x.unsqueeze({0}).reduce(kind, {0}, /*keep_axes=*/false)};
}

void ArgExtreme::fields(Fields& field) {
  field("axis", axis);
  field("keepdims", keepdims);
  field("select_last_index", select_last_index);
}

void ArgExtreme::infer(Inference& node) const {
  node.set_dtype(DType::kInt64);
  const size_t index = normalize_axis(axis, node.rank(0));
  if (node.shape(0)[index] == 0) fail("axis {} has no element to choose", axis);
  std::vector<bool> reduced(node.rank(0), false);
  reduced[index] = true;
  node.set_shape(reduced_shape(node.shape(0), reduced, keepdims));
}

void ArgExtreme::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const bool floats = is_float(x.dtype());
  const std::vector<double> numbers = floats ? x.to_doubles() : std::vector<double>();
  const std::vector<int64_t> integers = floats ? std::vector<int64_t>() : x.to_integers();
  const auto wins = [&](int64_t a, int64_t b) {
    return floats ? beats(numbers[a], numbers[b], largest) : beats(integers[a], integers[b], largest, x.dtype());
  };
  const size_t index = normalize_axis(axis, x.rank());
  const Lanes lanes(x.extents(), index, index + 1);
  std::vector<int64_t> chosen(lanes.count(), 0);
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    for (int64_t step = 1; step < lanes.length; ++step) {
      const int64_t next = lanes.offset(lane, step);
      const int64_t best = lanes.offset(lane, chosen[lane]);
      if (select_last_index ? !wins(best, next) : wins(next, best)) chosen[lane] = step;
    }
  }
  node.set_integers(chosen);
}

void ArgExtreme::write(NodeWriter& node) const {
  bfloat16_needs(node);
  node.attribute_needs("select_last_index", 12);
  node.set("axis", writable_axis(node, axis));
}

std::vector<Operand*> ArgExtreme::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (!select_last_index) return {};
  const Term x(builder, inputs[0]);
  const Term reversed = x.slice(axis, -1, std::numeric_limits<int64_t>::min(), -1);
  return {x.size(axis).squeeze({0}) - 1 - reversed.apply(ArgExtreme{largest, axis, keepdims})};
}

}  // namespace edgewise::ops
