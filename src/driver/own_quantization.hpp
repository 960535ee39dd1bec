#pragma once

#include "driver/compile.hpp"
#include "targets/common/target.hpp"

namespace edgewise {

/// Calibrates a graph of static shapes with the target's own quantizer. The engine gets the default preprocessing if
/// the samples are images.
MeasuredAccuracy apply_own_quantizer(Graph& graph, const Target& target, const CompileOptions& options, Engine& engine,
                                     Listener& listener);

/// Fails on options that steer Edgewise's quantizer, and so would do nothing.
void check_options_for_own_quantizer(const Target& target, const CompileOptions& options);

}  // namespace edgewise
