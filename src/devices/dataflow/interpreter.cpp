#include "devices/dataflow/interpreter.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

struct Array {
  Extents extents;
  std::vector<int64_t> values;

  int64_t at(const Extents& index) const {
    int64_t offset = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      offset = offset * extents[axis] + index[axis];
    }
    return values[offset];
  }
};

Array read(const Operand& operand, const std::vector<Frame>& frames) {
  const Tensor source = operand.stream == kStored ? operand.stored : Tensor::list(frames[operand.stream]);
  Array array{operand.view.extents, materialize(source, operand.view).to_integers()};
  for (int64_t& value : array.values) {
    value -= operand.zero_point;
  }
  return array;
}

int64_t shifted(int64_t value, int64_t shift) {
  const int64_t divisor = int64_t{1} << shift;
  const int64_t below = floor_divide(value, divisor);
  const int64_t twice_the_rest = 2 * (value - below * divisor);
  return below + (twice_the_rest > divisor || (twice_the_rest == divisor && below % 2 != 0) ? 1 : 0);
}

int64_t on_curve(const Curve& curve, int64_t x) {
  if (x <= curve.xs.front()) return curve.ys.front();
  for (size_t i = 1; i < curve.xs.size(); ++i) {
    if (x > curve.xs[i]) continue;
    const int64_t rise = (curve.ys[i] - curve.ys[i - 1]) * (x - curve.xs[i - 1]);
    return curve.ys[i - 1] + floor_divide(rise, curve.xs[i] - curve.xs[i - 1]);
  }
  return curve.ys.back();
}

int64_t convolved(const Instruction& layer, const Array& x, const std::vector<int64_t>& weights, const Extents& index) {
  const auto [down, across] = layer.slides;
  const int64_t depth = x.extents[3] / layer.groups;
  const int64_t group = index[3] / (layer.extents[3] / layer.groups);
  int64_t sum = 0;
  for (int64_t i = 0; i < down.kernel; ++i) {
    for (int64_t j = 0; j < across.kernel; ++j) {
      const int64_t row = index[1] * down.stride + i * down.dilation - down.padding;
      const int64_t column = index[2] * across.stride + j * across.dilation - across.padding;
      if (row < 0 || row >= x.extents[1] || column < 0 || column >= x.extents[2]) continue;
      const int64_t pixel = ((index[0] * x.extents[1] + row) * x.extents[2] + column) * x.extents[3] + group * depth;
      const int64_t tap = ((index[3] * down.kernel + i) * across.kernel + j) * depth;
      for (int64_t channel = 0; channel < depth; ++channel) {
        sum += x.values[pixel + channel] * weights[tap + channel];
      }
    }
  }
  return sum;
}

int64_t tapped(const Instruction& layer, const Array& x, const Extents& index) {
  Extents widths;
  for (const Taps& taps : layer.taps) {
    widths.push_back(std::max<int64_t>(taps.width, 1));
  }
  int64_t sum = 0;
  int64_t largest = INT16_MIN;
  Extents choice(index.size(), 0);
  do {
    Extents source = index;
    int64_t weight = 1;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const Taps& taps = layer.taps[axis];
      if (taps.width == 0) continue;
      source[axis] = taps.positions[index[axis] * taps.width + choice[axis]];
      weight = checked_multiply(weight, taps.weights[index[axis] * taps.width + choice[axis]]);
    }
    if (std::ranges::count(source, kNoTap) > 0) continue;
    sum = checked_add(sum, checked_multiply(weight, x.at(source)));
    largest = std::max(largest, x.at(source));
  } while (next_index(choice, widths));
  return layer.kind == Kind::kTapSum ? sum : largest;
}

int64_t joined(const Instruction& layer, const std::vector<Array>& parts, Extents index) {
  size_t part = 0;
  for (; index[layer.axis] >= parts[part].extents[layer.axis]; ++part) {
    index[layer.axis] -= parts[part].extents[layer.axis];
  }
  return parts[part].at(index) * layer.gains[part];
}

void softmax(const Instruction& layer, std::span<int64_t> line) {
  const int64_t largest = std::ranges::max(line);
  for (int64_t& value : line) {
    value = on_curve(layer.exponential, value - largest);
  }
  const int64_t sum = std::max<int64_t>(std::accumulate(line.begin(), line.end(), int64_t{0}), 1);
  for (int64_t& value : line) {
    value = (value << kProbabilityBits) / sum;
  }
}

void normalize(const Instruction& layer, std::span<int64_t> line) {
  const int64_t sum = std::accumulate(line.begin(), line.end(), int64_t{0});
  const int64_t squares = std::inner_product(line.begin(), line.end(), line.begin(), int64_t{0});
  const InverseRoot inverse = inverse_root(std::ssize(line) * squares - sum * sum + layer.epsilon);
  for (int64_t& value : line) {
    value = shifted((std::ssize(line) * value - sum) * inverse.multiplier, inverse.shift);
  }
}

std::vector<int64_t> cores_of(const Instruction& layer, const std::vector<Array>& operands) {
  const std::vector<int64_t> weights = layer.weights.to_integers();
  const Array& x = operands.front();
  const int64_t channels = layer.extents.back();
  std::vector<int64_t> cores;
  Extents index(layer.extents.size(), 0);
  do {
    const int64_t element = std::ssize(cores);
    if (layer.kind == Kind::kConv) {
      cores.push_back(convolved(layer, x, weights, index));
    } else if (layer.kind == Kind::kProduct) {
      const int64_t depth = x.extents.back();
      const int64_t* first = &x.values[element / channels * depth];
      cores.push_back(std::inner_product(first, first + depth, &operands[1].values[element * depth], int64_t{0}));
    } else if (layer.kind == Kind::kTapSum || layer.kind == Kind::kTapMax) {
      cores.push_back(tapped(layer, x, index));
    } else if (layer.kind == Kind::kConcat) {
      cores.push_back(joined(layer, operands, index));
    } else {
      cores.push_back(x.values[element] * (operands.size() == 2 ? operands[1].values[element] : 1));
    }
  } while (next_index(index, layer.extents));
  for (int64_t first = 0; first < std::ssize(cores); first += channels) {
    if (layer.kind == Kind::kSoftmax) softmax(layer, std::span(cores).subspan(first, channels));
    if (layer.kind == Kind::kLayerNorm) normalize(layer, std::span(cores).subspan(first, channels));
  }
  return cores;
}

/// Unlike the fabric, it fails where 64 bits overflow.
Frame interpret(const Instruction& layer, const std::vector<Frame>& frames) {
  const Finish& finish = layer.finish;
  std::vector<Array> operands;
  for (const Operand& operand : layer.operands) {
    operands.push_back(read(operand, frames));
  }
  std::vector<Array> addends;
  for (const Addend& addend : finish.addends) {
    addends.push_back(read(addend.operand, frames));
  }
  Frame result;
  for (const int64_t core : cores_of(layer, operands)) {
    const auto own = [&](const ByChannel& list) { return at_channel(list, std::ssize(result) % layer.extents.back()); };
    int64_t value = checked_add(checked_multiply(core, own(finish.multipliers)), own(finish.biases));
    for (size_t i = 0; i < addends.size(); ++i) {
      value =
          checked_add(value, checked_multiply(addends[i].values[result.size()], own(finish.addends[i].multipliers)));
    }
    value = shifted(value, own(finish.shifts));
    if (!finish.curve.empty()) {
      value = shifted(checked_multiply(on_curve(finish.curve, value), own(finish.curve_multipliers)),
                      own(finish.curve_shifts));
    }
    value = checked_add(value, finish.zero_point);
    result.push_back(static_cast<int16_t>(std::min(std::max(value, own(finish.lows)), own(finish.highs))));
  }
  return result;
}

}  // namespace

void interpret(const Code& code, std::vector<Frame>& frames) {
  for (const Instruction& layer : code.instructions) {
    frames.push_back(interpret(layer, frames));
  }
}

}  // namespace edgewise::dataflow
