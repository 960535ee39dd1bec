#include "devices/dataflow/footprint.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "devices/dataflow/boxes.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

constexpr int64_t kBytesPerNumber = 8;
/// For a frame. It leaves room for every sum of cycles.
constexpr int64_t kMostMacs = int64_t{1} << 50;

/// A buffer drops a row for good, so it holds all that a later row still needs.
std::vector<Stretch> windows_of(const Instruction& layer, size_t index, const Operand& operand, const Stream& stream) {
  std::vector<Stretch> windows;
  int64_t end = 0;
  for (int64_t row = 0, rows = layer.result().rows; row < rows; ++row) {
    const Stretch read = rows_under(narrowed(operand.view, box_read(layer, index, box_of_row(layer, row))), stream);
    end = std::max(end, read.end);
    windows.push_back({read.end > 0 ? read.begin : end, end});
  }
  for (size_t row = windows.size() - 1; row-- > 0;) {
    windows[row].begin = std::min(windows[row].begin, windows[row + 1].begin);
  }
  return windows;
}

int64_t bytes_per_element(const Code& code, const Operand& operand) {
  return operand.stream == kStored ? 2 : code.stream(operand.stream).bits / 8;
}

/// A product takes one MAC for each pair of its factors' bytes.
int64_t macs_per_element(const Code& code, const Instruction& layer) {
  constexpr int64_t kWideProduct = 4;
  const int64_t first = bytes_per_element(code, layer.operands.front());
  const int64_t pair = first * (layer.operands.size() == 2 ? bytes_per_element(code, layer.operands[1]) : 1);
  switch (layer.kind) {
    case Kind::kElementwise:
      return pair;
    case Kind::kConv:
      return layer.weights.count() / layer.extents.back() * first * ceil_divide(layer.weight_bits, 8);
    case Kind::kProduct:
      return layer.operands[0].view.extents.back() * pair;
    case Kind::kTapSum:
    case Kind::kTapMax:
      break;
    case Kind::kConcat:
      return layer.bits / 8;
    case Kind::kSoftmax:    // the largest, the table, and the reciprocal
    case Kind::kLayerNorm:  // the mean, the square, and the reciprocal
      return first + 2 * kWideProduct;
  }
  int64_t taps = first;
  for (const Taps& axis : layer.taps) {
    taps = checked_multiply(taps, std::max<int64_t>(axis.width, 1));
  }
  return taps;
}

/// Weights, constants, tables, and what goes by channel.
int64_t stored_bytes(const Instruction& layer) {
  const Finish& finish = layer.finish;
  int64_t bytes = ceil_divide(layer.weights.count() * layer.weight_bits, 8);
  for (const Operand* operand : layer.reads()) {
    bytes += std::ssize(operand->stored.bytes());
  }
  const size_t points = finish.curve.xs.size() + layer.exponential.xs.size();
  const size_t numbers =
      2 * points + finish.multipliers.size() + finish.biases.size() + finish.curve_multipliers.size();
  return bytes + kBytesPerNumber * static_cast<int64_t>(numbers);
}

/// Sets what pieces can share out.
void divide(const Instruction& instruction, Layer& layer) {
  const int64_t last = instruction.extents.back();
  const int64_t groups_in_row = instruction.result().row_size / last;
  layer.channels = last;
  layer.is_channelwise = true;
  if (instruction.kind == Kind::kConv) {
    layer.is_channelwise = instruction.groups == last;
  } else if (instruction.kind == Kind::kSoftmax || instruction.kind == Kind::kLayerNorm) {
    layer.channels = groups_in_row;
  } else if (instruction.kind == Kind::kProduct) {
    // The heads of an attention share nothing.
    layer.is_channelwise = groups_in_row > 1;
    if (layer.is_channelwise) layer.channels = groups_in_row;
  } else if (!instruction.taps.empty()) {
    layer.is_channelwise = instruction.taps.back().width == 0;
  }
}

Layer layer_of(const Code& code, const Instruction& instruction) {
  const Stream result = instruction.result();
  Layer layer{.name = instruction.name, .rows = result.rows, .row_bytes = result.row_bytes()};
  const std::vector<const Operand*> reads = instruction.reads();
  for (size_t index = 0; index < reads.size(); ++index) {
    const Operand& operand = *reads[index];
    if (operand.stream == kStored) continue;
    const Stream stream = code.stream(operand.stream);
    layer.inputs.push_back({std::max(operand.stream - std::ssize(code.inputs), kHost), stream.rows, stream.row_bytes(),
                            windows_of(instruction, index, operand, stream)});
  }
  divide(instruction, layer);
  int64_t macs = macs_per_element(code, instruction);
  for (const Addend& addend : instruction.finish.addends) {
    macs = checked_add(macs, bytes_per_element(code, addend.operand));
  }
  layer.channel_macs = checked_multiply(macs, result.row_size / layer.channels);
  layer.channel_weight_bytes = ceil_divide(stored_bytes(instruction), layer.channels);
  return layer;
}

}  // namespace

Network network_of(const Code& code) {
  Network network;
  int64_t macs = 0;
  for (const Instruction& instruction : code.instructions) {
    const Layer& layer = network.emplace_back(layer_of(code, instruction));
    macs = checked_add(macs, checked_multiply(layer.rows * layer.channels, layer.channel_macs));
    if (macs > kMostMacs) {
      fail("with '{}' a frame takes more than 2^50 products; compile with a smaller --shape", layer.name);
    }
  }
  for (const Output& output : code.outputs) {
    network[output.source.stream - std::ssize(code.inputs)].is_output = true;
  }
  return network;
}

}  // namespace edgewise::dataflow
