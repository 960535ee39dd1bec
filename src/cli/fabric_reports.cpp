#include "cli/fabric_reports.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/table.hpp"

namespace edgewise::cli {
namespace {

std::string bottleneck_of(const FabricContext& context) {
  return context.is_held_by_host() ? "the host's link" : context.layers[context.slowest_layer].name;
}

Table layer_table(const FabricContext& context) {
  Table layers("lllrrrrl");
  layers.add({"Layer", "Operation", "Bits", "MACs", "Units", "Memory", "Cycles", "Clusters"});
  for (const FabricLayer& layer : context.layers) {
    layers.add({shorten(layer.name), layer.operation, layer.precision,
                layer.macs > 0 ? format_magnitude(layer.macs) : "", with_commas(layer.units), format_bytes(layer.bytes),
                with_commas(layer.cycles), join(layer.clusters, " ")});
  }
  return layers;
}

Table cluster_table(const FabricContext& context, const dataflow::Fabric& fabric) {
  const auto share = [](int64_t used, int64_t supply) { return fmt::format("{} of {}", used, supply); };
  Table clusters("lrrrr");
  clusters.add({"Cluster", "Controllers", "Units", "Memory", "Links"});
  for (size_t index = 0; index < context.clusters.size(); ++index) {
    const dataflow::ClusterUse& use = context.clusters[index];
    clusters.add({std::to_string(index), share(use.resources.controllers, fabric.cluster.controllers),
                  share(use.resources.units, fabric.cluster.units),
                  fmt::format("{} of {}", format_bytes(use.resources.bytes), format_bytes(fabric.cluster.bytes)),
                  share(use.links, fabric.links)});
  }
  return clusters;
}

Table context_table(const FabricEstimate& estimate) {
  Table contexts("lrrrrl");
  contexts.add({"Context", "Layers", "Cycles to load", "First frame", "Each further", "Held by"});
  for (size_t index = 0; index < estimate.contexts.size(); ++index) {
    const FabricContext& context = estimate.contexts[index];
    contexts.add({std::to_string(index), with_commas(std::ssize(context.layers)), with_commas(context.load_cycles),
                  with_commas(context.first_cycles), with_commas(context.period()), shorten(bottleneck_of(context))});
  }
  return contexts;
}

Json context_json(const FabricContext& context) {
  Json json;
  json["cycles"] = {{"load", context.load_cycles},
                    {"first_frame", context.first_cycles},
                    {"further_frame", context.period()},
                    {"host_link", context.host_cycles}};
  json["bottleneck"] = bottleneck_of(context);
  for (const dataflow::ClusterUse& use : context.clusters) {
    json["clusters"].push_back({{"controllers", use.resources.controllers},
                                {"units", use.resources.units},
                                {"bytes", use.resources.bytes},
                                {"links", use.links}});
  }
  for (const FabricLayer& layer : context.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"operation", layer.operation},
                              {"precision", layer.precision},
                              {"macs", layer.macs},
                              {"clusters", layer.clusters},
                              {"units", layer.units},
                              {"bytes", layer.bytes},
                              {"cycles", layer.cycles}});
  }
  return json;
}

}  // namespace

std::string summary_of(const FabricEstimate& estimate) {
  return fmt::format(
      "{:.1f} frames/s and {:.3f} ms for a batch of {} in {}, modelled and not measured; {} on the processor come on "
      "top",
      estimate.frames_per_second, estimate.latency_ms, estimate.batch,
      count_of(std::ssize(estimate.contexts), "context"), count_of(estimate.host_steps, "step"));
}

std::string search_summary_of(const FabricEstimate& estimate) {
  return fmt::format("its time is {:.1f}% above the lower bound", 100 * estimate.above_bound);
}

std::string as_text(const FabricEstimate& estimate, bool has_details) {
  std::string text;
  for (size_t index = 0; has_details && index < estimate.contexts.size(); ++index) {
    const FabricContext& context = estimate.contexts[index];
    text += fmt::format("\nContext {}\n{}\n{}", index, layer_table(context).to_string(),
                        cluster_table(context, estimate.fabric).to_string());
  }
  Table facts("ll");
  facts.add({"Device", estimate.device});
  facts.add({"Speed", summary_of(estimate)});
  facts.add({"Bottleneck", fmt::format("{}, in context {}", bottleneck_of(estimate.contexts[estimate.bottleneck]),
                                       estimate.bottleneck)});
  facts.add({"Mapping", search_summary_of(estimate)});
  return fmt::format("{}\nModelled for the fabric\n{}\n{}", text, context_table(estimate).to_string(),
                     facts.to_string());
}

Json estimate_json(const FabricEstimate& estimate) {
  const dataflow::Fabric& fabric = estimate.fabric;
  Json json;
  json["basis"] = "modelled";
  json["device"] = estimate.device;
  json["batch"] = estimate.batch;
  json["latency_ms"] = estimate.latency_ms;
  json["fps"] = estimate.frames_per_second;
  json["above_lower_bound"] = estimate.above_bound;
  json["host_steps_not_counted"] = estimate.host_steps;
  json["bottleneck"] = {{"context", estimate.bottleneck},
                        {"name", bottleneck_of(estimate.contexts[estimate.bottleneck])}};
  json["cluster"] = {{"controllers", fabric.cluster.controllers},
                     {"units", fabric.cluster.units},
                     {"bytes", fabric.cluster.bytes},
                     {"links", fabric.links}};
  for (const FabricContext& context : estimate.contexts) {
    json["contexts"].push_back(context_json(context));
  }
  return json;
}

}  // namespace edgewise::cli
