#include "targets/vta/chunk.hpp"

#include <algorithm>
#include <map>

namespace edgewise::vta {

Chunk::Chunk(const Config& config, const Term& term, const Tile& tile, Interval blocks, Interval kernel_rows)
    : down(reach_down(term.y, tile.rows, kernel_rows)),
      across(reach_across(term.x, tile.columns)),
      config_(config),
      term_(term),
      tile_(tile),
      blocks_(blocks),
      kernel_rows_(kernel_rows),
      taps_(term.shares_taps ? 1 : kernel_rows.size() * term.x.kernel) {
  for (int64_t output = tile.blocks.begin; output < tile.blocks.end; ++output) {
    const Interval inputs = input_blocks(config, term, {output, output + 1});
    for (int64_t input = std::max(inputs.begin, blocks.begin); input < std::min(inputs.end, blocks.end); ++input) {
      pairs_.push_back({output, input});
    }
  }
  std::ranges::stable_sort(pairs_, {}, &Pair::input);
}

void Chunk::pack_weights(int8_t* room) const {
  const int64_t block = config_.block();
  const Extents& extents = term_.weights.extents();
  const int64_t all_taps = extents[2] * extents[3];
  const int8_t* weights =
      term_.weights.values<int8_t>().data() + (term_.shares_taps ? 0 : kernel_rows_.begin * extents[3]);
  for (const Pair& pair : pairs_) {
    for (int64_t output = pair.output * block; output < std::min((pair.output + 1) * block, extents[0]); ++output) {
      const int64_t first_of_group = output / (extents[0] / term_.groups) * extents[1];
      const int64_t end = std::min((pair.input + 1) * block, first_of_group + extents[1]);
      for (int64_t input = std::max(pair.input * block, first_of_group); input < end; ++input) {
        const int8_t* filter = weights + (output * extents[1] + input - first_of_group) * all_taps;
        int8_t* place = room + output % block * block + input % block;
        for (int64_t tap = 0; tap < taps_; ++tap) {
          place[tap * block * block] = filter[tap];
        }
      }
    }
    room += taps_ * block * block;
  }
}

/// Those with the fewest micro-ops first.
std::vector<Chunk::Unrolling> Chunk::unrollings(int64_t weight_step) const {
  Unrolling whole;
  for (const Pair& pair : pairs_) {
    whole.pairs.push_back({(pair.output - tile_.blocks.begin) * tile_.pixels(),
                           (pair.input - blocks_.begin) * input_pixels(), std::ssize(whole.pairs) * weight_step});
  }
  if (is_diagonal(config_, term_)) {
    return {{{whole.pairs.front()}, {std::ssize(pairs_), {tile_.pixels(), input_pixels(), weight_step}}}, whole};
  }
  const int64_t outputs = tile_.blocks.size();
  if (std::ssize(pairs_) < outputs * blocks_.size()) return {whole};

  const Unrolling by_input = {{whole.pairs.begin(), whole.pairs.begin() + outputs},
                              {blocks_.size(), {0, input_pixels(), outputs * weight_step}}};
  Unrolling by_output = {{}, {outputs, {tile_.pixels(), 0, weight_step}}};
  for (int64_t input = 0; input < blocks_.size(); ++input) {
    by_output.pairs.push_back(whole.pairs[input * outputs]);
  }
  return outputs <= blocks_.size() ? std::vector{by_input} : std::vector{by_output, by_input};
}

/// The rows change fastest, and so keep the steps on one accumulator apart. The inner loop runs along a row.
Nest Chunk::nest_of(std::span<const Reach::Tap> columns, const Unrolling& unrolling, const Indices& first,
                    bool has_weights) const {
  Nest nest{.outer = unrolling.loop, .inner = {columns.front().outputs.size(), {1, across.stride}}};
  for (const Reach::Tap& column : columns) {
    for (const Reach::Tap& row : down.taps) {
      const int64_t tap = has_weights && !term_.shares_taps ? row.index * term_.x.kernel + column.index : 0;
      const Indices corner = first + Indices{row.outputs.begin * tile_.columns.size() + column.outputs.begin,
                                             row.first_input * across.count + column.first_input, tap};
      for (const Indices& pair : unrolling.pairs) {
        for (int64_t y = 0; y < row.outputs.size(); ++y) {
          nest.uops.push_back(corner + pair + Indices{tile_.columns.size(), down.stride * across.count} * y);
        }
      }
    }
  }
  return nest;
}

std::vector<Nest> Chunk::nests(const Indices& first, bool has_weights) const {
  std::map<int64_t, std::vector<Reach::Tap>> by_length;
  for (const Reach::Tap& column : across.taps) {
    by_length[column.outputs.size()].push_back(column);
  }
  const std::vector<Unrolling> choices = unrollings(has_weights ? taps_ : 0);
  std::vector<Nest> nests;
  for (const auto& [length, columns] : by_length) {
    Nest& nest = nests.emplace_back();
    for (const Unrolling& unrolling : choices) {
      nest = nest_of(columns, unrolling, first, has_weights);
      if (!nest.has_hazard(config_.hazard_distance)) break;
    }
  }
  return nests;
}

Nest Chunk::widening(const Indices& first) const {
  return {{first}, {blocks_.size(), {input_pixels(), input_pixels(), 1}}, {input_pixels(), {1, 1}}};
}

}  // namespace edgewise::vta
