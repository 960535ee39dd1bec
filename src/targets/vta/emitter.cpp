#include "targets/vta/emitter.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "targets/vta/chunk.hpp"

namespace edgewise::vta {
namespace {

constexpr int64_t kLargestCode = std::numeric_limits<int8_t>::max();
constexpr int64_t kLeastCode = std::numeric_limits<int8_t>::min();

/// Half of what one allocation holds.
constexpr int64_t kLongRun = kSegmentBytes / kInstructionBytes / 2;

std::vector<Interval> cut(Interval whole, int64_t size) {
  std::vector<Interval> parts;
  for (int64_t begin = whole.begin; begin < whole.end; begin += size) {
    parts.push_back({begin, std::min(begin + size, whole.end)});
  }
  return parts;
}

/// The weights whose product with 1, 127, 127, ... is `bias`.
void spell_bias(int64_t bias, std::span<int8_t> weights) {
  weights[0] = static_cast<int8_t>(bias % kLargestCode);
  int64_t rest = bias / kLargestCode;
  for (int8_t& weight : weights.subspan(1)) {
    weight = static_cast<int8_t>(std::clamp(rest, -kLargestCode, kLargestCode));
    rest -= weight;
  }
}

}  // namespace

class LayerEmitter {
 public:
  LayerEmitter(Emitter& emitter, const Layer& layer, const Tiling& tiling)
      : emitter_(emitter),
        config_(emitter.config_),
        stream_(emitter.stream_),
        layer_(layer),
        tiling_(tiling),
        inputs_(tiling.inputs, emitter.busy_inputs_),
        weights_(tiling.weights, emitter.busy_weights_),
        sums_(tiling.sums, emitter.busy_sums_),
        is_partly_blind_(has_blind_outputs(layer.terms.front().y) || has_blind_outputs(layer.terms.front().x)) {}

  void run(Emitter::Tiles which) {
    const ImageShape& shape = layer_.output.shape;
    std::vector<Tile> tiles;
    for (int64_t group = 0; group < ceil_divide(shape.batch, config_.batch()); ++group) {
      for (const Interval rows : cut({0, shape.height}, tiling_.rows)) {
        for (const Interval columns : cut({0, shape.width}, tiling_.columns)) {
          for (const Interval blocks : cut({0, ceil_divide(shape.channels, config_.block())}, tiling_.blocks)) {
            tiles.push_back({group, blocks, rows, columns});
          }
        }
      }
    }
    if (tiling_.keeps_weights) std::ranges::stable_sort(tiles, {}, [](const Tile& tile) { return tile.blocks.begin; });
    const int64_t few = std::min<int64_t>(std::ssize(tiles), 2);
    if (which == Emitter::Tiles::kFirstFew) tiles.resize(few);
    if (which == Emitter::Tiles::kLastFew) tiles.erase(tiles.begin(), tiles.end() - few);
    prefetch(tiles);
    for (const Tile& tile : tiles) {
      if (stream_.run_size() > kLongRun) {
        store_planes(leaving_.planes);
        emitter_.end_run();
        inputs_.forget();
        weights_.forget();
      }
      tile_ = tile;
      add_tile();
    }
    store_planes(leaving_.planes);
  }

 private:
  /// A chunk of the tile, by its term and its place there.
  struct Part {
    size_t term;
    Interval blocks;
    Interval kernel_rows;
    bool has_bias;
  };

  std::vector<Part> parts_of_tile() const {
    std::vector<Part> parts;
    for (size_t index = 0; index < layer_.terms.size(); ++index) {
      const Term& term = layer_.terms[index];
      for (const Interval blocks : cut(input_blocks(config_, term, tile_.blocks), tiling_.chunks[index].blocks)) {
        for (const Interval kernel_rows : cut({0, term.y.kernel}, tiling_.chunks[index].kernel_rows)) {
          parts.push_back({index, blocks, kernel_rows, false});
        }
      }
    }
    const auto is_small = [most = kLargestCode * kLargestCode * (config_.block() - 1)](int64_t bias) {
      return std::abs(bias) <= most;
    };
    parts.front().has_bias = tiling_.multiplies_bias && std::ranges::all_of(of_tile(layer_.bias), is_small);
    return parts;
  }

  Chunk chunk_of(const Part& part) const {
    return {config_, layer_.terms[part.term], tile_, part.blocks, part.kernel_rows};
  }

  /// Loads go in order, so weights that came after the first inputs would wait with them for the layer before.
  void prefetch(std::span<const Tile> tiles) {
    for (const Tile& tile : tiles) {
      tile_ = tile;
      for (const Part& part : parts_of_tile()) {
        if (std::ssize(stored_weights_) >= tiling_.early_weights) return;
        load_weights(part, chunk_of(part));
      }
    }
  }

  void add_tile() {
    const std::vector<Part> parts = parts_of_tile();
    first_sum_ = sums_.find({tile_.group, tile_.blocks.begin, tile_.rows.begin, tile_.columns.begin}).first;
    stream_.reset(first_sum_, tile_.size());
    if (layer_.takes_maximum) apply(AluOp::kAdd, kLeastCode);
    if (!parts.front().has_bias && !layer_.bias.empty()) combine_by_channel(AluOp::kAdd, layer_.bias);
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      add_chunk(*part);
      store_planes(1);
      if (part + 1 == parts.end() || part[1].term != part->term) shift(layer_.terms[part->term].shift);
    }
    if (!layer_.highs.empty()) combine_by_channel(AluOp::kMin, layer_.highs);
    if (!layer_.lows.empty()) combine_by_channel(AluOp::kMax, layer_.lows);
    store();
  }

  void add_chunk(const Part& part) {
    const Chunk chunk = chunk_of(part);
    if (chunk.is_blind() && !part.has_bias) return;
    const int64_t first_weight = load_weights(part, chunk);
    if (part.has_bias) {
      const Indices first = {first_sum_, emitter_.bias_input(), first_weight + chunk.weight_size()};
      stream_.multiply({{first}, {tile_.blocks.size(), {tile_.pixels(), 0, 1}}, {tile_.pixels(), {1}}});
    }
    if (chunk.is_blind()) return;

    const auto number = static_cast<int64_t>(part.term);
    const Interval& blocks = part.blocks;
    const DeviceTensor& input = layer_.terms[part.term].input;
    const int64_t first = input.first + tile_.group * input.group_stride + blocks.begin * input.plane() +
                          chunk.down.first * input.shape.width + chunk.across.first;
    const Box box = {first,         chunk.across.count, chunk.down.count, chunk.down.step * input.shape.width,
                     blocks.size(), input.plane()};
    const Slots::Slot slot = inputs_.find({number, box.first, box.columns, box.rows, box.row_stride, box.blocks});
    if (!slot.is_filled) stream_.transfer(Memory::kInp, slot.first, box);
    if (layer_.takes_maximum) return take_maxima(chunk, slot.first, first_weight);
    for (const Nest& nest : chunk.nests({first_sum_, slot.first, first_weight}, true)) {
      stream_.multiply(nest);
    }
  }

  /// No hardware loads codes into the accumulators, so they get there through a product with ones.
  void take_maxima(const Chunk& chunk, int64_t first_input, int64_t first_weight) {
    const int64_t widened = first_sum_ + tile_.size();
    stream_.reset(widened, chunk.input_size());
    stream_.multiply(chunk.widening({widened, first_input, first_weight}));
    for (const Nest& nest : chunk.nests({first_sum_, widened}, false)) {
      stream_.combine(AluOp::kMax, nest);
    }
  }

  int64_t load_weights(const Part& part, const Chunk& chunk) {
    const Slots::Content content = {static_cast<int64_t>(part.term), part.blocks.begin, part.kernel_rows.begin,
                                    tile_.blocks.begin};
    const Slots::Slot slot = weights_.find(content);
    if (slot.is_filled) return slot.first;
    const int64_t block = config_.block();
    const int64_t count = chunk.weight_size() + (part.has_bias ? tile_.blocks.size() : 0);
    const auto fill = [&](std::byte* room) {
      auto* weights = reinterpret_cast<int8_t*>(room);
      chunk.pack_weights(weights);
      weights += chunk.weight_size() * block * block;
      for (const int32_t bias : part.has_bias ? of_tile(layer_.bias) : std::span<const int32_t>()) {
        spell_bias(bias, {weights, static_cast<size_t>(block)});
        weights += block;
      }
    };
    const auto [stored, is_new] = stored_weights_.try_emplace(content, 0);
    if (is_new) stored->second = emitter_.constants_.add(Memory::kWgt, count, fill);
    stream_.transfer(Memory::kWgt, slot.first, {stored->second, count});
    return slot.first;
  }

  std::span<const int32_t> of_tile(std::span<const int32_t> by_channel) const {
    const int64_t end = std::min(tile_.blocks.end * config_.block(), std::ssize(by_channel));
    return by_channel.first(end).subspan(tile_.blocks.begin * config_.block());
  }

  void apply(AluOp operation, int64_t immediate) { stream_.apply(operation, immediate, first_sum_, tile_.size()); }

  void shift(int64_t amount) {
    while (amount != 0) {
      const int64_t part = std::clamp(amount, kLeastShift, kMostShift);
      apply(AluOp::kShift, part);
      amount -= part;
    }
  }

  void combine_by_channel(AluOp operation, const std::vector<int32_t>& by_channel) {
    const std::span<const int32_t> numbers = of_tile(by_channel);
    const bool are_alike = std::ranges::count(numbers, numbers.front()) == std::ssize(numbers);
    if (are_alike && numbers.front() == static_cast<int16_t>(numbers.front())) return apply(operation, numbers.front());

    const auto fill = [&](std::byte* room) {
      for (const Interval lanes : cut({0, std::ssize(numbers)}, config_.block())) {
        for (int64_t sample = 0; sample < config_.batch(); ++sample, room += config_.block() * sizeof(int32_t)) {
          std::memcpy(room, &numbers[lanes.begin], lanes.size() * sizeof(int32_t));
        }
      }
    };
    const auto [stored, is_new] = stored_vectors_.try_emplace(numbers.data(), 0);
    if (is_new) stored->second = emitter_.constants_.add(Memory::kAcc, tile_.blocks.size(), fill);
    const int64_t vectors = first_sum_ + tile_.size();
    stream_.transfer(Memory::kAcc, vectors, {stored->second, tile_.blocks.size()});
    stream_.combine(operation,
                    {{{first_sum_, vectors}}, {tile_.blocks.size(), {tile_.pixels(), 1}}, {tile_.pixels(), {1}}});
  }

  void store() {
    // A reset alone leaves nothing that may be stored.
    if (layer_.planes > 0 && is_partly_blind_) apply(AluOp::kAdd, 0);
    const DeviceTensor& output = layer_.output;
    const int64_t first = output.first + tile_.group * output.group_stride + tile_.blocks.begin * output.plane() +
                          tile_.rows.begin * output.shape.width + tile_.columns.begin;
    const Box box = {first,         tile_.columns.size(), tile_.rows.size(), output.shape.width, tile_.blocks.size(),
                     output.plane()};
    stream_.transfer(Memory::kOut, first_sum_, box);
    const Leaving own = {first_sum_, box, std::max<int64_t>(layer_.planes - 1, 0)};
    store_planes(leaving_.planes);
    leaving_ = own;
    if (tiling_.sums.count == 1) store_planes(leaving_.planes);
  }

  /// The shift for a plane must wait until the one before has left, so other work is best put between them.
  void store_planes(int64_t most) {
    for (; most > 0 && leaving_.planes > 0; --most, --leaving_.planes) {
      Box& box = leaving_.box;
      stream_.apply(AluOp::kShift, 8, leaving_.first_sum, box.blocks * box.rows * box.columns);
      box.first += elements_of(config_, layer_.output.shape);
      stream_.transfer(Memory::kOut, leaving_.first_sum, box);
    }
  }

  /// A tile of sums, of which some planes are yet to be stored.
  struct Leaving {
    int64_t first_sum = 0;
    Box box = {};
    int64_t planes = 0;
  };

  Emitter& emitter_;
  const Config& config_;
  Stream& stream_;
  const Layer& layer_;
  const Tiling& tiling_;
  Slots inputs_;
  Slots weights_;
  Slots sums_;
  bool is_partly_blind_;
  std::map<Slots::Content, int64_t> stored_weights_;  // where they lie in DRAM
  std::map<const int32_t*, int64_t> stored_vectors_;

  Tile tile_;
  int64_t first_sum_ = 0;
  Leaving leaving_;
};

void Emitter::add(const Layer& layer, const Tiling& tiling, Tiles tiles) {
  LayerEmitter(*this, layer, tiling).run(tiles);
  if (!config_.chains_layers) end_run();
}

void Emitter::end_run() {
  stream_.end_run();
  has_bias_input_ = false;
}

int64_t Emitter::bias_input() {
  const int64_t entry = config_.depth(Memory::kInp) - 1;
  if (std::exchange(has_bias_input_, true)) return entry;
  const auto fill = [&](std::byte* room) {
    for (int64_t lane = 0; lane < config_.element_bytes(Memory::kInp); ++lane) {
      room[lane] = static_cast<std::byte>(lane % config_.block() == 0 ? 1 : kLargestCode);
    }
  };
  stream_.transfer(Memory::kInp, entry, {constants_.add(Memory::kInp, 1, fill)});
  return entry;
}

}  // namespace edgewise::vta
