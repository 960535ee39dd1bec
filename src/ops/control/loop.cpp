#include "ops/control/loop.hpp"

#include <algorithm>
#include <cstdint>

#include "base/error.hpp"
#include "ops/control/trips.hpp"
#include "ops/exchange.hpp"
#include "ops/movement/steering.hpp"

namespace edgewise::ops {
namespace {

int64_t read_one(const Datum& datum, DType dtype, std::string_view what) {
  expect_one(datum.type(), dtype, what);
  return datum.tensor().to_integers().front();
}

size_t carried_count(const Loop& loop, size_t inputs, size_t outputs) {
  const auto count = static_cast<size_t>(loop.carried);
  if (count > outputs || (count > 0 && Loop::kFirstCarried + count > inputs)) {
    fail("it carries {} values, but has {} inputs and {} outputs", loop.carried, inputs, outputs);
  }
  return count;
}

bool is_known_as(const Fact& condition, bool value) {
  return condition.constant && (condition.constant->to_integers().front() != 0) == value;
}

Dim count_trips(const Inference& node, const Fact& next_condition) {
  if (node.has(Loop::kCondition) && is_known_as(node.input(Loop::kCondition), false)) return 0;
  const bool starts = !node.has(Loop::kCondition) || is_known_as(node.input(Loop::kCondition), true);
  if (!starts || !is_known_as(next_condition, true)) return Dim::unknown();
  if (!node.has(Loop::kMostTrips)) fail("it never ends: it has no trip count, and its condition is always true");
  const std::optional<Shape> most = node.dims(Loop::kMostTrips);
  // Exporters write the largest count that they have for "no limit".
  const bool is_unlimited = most && most->front().is_static() && most->front().value() >= INT32_MAX;
  return most && !is_unlimited ? max(most->front(), 0) : Dim::unknown();
}

}  // namespace

Traits Loop::traits() { return {.inputs = {0, kAnyNumber}, .outputs = {1, kAnyNumber}, .bodies = 1}; }

void Loop::infer(Inference& node) const {
  const size_t count = carried_count(*this, node.input_count(), node.output_count());
  if (node.has(kMostTrips)) expect_one(node.input(kMostTrips).type, DType::kInt64, "the trip count");
  if (node.has(kCondition)) expect_one(node.input(kCondition).type, DType::kBool, "the condition");

  std::vector<Fact> inputs = {Fact{Type{DType::kInt64, Shape{}}}};
  append_inputs(node, kFirstCarried, inputs);
  const std::vector<Fact> results = infer_trips(node.body(0), std::move(inputs), {1, count}, 1 + node.output_count());
  if (results[0].type.dtype != DType::kUnknown) expect_one(results[0].type, DType::kBool, "the body's condition");
  const Dim trips = count_trips(node, results[0]);
  for (size_t i = 0; i < node.output_count(); ++i) {
    const Type& result = results[1 + i].type;
    node.output(i).type = i < count ? result : stacked_type(result, trips, 0);
  }
}

void Loop::eval(Evaluation& node) const {
  const std::span<const Datum> given = node.inputs();
  const size_t count = carried_count(*this, given.size(), node.output_count());
  const int64_t most_trips = node.has(kMostTrips) ? read_one(given[kMostTrips], DType::kInt64, "the trip count")
                                                  : std::numeric_limits<int64_t>::max();
  bool goes_on = !node.has(kCondition) || read_one(given[kCondition], DType::kBool, "the condition") != 0;

  std::vector<Datum> inputs(1);
  for (size_t i = kFirstCarried; i < given.size(); ++i) {
    inputs.push_back(given[i]);
  }
  std::vector<std::vector<Tensor>> scans(node.output_count() - count);
  int64_t trip = 0;
  for (; goes_on && trip < most_trips; ++trip) {
    inputs[0] = Tensor::scalar(trip);
    std::vector<Datum> results = run_trip(node.body(0), inputs, 1 + node.output_count());
    goes_on = read_one(results[0], DType::kBool, "the body's condition") != 0;
    for (size_t i = 0; i < count; ++i) {
      inputs[1 + i] = std::move(results[1 + i]);
    }
    for (size_t i = 0; i < scans.size(); ++i) {
      scans[i].push_back(results[1 + count + i].tensor());
    }
  }

  for (size_t i = 0; i < count; ++i) {
    node.set_output(std::move(inputs[1 + i]), i);
  }
  const std::vector<Type> empty =
      trip == 0 ? types_without_trips(*this, node, count, kFirstCarried) : std::vector<Type>();
  for (size_t i = 0; i < scans.size(); ++i) {
    node.set_output(trip == 0 ? empty_stack(empty[i]) : stacked(scans[i], 0), count + i);
  }
}

void Loop::read(NodeReader& node) {
  node.inputs.resize(std::max<size_t>(node.inputs.size(), kFirstCarried), nullptr);
  carried = static_cast<int64_t>(node.inputs.size() - kFirstCarried);
}

void Loop::write(NodeWriter& node) { node.remove("carried"); }

}  // namespace edgewise::ops
