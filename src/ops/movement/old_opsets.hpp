#pragma once

#include "ops/exchange.hpp"

// The limits of older opsets that many operators share.

namespace edgewise::ops {

/// Drops `consumed_inputs`, a hint about memory that opsets before 6 had.
void ignore_consumed_inputs(NodeReader& node);

/// Turns a float attribute, if present, into a constant input of the type of input 0.
void move_number_to_input(NodeReader& node, std::string_view name, size_t index);

/// Before opset `since`, writes an input as a float attribute. Requires `since` unless that holds it exactly.
void move_number_to_attribute(NodeWriter& node, size_t index, std::string_view name, int since);

/// Of an input that is about to be written. Nothing is known of one that is left out.
Type input_type(const NodeWriter& node, size_t index);

/// The rank of input 0, if known.
std::optional<size_t> data_rank(const NodeWriter& node);

/// Requires `version` if an input is bfloat16. Most operators gained that type in opset 13.
void bfloat16_needs(NodeWriter& node, int version = 13);

/// Before opset 11 no axis counts from the end. These rewrite one that does, or require that opset for an unknown rank:
/// the attribute `axis` of input 0, and a constant input that lists axes.
void write_axis_from_front(NodeWriter& node, int64_t axis);
void write_axes_from_front(NodeWriter& node, size_t index, std::optional<size_t> rank);

}  // namespace edgewise::ops
