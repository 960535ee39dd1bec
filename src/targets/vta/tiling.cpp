#include "targets/vta/tiling.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "targets/vta/reach.hpp"

namespace edgewise::vta {
namespace {

/// Of a layer's first loads and its last store. The rest overlaps the layers beside it.
constexpr double kExposedShare = 0.25;

/// The sizes that cut `extent` most evenly into one part, two, and so on, thinned out where they lie close.
std::vector<int64_t> even_sizes(int64_t extent, int64_t most) {
  constexpr int64_t kFinestPercent = 10;
  std::vector<int64_t> sizes;
  for (int64_t size = std::min(extent, most); size >= 1; size -= std::max<int64_t>(size * kFinestPercent / 100, 1)) {
    size = ceil_divide(extent, ceil_divide(extent, size));
    sizes.push_back(size);
  }
  return sizes;
}

double real(int64_t number) { return static_cast<double>(number); }

/// What one term needs for a tile.
struct TermPlan {
  Tiling::Chunk chunk;
  int64_t chunks;
  int64_t input_size;   // of a chunk
  int64_t weight_size;  // likewise
  double input_cycles;  // for all chunks
  double weight_cycles;
  double compute_cycles;
  double uops;  // of a chunk
};

class Planner {
 public:
  /// `parts` is 2 for double buffering, or 1.
  Planner(const CostModel& costs, const Layer& layer, int64_t parts)
      : costs_(costs),
        config_(costs.config),
        layer_(layer),
        parts_(parts),
        output_blocks_(ceil_divide(layer.output.shape.channels, config_.block())),
        // The last entry is for the constant that multiplies a bias.
        input_capacity_(std::min(config_.depth(Memory::kInp) - 1, kMostIterations)),
        weight_capacity_(std::min(config_.depth(Memory::kWgt), kMostIterations)),
        sum_capacity_(
            std::min({config_.depth(Memory::kAcc), int64_t{1} << config_.alu_source_bits(), kMostIterations})) {}

  void propose(std::vector<Tiling>& tilings) {
    const ImageShape& shape = layer_.output.shape;
    for (const int64_t blocks : even_sizes(output_blocks_, sum_capacity_)) {
      measure_spans(blocks);
      for (const int64_t columns : even_sizes(shape.width, sum_capacity_ / blocks)) {
        for (const int64_t rows : even_sizes(shape.height, sum_capacity_ / blocks / columns)) {
          propose_chunks({rows, columns, blocks}, tilings);
        }
      }
    }
  }

  bool fits_smallest() {
    std::vector<Tiling> tilings;
    measure_spans(1);
    propose_chunks({}, tilings);
    return !tilings.empty();
  }

 private:
  /// The most blocks of inputs that a tile reads, and that one of its blocks does.
  struct Spans {
    int64_t of_tile = 0;
    int64_t of_block = 0;
  };

  void measure_spans(int64_t blocks) {
    spans_.clear();
    for (const Term& term : layer_.terms) {
      Spans& spans = spans_.emplace_back();
      for (int64_t block = 0; block < output_blocks_; ++block) {
        spans.of_block = std::max(spans.of_block, input_blocks(config_, term, {block, block + 1}).size());
        if (block % blocks != 0) continue;
        spans.of_tile = std::max(spans.of_tile, input_blocks(config_, term, {block, block + blocks}).size());
      }
    }
  }

  void propose_chunks(Tiling tiling, std::vector<Tiling>& tilings) const {
    for (const bool multiplies_bias : {true, false}) {
      if (multiplies_bias && layer_.bias.empty()) continue;
      tiling.multiplies_bias = multiplies_bias;
      // Large chunks need few instructions, and small ones start the products sooner.
      for (int64_t most_blocks = kMostIterations; most_blocks >= 1;) {
        std::vector<TermPlan> plans;
        for (size_t index = 0; index < layer_.terms.size(); ++index) {
          if (std::optional<TermPlan> plan = plan_term(tiling, index, most_blocks)) plans.push_back(*plan);
        }
        if (plans.size() < layer_.terms.size()) break;
        for (const bool keeps_weights : {true, false}) {
          tiling.keeps_weights = keeps_weights;
          tilings.push_back(completed(tiling, plans));
          if (tiling.blocks == output_blocks_ || is_one_place(tiling)) break;
        }
        const auto blocks_of = [](const TermPlan& plan) { return plan.chunk.blocks; };
        most_blocks = blocks_of(std::ranges::max(plans, {}, blocks_of)) / 2;
      }
    }
  }

  bool is_one_place(const Tiling& tiling) const {
    const ImageShape& shape = layer_.output.shape;
    return tiling.rows == shape.height && tiling.columns == shape.width && shape.batch <= config_.batch();
  }

  /// Beside its results, a tile holds a vector for each block, or the widened inputs of a maximum.
  int64_t sum_size(const Tiling& tiling, int64_t input_size) const {
    const bool has_vectors = !layer_.bias.empty() || !layer_.lows.empty();
    const int64_t extra = layer_.takes_maximum ? input_size : has_vectors ? tiling.blocks : 0;
    return tiling.rows * tiling.columns * tiling.blocks + extra;
  }

  std::optional<TermPlan> plan_term(const Tiling& tiling, size_t index, int64_t most_blocks) const {
    const Term& term = layer_.terms[index];
    const Spans& spans = spans_[index];
    const int64_t bias_tiles = index == 0 && tiling.multiplies_bias ? tiling.blocks : 0;
    const int64_t spare_sums = sum_capacity_ / (layer_.takes_maximum ? parts_ : 1) - sum_size(tiling, 0);
    if (spare_sums < 0) return std::nullopt;
    const int64_t input_room = std::min(input_capacity_ / parts_, layer_.takes_maximum ? spare_sums : kMostIterations);
    for (int64_t kernel_rows = term.y.kernel; kernel_rows >= 1; kernel_rows /= 2) {
      const int64_t pixels = most_rows(term.y, tiling.rows, kernel_rows) * most_columns(term.x, tiling.columns);
      const int64_t taps = term.shares_taps ? 1 : kernel_rows * term.x.kernel;
      const int64_t tiles_per_block = taps * (is_diagonal(config_, term) ? 1 : tiling.blocks);
      const int64_t blocks = std::min({most_blocks, spans.of_tile, input_room / pixels,
                                       (weight_capacity_ / parts_ - bias_tiles) / tiles_per_block});
      if (blocks < 1) continue;
      const Tiling::Chunk chunk = {ceil_divide(spans.of_tile, ceil_divide(spans.of_tile, blocks)), kernel_rows};
      TermPlan plan{.chunk = chunk,
                    .chunks = ceil_divide(spans.of_tile, chunk.blocks) * ceil_divide(term.y.kernel, kernel_rows),
                    .input_size = chunk.blocks * pixels,
                    .weight_size = chunk.blocks * tiles_per_block + bias_tiles};
      count_cycles(tiling, term, spans, plan);
      plan.weight_cycles += costs_.transfer_cycles(Memory::kWgt, 0, real(bias_tiles));
      return plan;
    }
    return std::nullopt;
  }

  void count_cycles(const Tiling& tiling, const Term& term, const Spans& spans, TermPlan& plan) const {
    const double row_chunks = real(ceil_divide(term.y.kernel, plan.chunk.kernel_rows));
    const double pairs = real(tiling.blocks * spans.of_block);
    const double taps = real(term.y.kernel * term.x.kernel);
    const double overhead = real(plan.chunks) * costs_.instruction_cycles;
    const bool is_one_row = tiling.columns == term.x.output && (plan.chunk.kernel_rows > 1 || term.y.stride == 1);
    const double planes = real(spans.of_tile) * row_chunks;
    const double rows = planes * real(is_one_row ? 1 : most_rows(term.y, tiling.rows, plan.chunk.kernel_rows));
    const double inputs = planes * real(plan.input_size) / real(plan.chunk.blocks);
    plan.input_cycles = costs_.transfer_cycles(Memory::kInp, rows, inputs);
    plan.weight_cycles =
        costs_.transfer_cycles(Memory::kWgt, real(plan.chunks), pairs * (term.shares_taps ? row_chunks : taps));

    const double steps = pairs * taps * real(tiling.rows * tiling.columns);
    plan.compute_cycles = layer_.takes_maximum
                              ? steps * costs_.tensor_step_cycles + 2 * inputs * costs_.gemm_step_cycles
                              : steps * costs_.gemm_step_cycles;
    // Taps at the borders go apart, and so does each tap where too few results lie between its steps.
    const bool is_hazardous = tiling.rows * tiling.blocks < config_.hazard_distance;
    const int64_t border_taps = term.x.pad_begin + term.x.pad_end > 0 ? ceil_divide(term.x.kernel, 2) : 1;
    plan.compute_cycles += overhead * real(is_hazardous ? plan.chunk.kernel_rows * term.x.kernel : border_taps);
    const int64_t unrolled = is_diagonal(config_, term) ? 1 : std::min(tiling.blocks, plan.chunk.blocks);
    plan.uops = real(plan.chunk.kernel_rows * term.x.kernel * tiling.rows * unrolled);
  }

  /// With a slot for each of the chunks that come again, if they all fit.
  static Division divided(int64_t capacity, int64_t size, int64_t recurring) {
    const int64_t most = capacity / size;
    return {capacity, size, std::min(std::max<int64_t>(recurring <= most ? recurring : 0, 2), most)};
  }

  Tiling completed(Tiling tiling, std::span<const TermPlan> plans) const {
    TermPlan all = {};
    for (const TermPlan& plan : plans) {
      tiling.chunks.push_back(plan.chunk);
      all.chunks += plan.chunks;
      all.input_size = std::max(all.input_size, plan.input_size);
      all.weight_size = std::max(all.weight_size, plan.weight_size);
      all.input_cycles += plan.input_cycles;
      all.weight_cycles += plan.weight_cycles;
      all.compute_cycles += plan.compute_cycles;
      all.uops += plan.uops * real(plan.chunks);
    }
    const ImageShape& shape = layer_.output.shape;
    const int64_t down = ceil_divide(shape.height, tiling.rows);
    const int64_t across = ceil_divide(shape.width, tiling.columns);
    const int64_t places = down * across * ceil_divide(shape.batch, config_.batch());
    const int64_t depths = ceil_divide(output_blocks_, tiling.blocks);
    const bool inputs_recur = depths > 1 && layer_.terms.front().groups == 1;
    const int64_t recurring_inputs = inputs_recur ? all.chunks * (tiling.keeps_weights ? places : 1) : 0;
    const int64_t recurring_weights = places > 1 ? all.chunks * (tiling.keeps_weights ? 1 : depths) : 0;
    tiling.inputs = divided(input_capacity_, all.input_size, recurring_inputs);
    tiling.weights = divided(weight_capacity_, all.weight_size, recurring_weights);
    tiling.sums = divided(sum_capacity_, sum_size(tiling, all.input_size), 0);

    const double tiles = real(places * depths);
    const bool inputs_stay = inputs_recur && tiling.inputs.count >= recurring_inputs;
    const double loads = all.input_cycles * (inputs_stay ? real(places) : tiles) +
                         all.weight_cycles * (tiling.weights.count >= recurring_weights ? real(depths) : tiles);
    // Micro-ops hold addresses, so each meeting of slots, at each kind of border, has its own.
    const int64_t borders = std::min<int64_t>(down, 3) * std::min<int64_t>(across, 3);
    const double variants = real(std::lcm(tiling.inputs.count, tiling.weights.count) * tiling.sums.count * borders);
    const double uop_loads = costs_.transfer_cycles(Memory::kUop, 1, all.uops / real(all.chunks)) *
                             std::min(variants, tiles * real(all.chunks));
    const double first_loads = (all.input_cycles + all.weight_cycles) / real(all.chunks);
    tiling.estimated_cycles =
        overlapped(tiling, tiles, loads, all.compute_cycles) + uop_loads + kExposedShare * first_loads;
    return tiling;
  }

  /// Adds what follows the products of each tile, and lets the three modules work side by side where they can.
  double overlapped(const Tiling& tiling, double tiles, double loads, double products) const {
    const ImageShape& shape = layer_.output.shape;
    const double results = real(tiling.rows * tiling.columns * tiling.blocks);
    const double passes = real(layer_.planes > 0 ? layer_.planes - 1 : std::ssize(layer_.terms) + 2);
    const double bias = layer_.bias.empty()      ? 0
                        : tiling.multiplies_bias ? costs_.gemm_step_cycles
                                                 : costs_.tensor_step_cycles;
    const double tail = results * (costs_.gemm_step_cycles + bias + passes * costs_.immediate_step_cycles) +
                        (passes + 2) * costs_.instruction_cycles;
    const double rows = real(tiling.blocks * (tiling.columns == shape.width ? 1 : tiling.rows));
    const double store = costs_.transfer_cycles(Memory::kOut, rows, results);
    const double stores = real(std::max<int64_t>(layer_.planes, 1)) * store;
    // The planes of one tile leave between the chunks of the next.
    const double waits = tiling.sums.count > 1 ? std::max(stores - store - products, 0.0) : stores;
    // Tiles at the ends are smaller than the rest.
    const double filled = real(elements_of(config_, shape)) / results;
    const double computes = filled * (products + tail + waits) + (tiles - filled) * passes * costs_.instruction_cycles;
    const double both = parts_ > 1 ? std::max(computes, loads * filled / tiles) : computes + loads;
    return std::max(both, filled * stores) + kExposedShare * store;
  }

  const CostModel& costs_;
  const Config& config_;
  const Layer& layer_;
  int64_t parts_;
  int64_t output_blocks_;
  int64_t input_capacity_;
  int64_t weight_capacity_;
  int64_t sum_capacity_;
  std::vector<Spans> spans_;  // by term
};

}  // namespace

std::vector<Tiling> propose_tilings(const CostModel& costs, const Layer& layer, size_t most) {
  std::vector<Tiling> tilings;
  Planner(costs, layer, 2).propose(tilings);
  if (tilings.empty()) Planner(costs, layer, 1).propose(tilings);
  std::ranges::stable_sort(tilings, {}, &Tiling::estimated_cycles);
  tilings.resize(std::min(tilings.size(), most));
  return tilings;
}

bool fits_device(const Config& config, const Layer& layer) {
  const auto fits_segment = [&](const ImageShape& shape, int64_t planes) {
    return bytes_of(config, OutputPort{0, shape, planes}) <= kUsableSegmentBytes;
  };
  // A pool's window has no weights that would bound it, and each tap is looked at.
  const auto has_room = [&](const Term& term) {
    return fits_segment(term.input.shape, 0) && std::max(term.y.kernel, term.x.kernel) <= kMostTransferSize;
  };
  const CostModel costs(config);
  return fits_segment(layer.output.shape, layer.planes) && std::ranges::all_of(layer.terms, has_room) &&
         Planner(costs, flattened(layer), 1).fits_smallest();
}

}  // namespace edgewise::vta
