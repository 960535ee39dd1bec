#include "ops/control/scan.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "ops/control/trips.hpp"
#include "ops/exchange.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

int64_t entry(const std::vector<int64_t>& list, size_t index) { return list.empty() ? 0 : list[index]; }

void check_length(const std::vector<int64_t>& list, size_t length, std::string_view name) {
  if (!list.empty() && list.size() != length) fail("{} must have {} entries, but has {}", name, length, list.size());
}

void check_directions(const std::vector<int64_t>& directions, size_t length, std::string_view name) {
  check_length(directions, length, name);
  for (const int64_t direction : directions) {
    if (direction != 0 && direction != 1) fail("{} must hold 0 or 1, but holds {}", name, direction);
  }
}

struct Counts {
  size_t carried;
  size_t scanned;
  size_t stacked;
};

Counts checked_counts(const Scan& scan, size_t inputs, size_t outputs) {
  const auto carried = static_cast<size_t>(scan.carried);
  const auto scanned = static_cast<size_t>(scan.num_scan_inputs);
  if (scanned == 0 || scanned > inputs || carried > inputs - scanned) {
    fail("num_scan_inputs is {}, but must be at least 1 and at most the number of inputs", scan.num_scan_inputs);
  }
  if (carried > outputs) fail("it carries {} values, but has {} outputs", carried, outputs);
  check_length(scan.scan_input_axes, scanned, "scan_input_axes");
  check_directions(scan.scan_input_directions, scanned, "scan_input_directions");
  check_length(scan.scan_output_axes, outputs - carried, "scan_output_axes");
  check_directions(scan.scan_output_directions, outputs - carried, "scan_output_directions");
  return {carried, scanned, outputs - carried};
}

Tensor with_axis_first(const Tensor& tensor, int64_t axis) {
  const auto position = static_cast<ptrdiff_t>(normalize_axis(axis, tensor.rank()));
  Permutation order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + position, order.begin() + position + 1);
  return transposed(tensor, order);
}

Tensor item_at(const Tensor& items, int64_t index) {
  return items.rows(index, index + 1).reshaped({items.extents().begin() + 1, items.extents().end()});
}

}  // namespace

void Scan::fields(Fields& field) {
  field("carried", carried);
  field("num_scan_inputs", num_scan_inputs);
  field("scan_input_axes", scan_input_axes);
  field("scan_input_directions", scan_input_directions);
  field("scan_output_axes", scan_output_axes);
  field("scan_output_directions", scan_output_directions);
}

Traits Scan::traits() { return {.inputs = {1, kAnyNumber}, .outputs = {1, kAnyNumber}, .bodies = 1, .since_opset = 9}; }

void Scan::infer(Inference& node) const {
  const Counts counts = checked_counts(*this, node.input_count(), node.output_count());
  std::vector<Fact> inputs;
  append_inputs(node, 0, inputs);
  std::optional<Dim> trips;
  for (size_t i = 0; i < counts.scanned; ++i) {
    Fact& item = inputs[counts.carried + i];
    item = {Type{node.dtype(counts.carried + i), item.type.shape}};
    if (!item.type.shape) continue;
    Shape& shape = *item.type.shape;
    const auto length = shape.begin() + static_cast<ptrdiff_t>(normalize_axis(entry(scan_input_axes, i), shape.size()));
    if (trips) Inference::expect_equal(*trips, *length, "the lengths of the scanned inputs");
    if (!trips || length->is_static()) trips = *length;
    shape.erase(length);
  }
  if (!trips) trips = Dim::unknown();

  const std::vector<Fact> results =
      infer_trips(node.body(0), std::move(inputs), {0, counts.carried}, node.output_count());
  for (size_t i = 0; i < node.output_count(); ++i) {
    const Type& result = results[i].type;
    node.output(i).type =
        i < counts.carried ? result : stacked_type(result, *trips, entry(scan_output_axes, i - counts.carried));
  }
}

void Scan::eval(Evaluation& node) const {
  const Counts counts = checked_counts(*this, node.inputs().size(), node.output_count());
  std::vector<Tensor> scanned;
  for (size_t i = 0; i < counts.scanned; ++i) {
    scanned.push_back(with_axis_first(node.input(counts.carried + i), entry(scan_input_axes, i)));
    Inference::expect_equal(scanned[0].extents()[0], scanned[i].extents()[0], "the lengths of the scanned inputs");
  }
  const int64_t trips = scanned[0].extents()[0];

  std::vector<Datum> inputs(node.inputs().begin(), node.inputs().end());
  std::vector<std::vector<Tensor>> scans(counts.stacked);
  for (int64_t trip = 0; trip < trips; ++trip) {
    for (size_t i = 0; i < counts.scanned; ++i) {
      inputs[counts.carried + i] = item_at(scanned[i], entry(scan_input_directions, i) == 0 ? trip : trips - 1 - trip);
    }
    std::vector<Datum> results = run_trip(node.body(0), inputs, node.output_count());
    for (size_t i = 0; i < counts.carried; ++i) {
      inputs[i] = std::move(results[i]);
    }
    for (size_t i = 0; i < counts.stacked; ++i) {
      scans[i].push_back(results[counts.carried + i].tensor());
    }
  }

  for (size_t i = 0; i < counts.carried; ++i) {
    node.set_output(std::move(inputs[i]), i);
  }
  const std::vector<Type> empty = trips == 0 ? types_without_trips(*this, node, counts.carried) : std::vector<Type>();
  for (size_t i = 0; i < counts.stacked; ++i) {
    if (entry(scan_output_directions, i) != 0) std::reverse(scans[i].begin(), scans[i].end());
    node.set_output(trips == 0 ? empty_stack(empty[i]) : stacked(scans[i], entry(scan_output_axes, i)),
                    counts.carried + i);
  }
}

void Scan::read(NodeReader& node) {
  const int64_t inputs = std::ssize(node.inputs);
  if (num_scan_inputs < 1 || num_scan_inputs > inputs) {
    fail("num_scan_inputs is {}, but must be from 1 to {}", num_scan_inputs, inputs);
  }
  carried = inputs - num_scan_inputs;
}

void Scan::write(NodeWriter& node) const {
  node.remove("carried");
  const auto is_negative = [](int64_t axis) { return axis < 0; };
  for (const std::vector<int64_t>* axes : {&scan_input_axes, &scan_output_axes}) {
    if (std::any_of(axes->begin(), axes->end(), is_negative)) node.require_opset(11);
  }
}

}  // namespace edgewise::ops
