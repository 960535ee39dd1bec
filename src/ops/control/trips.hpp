#pragma once

#include "ops/evaluation.hpp"
#include "ops/inference.hpp"

// What the operators share that run a body again and again.

namespace edgewise::ops {

/// Where the values that one trip hands to the next stand, among both the inputs and the results of a body.
struct CarriedRange {
  size_t first = 0;
  size_t count = 0;
};

/// Infers a body from the inputs of its first trip, and again with carried sizes opened, until its facts hold on every
/// trip. Returns its results. Those that are carried have the type that holds after any number of trips, even none.
std::vector<Fact> infer_trips(Body& body, std::vector<Fact> inputs, CarriedRange carried, size_t result_count);

/// Adds the facts of the node's inputs from `first` on.
void append_inputs(const Inference& node, size_t first, std::vector<Fact>& facts);

std::vector<Datum> run_trip(Body& body, std::span<const Datum> inputs, size_t result_count);

/// The type of what each trip gives, with a new `axis` along the trips.
Type stacked_type(const Type& item, const Dim& trips, int64_t axis);

/// Fails unless all items, of which there is at least one, have one type.
Tensor stacked(std::span<const Tensor> items, int64_t axis);

/// For a node that makes no trip, the types of its outputs from `first` on. Sizes that only a trip could tell are zero.
/// The first `optional_inputs` may be left out.
std::vector<Type> types_without_trips(const Op& op, const Evaluation& node, size_t first, size_t optional_inputs = 0);

/// A tensor of one of those types.
Tensor empty_stack(const Type& type);

}  // namespace edgewise::ops
