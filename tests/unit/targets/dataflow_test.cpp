#include <limits>

#include <gtest/gtest.h>

#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "devices/dataflow/pipeline.hpp"
#include "support/scratch.hpp"
#include "targets/dataflow/mapper/costs.hpp"
#include "targets/dataflow/mapper/mapper.hpp"

namespace edgewise::dataflow {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

const Fabric kRoomy = {4, {8, 16, 1 << 20}, 16, 4, 16, 100, 8, 1000};

/// Every `stride`th row of the source gives `repeats` rows.
Edge edge_from(const Network& network, int64_t source, int64_t window = 1, int64_t stride = 1, int64_t repeats = 1) {
  Edge edge = {source, source == kHost ? 16 : network[source].rows, source == kHost ? 64 : network[source].row_bytes};
  for (int64_t row = 0; row < ceil_divide(edge.rows * repeats, stride); ++row) {
    const int64_t first = row * stride / repeats - window / 2;
    edge.windows.push_back({std::max<int64_t>(first, 0), std::min(first + window, edge.rows)});
  }
  return edge;
}

/// Windows, strides, upsampling, whole operands, skips and several ends.
Network random_network(Random& random, int64_t size, int64_t most_channels) {
  Network network;
  for (int64_t index = 0; index < size; ++index) {
    const int64_t source =
        index == 0 || random.chance(0.05F) ? kHost : random.integer(std::max<int64_t>(index - 2, 0), index - 1);
    const int64_t window = 2 * random.integer(0, 2) + 1;
    Edge main = edge_from(network, source, window, random.chance(0.15F) ? 2 : 1);
    if (random.chance(0.15F) && main.rows < 16) main = edge_from(network, source, 1, 1, 2);
    Layer layer{.name = fmt::format("layer{}", index),
                .inputs = {main},
                .rows = std::ssize(main.windows),
                .row_bytes = random.integer(16, 128),
                .channels = random.integer(1, most_channels),
                .channel_macs = random.integer(50, 3000),
                .channel_weight_bytes = random.integer(0, 600),
                .is_channelwise = random.chance(0.3F),
                .is_output = index + 1 == size};
    if (index > 1 && random.chance(0.5F)) {
      Edge skip = edge_from(network, random.integer(std::max<int64_t>(index - 6, 0), index - 1));
      if (skip.rows != layer.rows) skip.windows.assign(layer.rows, {0, skip.rows});
      layer.inputs.push_back(skip);
    }
    network.push_back(layer);
  }
  return network;
}

Fabric random_fabric(Random& random, int64_t most_clusters, int64_t most_controllers) {
  const int64_t controllers = random.integer(1, most_controllers);
  return {
      .clusters = random.integer(1, most_clusters),
      .cluster = {controllers, random.integer(controllers, 3 * controllers), random.integer(4000, 8000 * controllers)},
      .links = random.integer(1, 2 * controllers),
      .units_per_piece = random.integer(1, 3),
      .macs_per_cycle = 8,
      .megahertz = 100,
      .host_bytes_per_cycle = random.uniform(0.5F, 8),
      .switch_cycles = random.uniform(0, 20'000)};
}

std::optional<MapResult> try_to_map(const Fabric& fabric, const Network& network, const MapOptions& options = {}) {
  try {
    return map_network(fabric, network, options);
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find("of memory"), std::string_view::npos) << error.what();
    return std::nullopt;
  }
}

/// Tries every split, count of units and cluster for every layer of a context.
class ExhaustiveSearch {
 public:
  ExhaustiveSearch(const Fabric& fabric, const Network& network, const BufferPlan& buffers, Stretch context)
      : fabric_(fabric), used_(fabric.clusters) {
    for (int64_t index = context.begin; index < context.end; ++index) {
      part_.push_back(network[index]);
      for (Edge& edge : part_.back().inputs) {
        edge.source = context.contains(edge.source) ? edge.source - context.begin : kHost;
      }
      mapping_.layers.push_back({.buffer_rows = buffers.rows_of(index, context)});
    }
    mapping_.contexts = {{0, std::ssize(part_)}};
    search(0, 0);
  }

  double shortest_period = kInfinity;

 private:
  void search(size_t index, double period) {
    if (period >= shortest_period) return;
    if (index == part_.size()) return accept(period);
    const Layer& layer = part_[index];
    for (int64_t pieces = 1; pieces <= layer.channels; ++pieces) {
      for (int64_t units = fabric_.units_per_piece; units >= 1; --units) {
        mapping_.layers[index].units = units;
        const auto own = static_cast<double>(layer.rows * cycles_per_row(fabric_, layer, pieces, units));
        put_pieces(index, pieces, 0, std::max(period, own));
      }
    }
  }

  void put_pieces(size_t index, int64_t left, int64_t first_cluster, double period) {
    if (left == 0) return search(index + 1, period);
    LayerMapping& layer = mapping_.layers[index];
    const Resources piece = {1, layer.units, 0};
    for (int64_t cluster = first_cluster; cluster < fabric_.clusters; ++cluster) {
      used_[cluster] = used_[cluster] + piece;
      layer.clusters.push_back(cluster);
      if (used_[cluster].fits(fabric_.cluster)) put_pieces(index, left - 1, cluster, period);
      layer.clusters.pop_back();
      used_[cluster] = used_[cluster] - piece;
    }
  }

  void accept(double period) {
    try {
      validate(fabric_, part_, mapping_);
      shortest_period = period;
    } catch (const Error&) {
      return;
    }
  }

  const Fabric& fabric_;
  Network part_;
  Mapping mapping_;
  std::vector<Resources> used_;
};

double optimum_of(const Fabric& fabric, const Network& network, int64_t batch) {
  const BufferPlan buffers(network);
  const Costs costs(fabric, network, buffers, batch);
  std::vector<double> best(network.size() + 1, kInfinity);
  best[0] = 0;
  for (int64_t end = 1; end <= std::ssize(network); ++end) {
    for (int64_t begin = 0; begin < end; ++begin) {
      const double period = ExhaustiveSearch(fabric, network, buffers, {begin, end}).shortest_period;
      best[end] = std::min(best[end], best[begin] + costs.overheads_of({begin, end}).cycles(period));
    }
  }
  return best.back();
}

TEST(DataflowMapper, ComesWithinFivePercentOfExhaustiveSearch) {
  int mapped = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Network network = random_network(random, random.integer(2, 6), 4);
    const Fabric fabric = random_fabric(random, 2, 3);
    const int64_t batch = random.integer(1, 8);
    const double optimum = optimum_of(fabric, network, batch);
    const std::optional<MapResult> result = try_to_map(fabric, network, {.batch = batch});
    ASSERT_EQ(result.has_value(), optimum < kInfinity);
    if (!result) continue;
    ++mapped;
    EXPECT_LE(result->cycles, 1.05 * optimum);
    EXPECT_GE(result->cycles, 0.999999 * optimum);
    EXPECT_LE(result->least_cycles, 1.000001 * optimum);
  }
  EXPECT_GT(mapped, 120);
}

TEST(DataflowMapper, GivesValidMappingsThatRunAtTheirModelledRate) {
  constexpr int64_t kFrames = 12;
  int mapped = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Network network = random_network(random, random.integer(5, 60), 24);
    const Fabric fabric = random_fabric(random, 6, 12);
    const std::optional<MapResult> result = try_to_map(fabric, network, {.effort = 1});
    if (!result) continue;
    ++mapped;
    EXPECT_NO_THROW(validate(fabric, network, result->mapping));
    EXPECT_LE(result->least_cycles, result->cycles);
    const BufferPlan buffers(network);
    const Costs costs(fabric, network, buffers, kFrames);
    for (const Stretch& context : result->mapping.contexts) {
      const auto layers = std::span(result->mapping.layers).first(context.end).subspan(context.begin);
      const double period = costs.period_of(layers, context.begin);
      double fill = 0;
      for (int64_t a = context.begin; a < context.end; ++a) {
        for (int64_t b = context.begin; b < context.end; ++b) {
          fill = std::max(fill, buffers.start_of(a) - buffers.start_of(b));
        }
      }
      const auto cycles =
          static_cast<double>(run_pipeline(fabric, network, result->mapping, context, kFrames).frame_ends.back());
      EXPECT_GE(cycles, kFrames * period);
      EXPECT_LE(cycles, (kFrames + fill) * period + 1);
    }
  }
  EXPECT_GT(mapped, 40);
}

/// Two layers with windows of three rows, and a sum of their result and their input.
Network residual_block() {
  Network network;
  for (int64_t index = 0; index < 4; ++index) {
    const bool has_window = index == 1 || index == 2;
    network.push_back(
        {fmt::format("layer{}", index), {edge_from(network, index - 1, has_window ? 3 : 1)}, 16, 64, 8, 576, 72});
  }
  network.back().inputs.push_back(edge_from(network, 0));
  network.back().is_output = true;
  return network;
}

TEST(DataflowBuffers, ASkipMustHoldWhatItsBranchLooksAhead) {
  const Network network = residual_block();
  Mapping mapping = map_network(kRoomy, network).mapping;
  ASSERT_EQ(mapping.contexts.size(), 1U);
  // At full rate it also holds a row for each layer that is at work.
  EXPECT_EQ(mapping.layers[3].buffer_rows[1], 6);
  shrink_buffers(kRoomy, network, {0, 4}, mapping);
  EXPECT_EQ(mapping.layers[3].buffer_rows[1], 3);
  --mapping.layers[3].buffer_rows[1];
  expect_refusal([&] { validate(kRoomy, network, mapping); }, {"deadlock", "from 'layer0' to 'layer3'"});
}

TEST(DataflowBuffers, OneRowBelowTheLeastDeadlocks) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Network network = random_network(random, 12, 4);
    Mapping mapping = map_network(kRoomy, network, {.most_contexts = 1, .effort = 1}).mapping;
    shrink_buffers(kRoomy, network, {0, 12}, mapping);
    EXPECT_FALSE(run_pipeline(kRoomy, network, mapping, {0, 12}, 5).deadlock);
    for (LayerMapping& layer : mapping.layers) {
      for (int64_t& rows : layer.buffer_rows) {
        --rows;
        EXPECT_TRUE(run_pipeline(kRoomy, network, mapping, {0, 12}, 5).deadlock);
        ++rows;
      }
    }
  }
}

TEST(DataflowValidator, FindsEachBrokenBudget) {
  const Network network = residual_block();
  const std::vector<int64_t> rows = {8};
  const Mapping mapping = {{{0, 4}}, {{{0}, 2, rows}, {{1}, 2, rows}, {{0, 1}, 2, rows}, {{0}, 2, {8, 8}}}};
  const Fabric tight = {2, {3, 6, 3488}, 2, 2, 16};
  EXPECT_NO_THROW(validate(tight, network, mapping));
  const auto expect_short = [&](const Fabric& fabric, std::string_view phrase) {
    expect_refusal([&] { validate(fabric, network, mapping); }, {phrase});
  };
  expect_short({2, {2, 6, 3488}, 2, 2, 16}, "3 controllers");
  expect_short({2, {3, 5, 3488}, 2, 2, 16}, "6 compute units");
  expect_short({2, {3, 6, 3487}, 2, 2, 16}, "3488 bytes");
  expect_short({2, {3, 6, 3488}, 1, 2, 16}, "2 links");
  expect_short({2, {3, 6, 3488}, 2, 1, 16}, "2 units");
  expect_short({1, {3, 6, 3488}, 2, 2, 16}, "clusters");
}

TEST(DataflowMapper, TellsWhatIsShort) {
  Network network;
  for (int64_t index = 0; index < 45; ++index) {
    const std::string name = index < 40 ? fmt::format("norm{}", index / 20) : fmt::format("conv{}", index);
    network.push_back({name, {edge_from(network, index - 1)}, 16, 64, 8, 64, 8});
  }
  expect_refusal([&] { map_network(kRoomy, network, {.most_contexts = 1}); },
                 {"45 controllers", "there are 32", "'norm0' (20), 'norm1' (20)", "Allow 2 contexts"});
  expect_refusal([&] { map_network(kRoomy, network, {.most_contexts = 2, .controller_cap = 0.5}); },
                 {"Allow 3 contexts"});
  expect_refusal([&] { map_network(kRoomy, network, {.frames_per_second = 1e9}); }, {"no mapping passes", "'norm0'"});
  network[42].channel_weight_bytes = 2'000'000;
  expect_refusal([&] { map_network(kRoomy, network); }, {"'conv42' needs 2 MB of memory", "1.05 MB"});
}

TEST(DataflowMapper, RepeatsItselfAndNeverLosesByMoreEffort) {
  Random random(5);
  const Network network = random_network(random, 120, 24);
  const MapResult first = map_network(kRoomy, network, {.effort = 0});
  const MapResult better = map_network(kRoomy, network, {.effort = 2});
  EXPECT_NO_THROW(validate(kRoomy, network, first.mapping));
  EXPECT_LT(better.cycles, first.cycles);
  EXPECT_TRUE(better.mapping == map_network(kRoomy, network, {.effort = 2}).mapping);
}

}  // namespace
}  // namespace edgewise::dataflow
