#include "devices/dataflow/row_unit.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

int64_t multiply_add(int64_t a, int64_t b, int64_t addend) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b) + static_cast<uint64_t>(addend));
}

int64_t shift_right(int64_t value, int64_t shift) {
  if (shift == 0) return value;
  const int64_t below_half = (int64_t{1} << (shift - 1)) - 1;
  return multiply_add(1, below_half + ((value >> shift) & 1), value) >> shift;
}

int64_t look_up(const Curve& curve, int64_t x) {
  const size_t next = std::ranges::upper_bound(curve.xs, x) - curve.xs.begin();
  if (next == 0) return curve.ys.front();
  if (next == curve.xs.size()) return curve.ys.back();
  const int64_t x0 = curve.xs[next - 1];
  const int64_t y0 = curve.ys[next - 1];
  return y0 + floor_divide((x - x0) * (curve.ys[next] - y0), curve.xs[next] - x0);
}

/// Products of bytes add up in 32 bits for a while, which compilers turn into vector code.
int64_t dot(const int16_t* a, const int16_t* b, int64_t count, bool are_small) {
  constexpr int64_t kStretch = 16;
  constexpr int64_t kMostSmallTerms = 8192;
  int64_t sum = 0;
  int64_t done = 0;
  while (are_small && count - done >= kStretch) {
    const int64_t terms = std::min(count - done, kMostSmallTerms) & ~(kStretch - 1);
    int32_t part = 0;
    for (int64_t i = 0; i < terms; ++i) {
      part += a[done + i] * b[done + i];
    }
    sum += part;
    done += terms;
  }
  for (; done < count; ++done) {
    sum += int64_t{a[done]} * b[done];
  }
  return sum;
}

/// Taps are separable, so it goes along one axis after another.
std::vector<int64_t> apply_taps(const Instruction& layer, const Box& box, const Tile& tile) {
  const bool sums = layer.kind == Kind::kTapSum;
  std::vector<int64_t> values(tile.values.begin(), tile.values.end());
  Extents extents = extents_of(tile.box);
  for (size_t axis = 0; axis < box.size(); ++axis) {
    const Taps& taps = layer.taps[axis];
    if (taps.width == 0) continue;
    const int64_t outer = count_elements(std::span(extents).first(axis));
    const int64_t inner = count_elements(std::span(extents).subspan(axis + 1));
    const int64_t length = box[axis].end - box[axis].begin;
    std::vector<int64_t> results(outer * length * inner, sums ? 0 : INT16_MIN);
    for (int64_t line = 0; line < outer * length; ++line) {
      const int64_t first_tap = (box[axis].begin + line % length) * taps.width;
      for (int64_t tap = first_tap; tap < first_tap + taps.width; ++tap) {
        if (taps.positions[tap] == kNoTap) continue;
        const int64_t source = line / length * extents[axis] + taps.positions[tap] - tile.box[axis].begin;
        for (int64_t i = 0; i < inner; ++i) {
          int64_t& result = results[line * inner + i];
          const int64_t value = values[source * inner + i];
          result = sums ? multiply_add(value, taps.weights[tap], result) : std::max(result, value);
        }
      }
    }
    values = std::move(results);
    extents[axis] = length;
  }
  return values;
}

void concatenate(const Instruction& layer, const Box& box, std::span<const Tile> tiles, std::vector<int64_t>& cores) {
  const Extents extents = extents_of(box);
  const int64_t outer = count_elements(std::span(extents).first(layer.axis));
  auto next = cores.begin();
  for (int64_t line = 0; line < outer; ++line) {
    for (size_t part = 0; part < layer.operands.size(); ++part) {
      const int64_t length = std::ssize(tiles[part].values) / outer;
      for (const int16_t value : std::span(tiles[part].values).subspan(line * length, length)) {
        *next++ = value * layer.gains[part];
      }
    }
  }
}

void softmax(const Curve& exponential, std::span<const int16_t> line, int64_t* cores) {
  const int16_t largest = std::ranges::max(line);
  int64_t sum = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    cores[i] = look_up(exponential, line[i] - largest);
    sum += cores[i];
  }
  for (size_t i = 0; i < line.size() && sum > 0; ++i) {
    cores[i] = (cores[i] << kProbabilityBits) / sum;
  }
}

void normalize(int64_t epsilon, std::span<const int16_t> line, int64_t* cores) {
  const int64_t count = std::ssize(line);
  int64_t sum = 0;
  for (const int16_t value : line) {
    sum += value;
  }
  const InverseRoot inverse = inverse_root(count * dot(line.data(), line.data(), count, false) - sum * sum + epsilon);
  for (int64_t i = 0; i < count; ++i) {
    cores[i] = shift_right((count * line[i] - sum) * inverse.multiplier, inverse.shift);
  }
}

}  // namespace

RowUnit::RowUnit(const Code& code, const Instruction& layer)
    : layer_(layer), weights_(layer.weights.cast(DType::kInt16)) {
  const auto is_small = [&](const Operand& operand) {
    return operand.stream != kStored && code.stream(operand.stream).bits == 8;
  };
  has_small_factors_ = std::ranges::all_of(layer.operands, is_small) && layer.weights.dtype() != DType::kInt16;
}

void RowUnit::compute(const Box& box, std::span<const Tile> tiles, std::span<int16_t> row) const {
  const std::span<const int16_t> first = tiles.front().values;
  const auto channels = static_cast<size_t>(layer_.extents.back());
  Cores cores(row.size());
  switch (layer_.kind) {
    case Kind::kElementwise:
      for (size_t i = 0; i < cores.size(); ++i) {
        cores[i] = int64_t{first[i]} * (layer_.operands.size() == 2 ? tiles[1].values[i] : 1);
      }
      break;
    case Kind::kConv:
      convolve(box, tiles[0], cores);
      break;
    case Kind::kProduct:
      multiply(tiles[0], tiles[1], cores);
      break;
    case Kind::kTapSum:
    case Kind::kTapMax:
      cores = apply_taps(layer_, box, tiles[0]);
      break;
    case Kind::kConcat:
      concatenate(layer_, box, tiles, cores);
      break;
    case Kind::kSoftmax:
      for (size_t start = 0; start < cores.size(); start += channels) {
        softmax(layer_.exponential, first.subspan(start, channels), &cores[start]);
      }
      break;
    case Kind::kLayerNorm:
      for (size_t start = 0; start < cores.size(); start += channels) {
        normalize(layer_.epsilon, first.subspan(start, channels), &cores[start]);
      }
      break;
  }
  finish(cores, tiles.subspan(layer_.operands.size()), row);
}

void RowUnit::convolve(const Box& box, const Tile& tile, Cores& cores) const {
  const auto [down, across] = layer_.slides;
  const Extents& input = layer_.operands[0].view.extents;
  const int64_t depth = input[3] / layer_.groups;
  const int64_t outputs = layer_.extents[3];
  const int64_t patch_size = down.kernel * across.kernel * depth;
  const int16_t* weights = weights_.values<int16_t>().data();
  std::vector<int16_t> patches(layer_.groups * patch_size);
  for (int64_t pixel = 0; pixel < layer_.extents[2]; ++pixel) {
    for (int64_t tap = 0; tap < down.kernel * across.kernel; ++tap) {
      const int64_t row = box[1].begin * down.stride + tap / across.kernel * down.dilation - down.padding;
      const int64_t column = pixel * across.stride + tap % across.kernel * across.dilation - across.padding;
      const bool is_inside = tile.box[1].contains(row) && tile.box[2].contains(column);
      const int64_t start = is_inside ? ((row - tile.box[1].begin) * input[2] + column) * input[3] : 0;
      for (int64_t group = 0; group < layer_.groups; ++group) {
        int16_t* patch = &patches[group * patch_size + tap * depth];
        for (int64_t channel = 0; channel < depth; ++channel) {
          patch[channel] = is_inside ? tile.values[start + group * depth + channel] : int16_t{0};
        }
      }
    }
    for (int64_t output = 0; output < outputs; ++output) {
      const int16_t* patch = &patches[output / (outputs / layer_.groups) * patch_size];
      cores[pixel * outputs + output] = dot(patch, weights + output * patch_size, patch_size, has_small_factors_);
    }
  }
}

void RowUnit::multiply(const Tile& first, const Tile& second, Cores& cores) const {
  const int64_t depth = first.box.back().end;
  for (int64_t i = 0; i < std::ssize(cores); ++i) {
    cores[i] =
        dot(&first.values[i / layer_.extents.back() * depth], &second.values[i * depth], depth, has_small_factors_);
  }
}

void RowUnit::finish(const Cores& cores, std::span<const Tile> addends, std::span<int16_t> row) const {
  const Finish& end = layer_.finish;
  int64_t channel = 0;
  for (size_t i = 0; i < cores.size(); ++i) {
    int64_t value = multiply_add(cores[i], at_channel(end.multipliers, channel), at_channel(end.biases, channel));
    for (size_t addend = 0; addend < addends.size(); ++addend) {
      value = multiply_add(addends[addend].values[i], at_channel(end.addends[addend].multipliers, channel), value);
    }
    value = shift_right(value, at_channel(end.shifts, channel));
    if (!end.curve.empty()) {
      value = multiply_add(look_up(end.curve, value), at_channel(end.curve_multipliers, channel), 0);
      value = shift_right(value, at_channel(end.curve_shifts, channel));
    }
    value = std::max(multiply_add(1, end.zero_point, value), at_channel(end.lows, channel));
    row[i] = static_cast<int16_t>(std::min(value, at_channel(end.highs, channel)));
    if (++channel == layer_.extents.back()) channel = 0;
  }
}

}  // namespace edgewise::dataflow
