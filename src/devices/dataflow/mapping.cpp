#include "devices/dataflow/mapping.hpp"

#include <algorithm>
#include <set>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "devices/dataflow/pipeline.hpp"

namespace edgewise::dataflow {
namespace {

void check_layer(const Fabric& fabric, const Layer& layer, const LayerMapping& mapped) {
  const auto is_cluster = [&](int64_t cluster) { return cluster >= 0 && cluster < fabric.clusters; };
  if (mapped.pieces() < 1 || mapped.pieces() > layer.channels || !std::ranges::all_of(mapped.clusters, is_cluster)) {
    fail("the pieces of '{}' do not fit its channels or the clusters", layer.name);
  }
  if (mapped.units < 1 || mapped.units > fabric.units_per_piece) {
    fail("a piece of '{}' has {} units, but may have 1 to {}", layer.name, mapped.units, fabric.units_per_piece);
  }
  const auto is_empty = [](int64_t rows) { return rows < 1; };
  if (mapped.buffer_rows.size() != layer.inputs.size() || std::ranges::any_of(mapped.buffer_rows, is_empty)) {
    fail("an input of '{}' has no buffer", layer.name);
  }
}

void check_cluster(const Fabric& fabric, const Network& network, const Mapping& mapping, Stretch context,
                   int64_t cluster) {
  const auto [used, links] = use_of_cluster(network, mapping, context, cluster);
  const auto expect_within = [&](int64_t need, int64_t supply, std::string_view what) {
    if (need <= supply) return;
    fail("cluster {} needs {} {} in the context from '{}' on, but has {}", cluster, need, what,
         network[context.begin].name, supply);
  };
  expect_within(used.controllers, fabric.cluster.controllers, "controllers");
  expect_within(used.units, fabric.cluster.units, "compute units");
  expect_within(used.bytes, fabric.cluster.bytes, "bytes of memory");
  expect_within(links, fabric.links, "links");
}

}  // namespace

Resources needs_of_piece(const Layer& layer, int64_t pieces, int64_t units, int64_t buffer_bytes) {
  const int64_t channels = ceil_divide(layer.channels, pieces);
  const int64_t buffers =
      layer.is_channelwise ? ceil_divide(checked_multiply(buffer_bytes, channels), layer.channels) : buffer_bytes;
  return {1, units, checked_add(checked_multiply(channels, layer.channel_weight_bytes), buffers)};
}

Resources needs_of_piece(const Layer& layer, const LayerMapping& mapped) {
  int64_t buffer_bytes = 0;
  for (size_t input = 0; input < layer.inputs.size(); ++input) {
    buffer_bytes =
        checked_add(buffer_bytes, checked_multiply(mapped.buffer_rows[input], layer.inputs[input].row_bytes));
  }
  return needs_of_piece(layer, mapped.pieces(), mapped.units, buffer_bytes);
}

int64_t cycles_per_row(const Fabric& fabric, const Layer& layer, int64_t pieces, int64_t units) {
  const int64_t macs = checked_multiply(ceil_divide(layer.channels, pieces), layer.channel_macs);
  return std::max<int64_t>(ceil_divide(macs, units * fabric.macs_per_cycle), 1);
}

ClusterUse use_of_cluster(const Network& network, const Mapping& mapping, Stretch context, int64_t cluster) {
  Resources used;
  std::set<int64_t> entering;
  for (int64_t index = context.begin; index < context.end; ++index) {
    const Layer& layer = network[index];
    const LayerMapping& mapped = mapping.layers[index];
    const int64_t pieces = std::ranges::count(mapped.clusters, cluster);
    if (pieces == 0) continue;
    for (const Edge& edge : layer.inputs) {
      if (!context.contains(edge.source)) continue;
      const LayerMapping& source = mapping.layers[edge.source];
      if (std::ranges::count(source.clusters, cluster) < source.pieces()) entering.insert(edge.source);
    }
    const Resources piece = needs_of_piece(layer, mapped);
    used.controllers += piece.controllers * pieces;
    used.units += piece.units * pieces;
    used.bytes = checked_add(used.bytes, checked_multiply(piece.bytes, pieces));
  }
  return {used, std::ssize(entering)};
}

void validate(const Fabric& fabric, const Network& network, const Mapping& mapping) {
  int64_t next = 0;
  for (const Stretch& context : mapping.contexts) {
    if (context.begin != next || context.end <= next) fail("the contexts do not follow each other");
    next = context.end;
  }
  if (next != std::ssize(network) || mapping.layers.size() != network.size()) fail("not every layer is mapped once");
  for (size_t index = 0; index < network.size(); ++index) {
    check_layer(fabric, network[index], mapping.layers[index]);
  }
  for (const Stretch& context : mapping.contexts) {
    for (int64_t index = context.begin + 1; index < context.end; ++index) {
      if (network[index].follows_host) fail("'{}' waits for the host within a context", network[index].name);
    }
    for (int64_t cluster = 0; cluster < fabric.clusters; ++cluster) {
      check_cluster(fabric, network, mapping, context, cluster);
    }
    // The second frame meets what the first has left in the buffers.
    const PipelineRun run = run_pipeline(fabric, network, mapping, context, 2);
    if (run.deadlock) fail("{}", *run.deadlock);
  }
}

}  // namespace edgewise::dataflow
