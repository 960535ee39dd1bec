#pragma once

#include <vector>

#include "driver/shapes.hpp"
#include "tensor/datum.hpp"

// Made-up inputs for finding out what a graph computes.

namespace edgewise {

/// The shapes to try, in order: small ones first, and then larger ones, which some models need although they declare
/// their sizes open. `ranges` is what apply_shapes gave, and the sizes that the user chose there stay.
std::vector<NamedExtents> probe_shapes(const Graph& graph, const std::map<std::string, ShapeRange>& ranges);

/// Seeded. Floats are signed, 8-bit integers span their range, and wider ones are 0 or 1, which suits ids and masks.
std::vector<Datum> probe_inputs(const Graph& graph, const NamedExtents& shapes);

}  // namespace edgewise
