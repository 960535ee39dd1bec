#pragma once

#include <map>

#include "devices/vta/config.hpp"
#include "targets/common/target.hpp"

namespace edgewise::vta {

/// What a Conv, Gemm or MatMul must meet, on any configuration.
std::span<const Constraint> layer_constraints();

/// By the names of the user's nodes.
struct LoweringReport {
  std::map<std::string_view, std::vector<std::string>> on_host;  // integer layers, by the reason
  std::vector<std::string> rounded_again;
};

/// Makes ShiftLayers of all that the device can compute in a graph whose data moves as codes. A layer that ends in
/// codes does so on the device. Any other gives its exact sums, which the host finishes in float. It does not look into
/// bodies.
void lower_to_shift_layers(const Config& config, Graph& graph, LoweringReport& report);

}  // namespace edgewise::vta
