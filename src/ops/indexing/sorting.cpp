#include "ops/indexing/sorting.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/relayout.hpp"
#include "ops/shape/stated_count.hpp"

namespace edgewise::ops {
namespace {

/// Reads the elements of a tensor of any type as unsigned integers that have the same order.
class SortKeys {
 public:
  explicit SortKeys(const Tensor& x) : source_(x.cast(read_as(x.dtype()))), data_(source_.bytes().data()) {}

  uint64_t operator[](int64_t index) const {
    if (source_.dtype() == DType::kFloat32) return key_of(reinterpret_cast<const float*>(data_)[index]);
    if (source_.dtype() == DType::kFloat64) return key_of(reinterpret_cast<const double*>(data_)[index]);
    const uint64_t bits = reinterpret_cast<const uint64_t*>(data_)[index];
    return source_.dtype() == DType::kInt64 ? bits ^ kSignBit : bits;
  }

  /// Null unless the elements are read as float32.
  const float* floats() const {
    return source_.dtype() == DType::kFloat32 ? reinterpret_cast<const float*>(data_) : nullptr;
  }

 private:
  static constexpr uint64_t kSignBit = uint64_t{1} << 63;

  static DType read_as(DType dtype) {
    if (dtype == DType::kFloat64 || dtype == DType::kUint64) return dtype;
    return is_float(dtype) ? DType::kFloat32 : DType::kInt64;
  }

  static uint64_t key_of(double value) {
    if (std::isnan(value)) return ~uint64_t{0};
    const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // the sum turns -0 into 0
    const uint64_t flipped_if_negative = 0 - (bits >> 63);
    return bits ^ (flipped_if_negative | kSignBit);
  }

  Tensor source_;
  const std::byte* data_;
};

/// A key, and the index that breaks its ties.
using Candidate = std::pair<uint64_t, int64_t>;

/// The first step from `step` on whose element may beat `bar`. Most of a long lane goes by in this loop.
int64_t skip_losers(const float* lane, const Lanes& lanes, int64_t step, float bar, bool largest) {
  const float sign = largest ? 1 : -1;
  while (step < lanes.length && sign * lane[step * lanes.inner] <= sign * bar) {
    ++step;
  }
  return step;
}

/// Leaves the `k` best of a lane in `best`, sorted. Whenever enough candidates have gathered, all but `k` are
/// dropped, and the worst survivor bars the rest of the lane. That takes linear time in any order of the elements.
void select_best(const SortKeys& keys, bool largest, const Lanes& lanes, int64_t lane, int64_t k,
                 std::vector<Candidate>& best) {
  constexpr int64_t kLeastSpare = 16;
  const int64_t room = k + std::max(k, kLeastSpare);
  const int64_t first = lanes.offset(lane, 0);
  const auto keep_k = [&] {
    std::nth_element(best.begin(), best.begin() + k - 1, best.end());
    best.resize(k);
  };
  best.clear();
  const uint64_t flip = largest ? ~uint64_t{0} : 0;
  const float* floats = keys.floats() != nullptr ? keys.floats() + first : nullptr;
  std::optional<Candidate> bar;
  for (int64_t step = 0; step < lanes.length; ++step) {
    if (bar && floats != nullptr) step = skip_losers(floats, lanes, step, floats[bar->second * lanes.inner], largest);
    if (step == lanes.length) break;
    const uint64_t key = keys[first + step * lanes.inner] ^ flip;
    if (bar && key >= bar->first) continue;
    best.emplace_back(key, step);
    if (std::ssize(best) < room) continue;
    keep_k();
    bar = best.back();
  }
  keep_k();
  std::sort(best.begin(), best.end());
}

/// The entries along an axis that are equal to each other.
struct Group {
  int64_t first;
  int64_t count;
  int64_t place_in_order;
};

/// The groups from the smallest entry to the largest. `order` lists the entries, group by group.
std::vector<Group> group_entries(const Tensor& x, size_t axis, std::vector<int64_t>& order) {
  const SortKeys keys(x);
  const Lanes lanes(x.extents(), axis, axis + 1);
  const auto is_less = [&](int64_t a, int64_t b) {
    for (int64_t lane = 0; lane < lanes.count(); ++lane) {
      const int64_t first = lanes.offset(lane, 0);
      const uint64_t key_a = keys[first + a * lanes.inner];
      const uint64_t key_b = keys[first + b * lanes.inner];
      if (key_a != key_b) return key_a < key_b;
    }
    return false;
  };
  order.resize(lanes.length);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), is_less);
  std::vector<Group> groups;
  for (int64_t i = 0; i < lanes.length; ++i) {
    if (i == 0 || is_less(order[i - 1], order[i])) groups.push_back({order[i], 0, i});
    ++groups.back().count;
  }
  return groups;
}

}  // namespace

void TopK::fields(Fields& field) {
  field("axis", axis);
  field("largest", largest);
  field("sorted", sorted);
}

Traits TopK::traits() { return {.inputs = {2, 2}, .outputs = {2, 2}}; }

void TopK::infer(Inference& node) const {
  if (node.dtype(0) == DType::kBool) fail("TopK is not defined for bool");
  node.set_dtype(DType::kInt64, 1);
  expect_one_number(node, 1, "k");
  const std::optional<Shape> given = node.dims(1);
  const Dim k = given ? given->front() : Dim::unknown();
  Shape shape = node.shape(0);
  Dim& size = shape[normalize_axis(axis, shape.size())];
  if (k.is_static() && (k.value() < 0 || (size.is_static() && k.value() > size.value()))) {
    fail("{} elements cannot be chosen from an axis of size {}", k.value(), size.to_string());
  }
  size = k;
  node.set_shape(shape, 0);
  node.set_shape(shape, 1);
}

void TopK::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Extents extents = node.output_extents();
  TensorDraft values(x.dtype(), extents);
  TensorDraft indices(DType::kInt64, extents);
  const size_t along = normalize_axis(axis, x.rank());
  const Lanes from(x.extents(), along, along + 1);
  const Lanes to(extents, along, along + 1);
  const SortKeys keys(x);
  const size_t size = size_of(x.dtype());
  std::vector<Candidate> best;
  for (int64_t lane = 0; lane < to.count() && to.length > 0; ++lane) {
    select_best(keys, largest, from, lane, to.length, best);
    const std::byte* source = x.bytes().data() + from.offset(lane, 0) * size;
    int64_t target = to.offset(lane, 0);
    for (const auto& [key, index] : best) {
      indices.values<int64_t>()[target] = index;
      std::memcpy(values.bytes().data() + target * size, source + index * from.inner * size, size);
      target += to.inner;
    }
  }
  node.set_output(values.finish(), 0);
  node.set_output(indices.finish(), 1);
}

void TopK::read(NodeReader& node) {
  node.output_count = std::max<size_t>(node.output_count, 2);
  if (node.opset >= 10) return;
  const std::optional<FieldValue> k = node.take("k");
  if (!k) fail("the attribute 'k' is missing");
  node.set_input(1, node.builder.constant(Tensor::list(std::vector{as_integer(*k, "k")})));
}

void TopK::write(NodeWriter& node) const {
  bfloat16_needs(node, 24);
  if (is_integer(input_type(node, 0).dtype)) node.require_opset(11);
  node.attribute_needs("largest", 11);
  if (node.opset < 11) node.remove("sorted");
  if (axis != -1) write_axis_from_front(node, axis);
  node.move_to_attribute(1, "k", 10, /*scalar=*/true);
}

bool TopK::relayout(Relayout& layout) {
  axis = layout.moved_axis(axis);
  layout.transpose_input(0);
  return true;
}

std::vector<Operand*> TopK::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term x(builder, inputs[0]);
  if (largest || !is_float(x->dtype())) return {};
  const std::vector<Operand*> negated = builder.build_all(TopK{axis}, {x.apply(Unary::Kind::kNeg), inputs[1]}, 2);
  return {Term(builder, negated[0]).apply(Unary::Kind::kNeg), negated[1]};
}

void Unique::fields(Fields& field) {
  field("axis", axis);
  field("sorted", sorted);
}

Traits Unique::traits() { return {.outputs = {1, 4}, .since_opset = 11}; }

void Unique::infer(Inference& node) const {
  constexpr size_t kInverse = 2;
  node.dtype(0);  // fails for a sequence
  const Dim distinct = Dim::unknown();
  for (size_t i = 1; i < node.output_count(); ++i) {
    node.output(i).type = {DType::kInt64, Shape{i == kInverse ? Dim::unknown() : distinct}};
  }
  if (axis == kNoAxis) node.set_shape({distinct});  // stands if the input's rank is unknown
  Shape shape = axis == kNoAxis ? Shape{product(node.shape(0))} : node.shape(0);
  Dim& size = shape[axis == kNoAxis ? 0 : normalize_axis(axis, shape.size())];
  if (node.output_count() > kInverse) node.set_shape({size}, kInverse);
  size = distinct;
  node.set_shape(shape);
}

void Unique::eval(Evaluation& node) const {
  const Tensor x = axis == kNoAxis ? node.input(0).reshaped({node.input(0).count()}) : node.input(0);
  const size_t along = axis == kNoAxis ? 0 : normalize_axis(axis, x.rank());
  if (x.count() == 0) check_stated_count(x.extents()[along], "empty entries");
  std::vector<int64_t> order;
  std::vector<Group> groups = group_entries(x, along, order);
  if (!sorted) {
    std::sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) { return a.first < b.first; });
  }

  std::vector<int64_t> firsts;
  std::vector<int64_t> group_of_entry(order.size());
  std::vector<int64_t> counts;
  for (const Group& group : groups) {
    for (const int64_t entry : std::span(order).subspan(group.place_in_order, group.count)) {
      group_of_entry[entry] = std::ssize(firsts);
    }
    firsts.push_back(group.first);
    counts.push_back(group.count);
  }
  const std::vector<Tensor> results = {gathered(x, along, firsts), Tensor::list(firsts), Tensor::list(group_of_entry),
                                       Tensor::list(counts)};
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_output(results[i], i);
  }
}

}  // namespace edgewise::ops
