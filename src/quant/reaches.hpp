#pragma once

#include "quant/calibration.hpp"

// A device without floats needs a grid also for the values that int8 leaves in float. Sixteen bits need no clipping, so
// all that it must know of each is its reach: the largest size that calibration saw.

namespace edgewise {

/// The key under which a Q/DQ file's metadata keeps them.
inline constexpr std::string_view kReachesKey = "edgewise.reaches";

/// Of every float32 value. What only a Softmax reads leaves out the scores that are too low to count.
Reaches measure_reaches(const Graph& graph, TappedRunner& runner);

/// Adds them to the meanings of the values that they name, so that rewrites carry them along.
void note_reaches(Graph& graph, const Reaches& reaches);

/// Also for a value that only rearranges one with a reach.
std::optional<float> reach_of(const Value& value);

/// As JSON. Empty where no value has one.
std::string describe_reaches(Graph& graph);

/// Another tool may have changed the model, so what does not fit is ignored.
void recall_reaches(Graph& graph, std::string_view description);

}  // namespace edgewise
