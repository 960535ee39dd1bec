#include "driver/fabric_report.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "devices/dataflow/footprint.hpp"
#include "devices/dataflow/pipeline.hpp"
#include "driver/device_report.hpp"
#include "runtime/dataflow_executor.hpp"
#include "targets/dataflow/description.hpp"

namespace edgewise {
namespace {

using dataflow::Image;
using dataflow::Network;
using dataflow::Stretch;

std::string precision_of(const dataflow::Code& code, const dataflow::Instruction& layer) {
  const int64_t stream = layer.operands.front().stream;
  const std::string activations = fmt::format("a{}", stream == dataflow::kStored ? 16 : code.stream(stream).bits);
  return layer.weights.count() > 0 ? fmt::format("{}_w{}", activations, layer.weight_bits) : activations;
}

FabricLayer describe_layer(const Image& image, const dataflow::Layer& layer, int64_t index) {
  const dataflow::Instruction& instruction = image.code.instructions[index];
  const dataflow::LayerMapping& mapped = image.mapping.layers[index];
  const dataflow::Resources needs = dataflow::needs_of_piece(layer, mapped) * mapped.pieces();
  return {layer.name,
          instruction.operation,
          precision_of(image.code, instruction),
          instruction.macs,
          mapped.clusters,
          needs.units,
          needs.bytes,
          layer.rows * dataflow::cycles_per_row(image.fabric, layer, mapped.pieces(), mapped.units)};
}

int64_t bytes_over_link(const Network& network, Stretch context) {
  std::vector<bool> leaves(network.size(), false);
  int64_t bytes = 0;
  for (int64_t index = std::ssize(network); index-- > context.begin;) {
    const dataflow::Layer& layer = network[index];
    for (const dataflow::Edge& edge : layer.inputs) {
      if (context.contains(index) && !context.contains(edge.source)) bytes += edge.frame_bytes();
      if (!context.contains(index) && context.contains(edge.source)) leaves[edge.source] = true;
    }
    if (context.contains(index) && (layer.is_output || leaves[index])) bytes += layer.rows * layer.row_bytes;
  }
  return bytes;
}

FabricContext describe_context(const Image& image, const Network& network, Stretch layers) {
  const dataflow::Fabric& fabric = image.fabric;
  const auto on_link = [&](int64_t bytes) { return static_cast<double>(bytes) / fabric.host_bytes_per_cycle; };
  FabricContext context;
  int64_t weight_bytes = 0;
  for (int64_t index = layers.begin; index < layers.end; ++index) {
    context.layers.push_back(describe_layer(image, network[index], index));
    weight_bytes += network[index].channels * network[index].channel_weight_bytes;
  }
  for (int64_t cluster = 0; cluster < fabric.clusters; ++cluster) {
    context.clusters.push_back(dataflow::use_of_cluster(network, image.mapping, layers, cluster));
  }
  context.slowest_layer = std::ranges::max_element(context.layers, {}, &FabricLayer::cycles) - context.layers.begin();
  context.load_cycles = std::llround(fabric.switch_cycles + on_link(weight_bytes));
  context.host_cycles = std::llround(on_link(bytes_over_link(network, layers)));
  const int64_t simulated = dataflow::run_pipeline(fabric, network, image.mapping, layers, 1).frame_ends.front();
  context.first_cycles = std::max(simulated, context.host_cycles);
  return context;
}

}  // namespace

std::optional<FabricEstimate> estimate_fabric(const Program& program) {
  const runtime::DataflowExecutor executor(program, {});
  if (executor.regions().empty()) return std::nullopt;
  const Image& first = executor.regions().front().image;
  FabricEstimate estimate{.device = dataflow::describe(first.fabric),
                          .fabric = first.fabric,
                          .batch = first.search.batch,
                          .above_bound = first.search.cycles / first.search.least_cycles - 1,
                          .host_steps = count_host_steps(program)};
  for (const runtime::DataflowExecutor::Region& region : executor.regions()) {
    const Network network = dataflow::network_of(region.image.code);
    for (const Stretch& layers : region.image.mapping.contexts) {
      estimate.contexts.push_back(describe_context(region.image, network, layers));
    }
  }
  const bool stays_loaded = estimate.contexts.size() == 1;
  if (stays_loaded) estimate.contexts.front().load_cycles = 0;
  const auto batch = static_cast<double>(estimate.batch);
  const auto cycles_of = [&](const FabricContext& context) {
    return static_cast<double>(context.load_cycles + context.first_cycles) +
           (batch - 1) * static_cast<double>(context.period());
  };
  double cycles = 0;
  for (const FabricContext& context : estimate.contexts) {
    cycles += cycles_of(context);
  }
  const double hertz = 1e6 * first.fabric.megahertz;
  estimate.latency_ms = 1000 * cycles / hertz;
  estimate.frames_per_second =
      stays_loaded ? hertz / static_cast<double>(estimate.contexts.front().period()) : batch * hertz / cycles;
  estimate.bottleneck = std::ranges::max_element(estimate.contexts, {}, cycles_of) - estimate.contexts.begin();
  return estimate;
}

}  // namespace edgewise
