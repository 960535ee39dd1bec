#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/graph.hpp"
#include "quant/range.hpp"

// What a model itself tells of its values. Made-up samples wake few of a trained network's channels, so calibration
// without data widens its ranges by this.

namespace edgewise {

/// By the name that a value means: one range for each channel, or one for all.
using Expectations = std::map<std::string, std::vector<Range>>;

/// A BatchNorm's result has its bias for a mean and its scale for a deviation. Ask before simplification folds it away.
Expectations expect_from_batch_norms(const Graph& graph);

/// Carries ranges through activations. Where none is known, one that is bounded, such as Relu6, gives its bounds.
void expect_from_activations(const Graph& graph, Expectations& expectations);

/// Empty where nothing is expected of the value.
std::span<const Range> expected_of(const Value& value, const Expectations& expectations);

/// The one range of a value that may have been divided by channel factors.
Range expected_range(const Value& value, const Expectations& expectations);

}  // namespace edgewise
