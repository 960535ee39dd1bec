#pragma once

#include <map>

#include "targets/dataflow/lowering/region_builder.hpp"

namespace edgewise::dataflow {

/// By the user's nodes.
struct LoweringReport {
  std::map<std::string, std::vector<std::string>> on_host;  // by the reason
  std::vector<std::string> loose;
};

/// Turns the layers of a graph into as few regions as the host's steps allow, in the order in which they run. The graph
/// stays as it is, and its bodies are not looked into.
std::vector<BuiltRegion> lower_regions(const Fabric& fabric, const Graph& graph, LoweringReport& report);

}  // namespace edgewise::dataflow
