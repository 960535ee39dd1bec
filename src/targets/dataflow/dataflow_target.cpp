#include "targets/dataflow/dataflow_target.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "devices/dataflow/footprint.hpp"
#include "devices/dataflow/image.hpp"
#include "ops/layers/dataflow_region.hpp"
#include "targets/common/host.hpp"
#include "targets/common/schedule.hpp"
#include "targets/dataflow/description.hpp"
#include "targets/dataflow/lowering/partition.hpp"

namespace edgewise::dataflow {
namespace {

/// The regions of a graph and of its bodies. They take turns on one fabric, so they are mapped as one network.
struct Regions {
  Regions(const Fabric& fabric, Graph& whole) {
    move_data_as_codes(whole);
    lower_to_layers(whole);
    for_each_graph(whole, [&](Graph& part) {
      for (BuiltRegion& built : lower_regions(fabric, part, report)) {
        add(part, std::move(built));
      }
    });
  }

  void add(Graph& graph, BuiltRegion built) {
    check(built.code);
    const int64_t first = std::ssize(network);
    for (Layer& layer : network_of(built.code)) {
      for (Edge& edge : layer.inputs) {
        if (edge.source != kHost) edge.source += first;
      }
      layer.follows_host = std::ssize(network) == first;
      network.push_back(std::move(layer));
    }
    all.push_back({&graph, std::move(built), {first, std::ssize(network)}});
  }

  struct Region {
    Graph* graph;
    BuiltRegion built;
    Stretch layers;
  };

  std::vector<Region> all;
  Network network;
  LoweringReport report;
};

Mapping part_of(const Mapping& whole, Stretch layers) {
  Mapping part{.layers = {whole.layers.begin() + layers.begin, whole.layers.begin() + layers.end}};
  for (const Stretch& context : whole.contexts) {
    if (layers.contains(context.begin)) {
      part.contexts.push_back({context.begin - layers.begin, context.end - layers.begin});
    }
  }
  return part;
}

void replace_by_region(Graph& graph, const BuiltRegion& built, Image image) {
  ops::DataflowRegion region;
  for (const Value* output : built.outputs) {
    const Extents extents = extents_of(*output->shape());
    region.output_dtypes.push_back(static_cast<int64_t>(output->dtype()));
    region.output_ranks.push_back(std::ssize(extents));
    region.output_extents.insert(region.output_extents.end(), extents.begin(), extents.end());
  }
  Provenance sources;
  for (const Instruction& layer : image.code.instructions) {
    region.model_macs += layer.macs;
    sources.add(layer.name);
  }
  Patch patch(graph, built.outputs.front()->producer());
  std::vector<Value*> inputs = {patch.constant(encode(std::move(image)))};
  inputs.insert(inputs.end(), built.inputs.begin(), built.inputs.end());
  const Node* node = patch.add_node({region, inputs, built.outputs.size(), {}, sources});
  for (size_t i = 0; i < built.outputs.size(); ++i) {
    patch.replace(built.outputs[i], node->output(i));
  }
  patch.commit();
}

void explain(const Regions& regions, std::vector<std::string>& notes) {
  for (const auto& [reason, names] : regions.report.on_host) {
    notes.push_back(fmt::format("{} left to the processor, because {}: {}.", count_of(std::ssize(names), "step"),
                                reason, quoted_list(names)));
  }
  std::vector<std::string> wide;
  for (const Regions::Region& region : regions.all) {
    for (const Instruction& layer : region.built.code.instructions) {
      if (layer.weight_bits == 16 || (layer.kind == Instruction::Kind::kProduct && layer.bits == 16)) {
        wide.push_back(layer.name);
      }
    }
  }
  if (!wide.empty()) {
    notes.push_back(fmt::format(
        "On the fabric, {} that int8 leaves in float will run in 16 bits, at up to four times the cost: {}.",
        count_of(std::ssize(wide), "layer"), quoted_list(wide)));
  }
  if (regions.report.loose.empty()) return;
  notes.push_back(
      fmt::format("No range is known for the results of {}, so their 16 bits cover the worst case; --calib would make "
                  "them finer: {}.",
                  count_of(std::ssize(regions.report.loose), "layer"), quoted_list(regions.report.loose)));
}

}  // namespace

std::string DataflowTarget::description() const { return fmt::format("{}, beside a processor", describe(fabric_)); }

std::span<const Constraint> DataflowTarget::constraints() const { return host_constraints(); }

Rules DataflowTarget::legalizing_rules() const { return host_legalizing_rules(); }

Program DataflowTarget::compile(Graph region) const {
  std::vector<std::string> notes;
  return compile_with_notes(std::move(region), notes);
}

Program DataflowTarget::compile_with_notes(Graph region, std::vector<std::string>& notes) const {
  Regions regions(fabric_, region);
  if (!regions.all.empty()) {
    const MapResult result = map_network(fabric_, regions.network, options_);
    explain(regions, notes);
    // From the last, so that what a region reads is still there.
    for (auto each = regions.all.rbegin(); each != regions.all.rend(); ++each) {
      replace_by_region(*each->graph, each->built,
                        {fabric_,
                         std::move(each->built.code),
                         part_of(result.mapping, each->layers),
                         {options_.batch, result.cycles, result.least_cycles}});
    }
  }
  fuse_attention(region);
  Program program = schedule(region);
  validate(program);
  return program;
}

void DataflowTarget::check_capacity(Graph region) const {
  const Regions regions(fabric_, region);
  if (!regions.all.empty()) check_bounds(fabric_, regions.network, options_);
}

}  // namespace edgewise::dataflow
