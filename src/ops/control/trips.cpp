#include "ops/control/trips.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "ops/control/trip_limit.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

/// Every pass over a body infers the loops within it anew, so the passes multiply with each level of nesting. This
/// counts them for one outermost loop.
class PassCounter {
 public:
  PassCounter() {
    if (depth++ == 0) passes = 0;
  }
  PassCounter(const PassCounter&) = delete;
  PassCounter& operator=(const PassCounter&) = delete;
  ~PassCounter() { --depth; }

  /// A body keeps the errors of its nodes to itself, so each level checks before and after.
  std::vector<Fact> infer(Body& body, std::span<const Fact> inputs) const {
    ++passes;
    check();
    std::vector<Fact> results = body.infer(inputs);
    check();
    return results;
  }

 private:
  static constexpr int64_t kMostPasses = 20'000;

  static void check() {
    if (passes <= kMostPasses) return;
    fail("the shapes in its nested loops do not settle in {} passes, which is the limit", with_commas(kMostPasses));
  }

  static inline thread_local int depth = 0;
  static inline thread_local int64_t passes = 0;
};

void check_result_count(size_t results, size_t expected) {
  if (results != expected) fail("the body has {} results, but the node's outputs need {}", results, expected);
}

bool lacks_dtype(const Type& type) { return type.dtype == DType::kUnknown; }

/// What holds of a carried value, once a trip has turned `held` into `next`. Unknowns made after `since` stand for
/// sizes that were opened here, which cannot get any wider.
Type widened(Type held, const Type& next, uint64_t since) {
  if (lacks_dtype(held)) {  // an empty optional
    held.dtype = next.dtype;
    held.is_sequence = next.is_sequence;
    return held;
  }
  if (!lacks_dtype(next) && (held.dtype != next.dtype || held.is_sequence != next.is_sequence)) {
    fail("the body turns a carried value from {} into {}", held.to_string(), next.to_string());
  }
  held.is_optional = held.is_optional || next.is_optional;
  if (!held.shape || !next.shape || held.shape->size() != next.shape->size()) {
    held.shape.reset();
    return held;
  }
  for (size_t axis = 0; axis < held.shape->size(); ++axis) {
    Dim& size = (*held.shape)[axis];
    if (size != (*next.shape)[axis] && !size.has_unknown(since)) size = Dim::unknown();
  }
  return held;
}

/// An unknown within a body is the size on one trip, so outside it must not be taken to equal anything.
void renew_unknowns(Type& type, uint64_t since) {
  if (!type.shape) return;
  for (Dim& size : *type.shape) {
    if (size.has_unknown(since)) size = Dim::unknown();
  }
}

Fact fact_of(const Datum& datum) {
  const bool may_steer = datum.is_tensor() && datum.tensor().count() <= kSmallTensor;
  return may_steer ? Fact::of(datum.tensor()) : Fact{datum.type()};
}

void open_empty_axes(Fact& fact) {
  if (!fact.type.is_static() || product(*fact.type.shape) != 0) return;
  fact.constant.reset();
  for (Dim& size : *fact.type.shape) {
    if (size == 0) size = Dim::unknown();
  }
}

}  // namespace

std::vector<Fact> infer_trips(Body& body, std::vector<Fact> inputs, CarriedRange carried, size_t result_count) {
  const size_t end = carried.first + carried.count;
  if (end > result_count) fail("the node carries {} values, but has fewer outputs", carried.count);
  for (size_t i = carried.first; i < end; ++i) {
    inputs[i] = {inputs[i].type};
  }
  const uint64_t since = Dim::unknowns_made();
  const PassCounter passes;
  std::vector<Fact> results;
  for (bool changed = true; changed;) {
    results = passes.infer(body, inputs);
    check_result_count(results.size(), result_count);
    changed = false;
    for (size_t i = carried.first; i < end; ++i) {
      Type wider = widened(inputs[i].type, results[i].type, since);
      changed = changed || wider != inputs[i].type;
      inputs[i].type = std::move(wider);
    }
  }
  for (size_t i = carried.first; i < end; ++i) {
    Type last = inputs[i].type;
    // As in ONNX, a body that fills an optional makes the node's output a plain value.
    if (!lacks_dtype(results[i].type)) last.is_optional = results[i].type.is_optional;
    renew_unknowns(last, since);
    results[i] = {std::move(last)};
  }
  return results;
}

void append_inputs(const Inference& node, size_t first, std::vector<Fact>& facts) {
  for (size_t i = first; i < node.input_count(); ++i) {
    facts.push_back(node.input(i));
  }
}

std::vector<Datum> run_trip(Body& body, std::span<const Datum> inputs, size_t result_count) {
  allow_interrupt();
  TripLimit::count_trip();
  std::vector<Datum> results = body.run(inputs);
  check_result_count(results.size(), result_count);
  return results;
}

Type stacked_type(const Type& item, const Dim& trips, int64_t axis) {
  if (!item.is_tensor()) fail("a scan output must be a tensor, but is {}", item.to_string());
  Type type = item;
  renew_unknowns(type, 0);
  if (type.shape) {
    const auto position = static_cast<ptrdiff_t>(normalize_axis(axis, type.shape->size() + 1));
    type.shape->insert(type.shape->begin() + position, trips);
  }
  return type;
}

Tensor stacked(std::span<const Tensor> items, int64_t axis) {
  const Tensor& first = items.front();
  const size_t position = normalize_axis(axis, first.rank() + 1);
  Extents extents = first.extents();
  extents.insert(extents.begin() + static_cast<ptrdiff_t>(position), 1);
  std::vector<Tensor> parts;
  for (const Tensor& item : items) {
    if (item.dtype() != first.dtype() || item.extents() != first.extents()) {
      fail("a scan output is {} on one trip and {} on another; gather it in a sequence instead",
           first.type().to_string(), item.type().to_string());
    }
    parts.push_back(item.reshaped(extents));
  }
  return concatenated(parts, position);
}

std::vector<Type> types_without_trips(const Op& op, const Evaluation& node, size_t first, size_t optional_inputs) {
  if (first >= node.output_count()) return {};
  std::vector<Fact> facts(node.inputs().size());
  std::vector<const Fact*> present;
  for (size_t i = 0; i < facts.size(); ++i) {
    facts[i] = fact_of(node.inputs()[i]);
    present.push_back(i >= optional_inputs || node.has(i) ? &facts[i] : nullptr);
  }
  const auto infer = [&] {
    Body* const body = &node.body(0);
    const std::vector<Fact> outputs = infer_types(op, present, node.output_count(), {&body, 1});
    std::vector<Type> inferred;
    for (const Fact& output : std::span(outputs).subspan(first)) {
      inferred.push_back(output.type);
    }
    return inferred;
  };
  std::vector<Type> types = infer();
  if (std::none_of(types.begin(), types.end(), lacks_dtype)) return types;
  // A body often cannot run on the very empty tensors for whose sake it is not run.
  std::for_each(facts.begin(), facts.end(), open_empty_axes);
  types = infer();
  if (std::any_of(types.begin(), types.end(), lacks_dtype)) {
    fail("it makes no trip, and its body does not suit these inputs, so its results have no type");
  }
  return types;
}

Tensor empty_stack(const Type& type) {
  Extents extents;
  for (const Dim& size : type.shape.value_or(Shape{Dim(0)})) {
    extents.push_back(size.is_static() ? size.value() : 0);
  }
  return Tensor::zeros(type.dtype, extents);
}

}  // namespace edgewise::ops
