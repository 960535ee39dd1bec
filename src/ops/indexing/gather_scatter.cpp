#include "ops/indexing/gather_scatter.hpp"

#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "ops/elementwise/binary_math.hpp"
#include "ops/evaluation.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/inference.hpp"
#include "ops/movement/carried_types.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/relayout.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kData, kIndices, kUpdates };

constexpr std::array<std::string_view, 5> kReductionNames = {"none", "add", "mul", "max", "min"};
constexpr std::array<std::string_view, 2> kModeNames = {"linear", "circular"};

/// Some entries of a tensor, where an entry is all that shares its coordinates on the first `axes` axes.
struct Entries {
  size_t axes;
  std::vector<int64_t> positions;  // in row-major order of those axes
};

Entries entries_of_elements(const Extents& data, const Tensor& indices, int64_t axis) {
  const size_t along = normalize_axis(axis, data.size());
  Extents strides = strides_of(data);
  const int64_t index_stride = std::exchange(strides[along], 0);
  std::vector<int64_t> positions = indices.to_integers();
  Extents place(data.size(), 0);
  for (int64_t& position : positions) {
    const int64_t offset = position_of(position, data[along]) * index_stride;
    position = std::inner_product(place.begin(), place.end(), strides.begin(), offset);
    next_index(place, indices.extents());
  }
  return {data.size(), std::move(positions)};
}

Entries entries_of_tuples(const Extents& data, const Tensor& indices, size_t batch_axes) {
  const std::span<const int64_t> tuples = std::span(indices.extents()).first(indices.rank() - 1);
  const size_t axes = batch_axes + indices.extents().back();
  const int64_t tuples_per_sample = count_elements(tuples.subspan(batch_axes));
  const std::vector<int64_t> coordinates = indices.to_integers();
  auto coordinate = coordinates.begin();
  std::vector<int64_t> positions(count_elements(tuples));
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    positions[i] = i / tuples_per_sample;
    for (size_t axis = batch_axes; axis < axes; ++axis) {
      positions[i] = positions[i] * data[axis] + position_of(*coordinate++, data[axis]);
    }
  }
  return {axes, std::move(positions)};
}

int64_t entry_length(const Tensor& data, const Entries& entries) {
  return count_elements(std::span(data.extents()).subspan(entries.axes));
}

void read_entries(const Evaluation& node, const Entries& entries) {
  const Tensor& data = node.input(kData);
  const int64_t count = count_elements(std::span(data.extents()).first(entries.axes));
  const Tensor rows = data.reshaped({count, entry_length(data, entries)});
  node.set_output(gathered(rows, 0, entries.positions).reshaped(node.output_extents()));
}

Tensor with_entries_replaced(const Tensor& data, const Entries& entries, const Tensor& updates) {
  if (updates.count() == 0) return data;
  TensorDraft result(data.dtype(), data.extents());
  std::memcpy(result.bytes().data(), data.bytes().data(), data.bytes().size());
  const size_t size = entry_length(data, entries) * size_of(data.dtype());
  for (size_t i = 0; i < entries.positions.size(); ++i) {
    std::memcpy(result.bytes().data() + entries.positions[i] * size, updates.bytes().data() + i * size, size);
  }
  return result.finish();
}

Binary binary_of(ScatterReduction reduction) {
  if (reduction == ScatterReduction::kAdd) return {Binary::Kind::kAdd};
  if (reduction == ScatterReduction::kMul) return {Binary::Kind::kMul};
  return {reduction == ScatterReduction::kMax ? Binary::Kind::kMax : Binary::Kind::kMin};
}

void write_entries(const Evaluation& node, const Entries& entries, ScatterReduction reduction) {
  const Tensor& data = node.input(kData);
  const Tensor& updates = node.input(kUpdates);
  if (reduction == ScatterReduction::kNone) return node.set_output(with_entries_replaced(data, entries, updates));

  const Binary combine = binary_of(reduction);
  const int64_t length = entry_length(data, entries);
  const auto target_of = [&](int64_t update) { return entries.positions[update / length] * length + update % length; };
  if (is_float(data.dtype())) {
    std::vector<double> results = data.to_doubles();
    const std::vector<double> operands = updates.to_doubles();
    for (int64_t i = 0; i < updates.count(); ++i) {
      double& result = results[target_of(i)];
      result = combine_floats(combine, result, operands[i]);
    }
    return node.set_doubles(results);
  }
  const bool is_unsigned = !is_signed(data.dtype());
  std::vector<int64_t> results = data.to_integers();
  const std::vector<int64_t> operands = updates.to_integers();
  for (int64_t i = 0; i < updates.count(); ++i) {
    int64_t& result = results[target_of(i)];
    result = combine_integers(combine, result, operands[i], is_unsigned);
  }
  node.set_integers(results);
}

bool exceeds(const Dim& a, const Dim& b) { return (a - b - 1).is_non_negative(); }

void check_element_indices(const Inference& node, int64_t axis) {
  const Shape& data = node.shape(kData);
  const Shape& indices = node.shape(kIndices);
  const size_t along = normalize_axis(axis, data.size());
  node.expect_rank(kIndices, data.size(), data.size());
  for (size_t i = 0; i < data.size(); ++i) {
    if (i == along || !exceeds(indices[i], data[i])) continue;
    fail("indices of shape {} reach beyond data of shape {} on axis {}", format_shape(indices), format_shape(data), i);
  }
}

/// The shape of what tuples of indices select. Nothing while their length is open.
std::optional<Shape> selected_shape(const Inference& node, int64_t batch_axes) {
  node.expect_rank(kIndices, 1, kAnyNumber);
  const Shape& data = node.shape(kData);
  Shape shape = node.shape(kIndices);
  const Dim length = shape.back();
  shape.pop_back();
  if (batch_axes < 0 || batch_axes > std::min(std::ssize(shape), std::ssize(data))) {
    fail("data of shape {} and its indices have no {} batch axes", format_shape(data), batch_axes);
  }
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    Inference::expect_equal(data[axis], shape[axis], "the batch sizes of the data and the indices");
  }
  if (!length.is_static()) return std::nullopt;
  if (length.value() > std::ssize(data) - batch_axes) {
    fail("tuples of {} indices are too long for data of shape {}", length.value(), format_shape(data));
  }
  shape.insert(shape.end(), data.begin() + batch_axes + length.value(), data.end());
  return shape;
}

void expect_updates_of_shape(const Inference& node, const Shape& shape) {
  const Type& updates = node.input(kUpdates).type;
  if (updates.is_compatible_with({updates.dtype, shape})) return;
  fail("the updates must have the shape {}, but are {}", format_shape(shape), updates.to_string());
}

void write_reduction(NodeWriter& node, ScatterReduction reduction) {
  bfloat16_needs(node);
  node.attribute_needs("reduction", 16);
  if (reduction == ScatterReduction::kMax || reduction == ScatterReduction::kMin) node.require_opset(18);
}

Traits gather_traits() {
  return {.inputs = {2, 2}, .since_opset = 11, .moved_inputs = 1, .quant_role = QuantRole::kTransparent};
}

/// Where a run of `length` entries starts in a cache of `capacity`.
int64_t start_of_run(TensorScatter::Mode mode, int64_t start, int64_t length, int64_t capacity) {
  if (mode == TensorScatter::Mode::kCircular) return position_of(start % capacity, capacity);
  if (start < 0 || start > capacity - length) {
    fail("{} entries from index {} do not fit into a cache of {}", length, start, capacity);
  }
  return start;
}

/// A list, with unit axes around it so that it lies along `axis` of a tensor of rank `rank`.
Term laid_along(const Term& list, size_t axis, size_t rank) {
  std::vector<int64_t> others(rank);
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + static_cast<ptrdiff_t>(axis));
  return list.unsqueeze(others);
}

}  // namespace

void GatherElements::fields(Fields& field) { field("axis", axis); }

Traits GatherElements::traits() { return gather_traits(); }

void GatherElements::infer(Inference& node) const {
  expect_indices(node, kIndices);
  node.set_shape(node.shape(kIndices));
  check_element_indices(node, axis);
}

void GatherElements::eval(Evaluation& node) const {
  read_entries(node, entries_of_elements(node.input(kData).extents(), node.input(kIndices), axis));
}

void GatherElements::write(NodeWriter& node) { bfloat16_needs(node); }

bool GatherElements::relayout(Relayout& layout) {
  axis = layout.moved_axis(axis);
  layout.transpose_all_inputs();
  return true;
}

void GatherND::fields(Fields& field) { field("batch_dims", batch_dims); }

Traits GatherND::traits() { return gather_traits(); }

void GatherND::infer(Inference& node) const {
  expect_indices(node, kIndices);
  node.output().type.shape = selected_shape(node, batch_dims);
}

void GatherND::eval(Evaluation& node) const {
  // Empty tuples take no room, so there can be any number of them.
  if (node.input(kIndices).count() == 0 && count_elements(node.output_extents()) == 0) {
    return node.set_output(Tensor::zeros(node.output_dtype(), node.output_extents()));
  }
  read_entries(node, entries_of_tuples(node.input(kData).extents(), node.input(kIndices), batch_dims));
}

void GatherND::write(NodeWriter& node) {
  bfloat16_needs(node);
  node.attribute_needs("batch_dims", 12);
}

void ScatterElements::fields(Fields& field) {
  field("axis", axis);
  field("reduction", reduction, kReductionNames);
}

Traits ScatterElements::traits() { return {.inputs = {3, 3}, .since_opset = 9}; }

void ScatterElements::infer(Inference& node) const {
  expect_indices(node, kIndices);
  node.expect_dtype(kUpdates, node.dtype(kData));
  node.set_shape(node.shape(kData));
  check_element_indices(node, axis);
  expect_updates_of_shape(node, node.shape(kIndices));
}

void ScatterElements::eval(Evaluation& node) const {
  write_entries(node, entries_of_elements(node.input(kData).extents(), node.input(kIndices), axis), reduction);
}

void ScatterElements::write(NodeWriter& node) const {
  write_reduction(node, reduction);
  write_axis_from_front(node, axis);
  if (node.opset < 11) node.op_type = Scatter::name();
}

void Scatter::fields(Fields& field) { field("axis", axis); }

Traits Scatter::traits() { return ScatterElements::traits(); }

void Scatter::write(NodeWriter& node) const {
  node.op_type = ScatterElements::name();
  ScatterElements{axis}.write(node);
}

std::vector<Operand*> Scatter::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  return {builder.build(ScatterElements{axis}, inputs)};
}

void ScatterND::fields(Fields& field) { field("reduction", reduction, kReductionNames); }

Traits ScatterND::traits() { return {.inputs = {3, 3}, .since_opset = 11}; }

void ScatterND::infer(Inference& node) const {
  expect_indices(node, kIndices);
  node.expect_dtype(kUpdates, node.dtype(kData));
  node.set_shape(node.shape(kData));
  if (const std::optional<Shape> shape = selected_shape(node, 0)) expect_updates_of_shape(node, *shape);
}

void ScatterND::eval(Evaluation& node) const {
  if (node.input(kIndices).count() == 0 && node.input(kUpdates).count() == 0) return node.set_output(node.input(kData));
  write_entries(node, entries_of_tuples(node.input(kData).extents(), node.input(kIndices), 0), reduction);
}

void ScatterND::write(NodeWriter& node) const { write_reduction(node, reduction); }

void TensorScatter::fields(Fields& field) {
  field("axis", axis);
  field("mode", mode, kModeNames);
}

Traits TensorScatter::traits() { return {.inputs = {2, 3}, .since_opset = 24}; }

void TensorScatter::infer(Inference& node) const {
  node.expect_dtype(1, node.dtype(0));
  if (node.has(2)) node.expect_dtype(2, DType::kInt64);
  const Shape& cache = node.shape(0);
  node.set_shape(cache);
  const size_t along = normalize_axis(axis, cache.size());
  if (along == 0) fail("the axis of the sequence cannot be that of the batch");
  node.expect_rank(1, cache.size(), cache.size());
  const Shape& update = node.shape(1);
  for (size_t i = 0; i < cache.size(); ++i) {
    if (i == along ? !exceeds(update[i], cache[i]) : !differs(update[i], cache[i])) continue;
    fail("an update of shape {} does not fit a cache of shape {}", format_shape(update), format_shape(cache));
  }
  if (!node.has(2)) return;
  node.expect_rank(2, 1, 1);
  Inference::expect_equal(node.shape(2)[0], cache[0], "the number of write indices and the batch size");
}

void TensorScatter::eval(Evaluation& node) const {
  const Tensor& cache = node.input(0);
  const Tensor& update = node.input(1);
  if (update.count() == 0) return node.set_output(cache);
  const size_t along = normalize_axis(axis, cache.rank());
  const int64_t capacity = cache.extents()[along];
  const int64_t length = update.extents()[along];
  const int64_t runs = count_elements(std::span(cache.extents()).first(along));
  const int64_t runs_per_sample = runs / cache.extents()[0];
  Entries entries = {along + 1, {}};
  for (int64_t run = 0; run < runs; ++run) {
    const int64_t given = node.has(2) ? node.input(2).values<int64_t>()[run / runs_per_sample] : 0;
    const int64_t start = start_of_run(mode, given, length, capacity);
    for (int64_t step = 0; step < length; ++step) {
      entries.positions.push_back(run * capacity + (start + step) % capacity);
    }
  }
  node.set_output(with_entries_replaced(cache, entries, update));
}

std::vector<Operand*> TensorScatter::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const Term cache(builder, inputs[0]);
  const Term update(builder, inputs[1]);
  if (cache->shape() == nullptr || is_late_type(cache->dtype())) return {};
  const size_t rank = cache->shape()->size();
  const auto along = static_cast<int64_t>(normalize_axis(axis, rank));
  Term indices = laid_along(positions_along(update, along), along, rank);
  if (inputs.size() > 2 && inputs[2] != nullptr) indices = indices + laid_along({builder, inputs[2]}, 0, rank);
  if (mode == Mode::kCircular) indices = indices.apply(Binary::Kind::kMod, cache.size(along));
  return {cache.apply(ScatterElements{along}, {indices.apply(Expand{}, {update.sizes()}), update})};
}

}  // namespace edgewise::ops
