#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "devices/dataflow/code.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

constexpr size_t kMostAxes = 64;
/// Loading works out a window for each row of a layer and each stream that it reads.
constexpr int64_t kMostWindows = int64_t{1} << 25;
constexpr int64_t kMostCurveValue = int64_t{1} << 30;
constexpr int64_t kMostShift = 62;

void expect(bool holds, std::string_view what) {
  if (!holds) fail("its {} cannot be right", what);
}

bool are_within(std::span<const int64_t> numbers, int64_t least, int64_t most) {
  return std::ranges::all_of(numbers, [&](int64_t number) { return number >= least && number <= most; });
}

bool are_sound(const Extents& extents) {
  return extents.size() <= kMostAxes && are_within(extents, 1, kMostElements) &&
         count_elements(extents) <= kMostElements;
}

bool are_codes(std::span<const int64_t> numbers, int64_t bits) {
  return bits == 8 ? are_within(numbers, INT8_MIN, UINT8_MAX)
                   : bits == 16 && are_within(numbers, -INT16_MAX, INT16_MAX);
}

void check_operand(const Code& code, const Operand& operand, int64_t streams) {
  const bool is_stored = operand.stream == kStored;
  expect(is_stored ? operand.stored.dtype() == DType::kInt16 : operand.stream >= 0 && operand.stream < streams,
         "source");
  const bool is_narrow = !is_stored && code.stream(operand.stream).bits == 8;
  expect(is_narrow ? are_codes({&operand.zero_point, 1}, 8) : operand.zero_point == 0, "zero point");
  const StridedView& view = operand.view;
  expect(are_sound(view.extents) && view.strides.size() == view.extents.size() &&
             are_within(view.strides, -kMostElements, kMostElements),
         "view");
  int64_t first = view.offset;
  int64_t last = view.offset;
  for (size_t axis = 0; axis < view.extents.size(); ++axis) {
    int64_t& end = view.strides[axis] < 0 ? first : last;
    end = checked_add(end, view.strides[axis] * (view.extents[axis] - 1));
  }
  expect(first >= 0 && last < (is_stored ? operand.stored.count() : code.stream(operand.stream).size()), "view");
}

void check_curve(const Curve& curve) {
  expect(curve.xs.size() == curve.ys.size() &&
             std::ranges::adjacent_find(curve.xs, std::greater_equal()) == curve.xs.end() &&
             are_within(curve.xs, -kMostCurveValue, kMostCurveValue) &&
             are_within(curve.ys, -kMostCurveValue, kMostCurveValue),
         "table");
}

void check_finish(const Instruction& layer) {
  const Finish& finish = layer.finish;
  std::vector<const ByChannel*> lists = {
      &finish.multipliers,  &finish.biases, &finish.shifts, &finish.curve_multipliers,
      &finish.curve_shifts, &finish.lows,   &finish.highs};
  for (const Addend& addend : finish.addends) {
    expect(addend.operand.view.extents == layer.extents, "addend");
    lists.push_back(&addend.multipliers);
  }
  for (const ByChannel* list : lists) {
    expect(list->size() == 1 || std::ssize(*list) == layer.extents.back(), "count of channels");
  }
  expect(are_within(finish.shifts, 0, kMostShift) && are_within(finish.curve_shifts, 0, kMostShift), "shifts");
  expect(are_codes(finish.lows, layer.bits) && are_codes(finish.highs, layer.bits) &&
             are_codes({&finish.zero_point, 1}, layer.bits),
         "range");
  check_curve(finish.curve);
}

void check_conv(const Instruction& layer) {
  const Extents& input = layer.operands[0].view.extents;
  expect(input.size() == 4 && layer.extents.size() == 4 && layer.row_axes == 2 && input[0] == layer.extents[0],
         "shape");
  expect(layer.groups >= 1 && input[3] % layer.groups == 0 && layer.extents[3] % layer.groups == 0, "groups");
  for (const Slide& slide : layer.slides) {
    expect(are_within(std::array{slide.kernel, slide.stride, slide.dilation}, 1, kMostElements / 2) &&
               are_within({&slide.padding, 1}, -kMostElements, kMostElements),
           "window");
  }
  const Extents weights = {layer.extents[3], layer.slides[0].kernel, layer.slides[1].kernel, input[3] / layer.groups};
  const DType dtype = layer.weights.dtype();
  expect(layer.weights.extents() == weights && (dtype == DType::kInt8 || dtype == DType::kInt16) &&
             (layer.weight_bits == 4 || layer.weight_bits == 8 || layer.weight_bits == 16),
         "weights");
}

void check_product(const Instruction& layer) {
  Extents first = layer.operands[0].view.extents;
  expect(!first.empty(), "shape");
  Extents second = layer.extents;
  second.push_back(first.back());
  first.back() = layer.extents.back();
  expect(first == layer.extents && second == layer.operands[1].view.extents, "shape");
}

void check_taps(const Instruction& layer) {
  const Extents& input = layer.operands[0].view.extents;
  expect(input.size() == layer.extents.size() && layer.taps.size() == input.size(), "shape");
  Extents widths;
  Extents halfway;  // which no result passes while one axis is done after another
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Taps& taps = layer.taps[axis];
    expect(taps.width > 0 || (taps.width == 0 && input[axis] == layer.extents[axis]), "shape");
    expect(std::ssize(taps.positions) == checked_multiply(taps.width, layer.extents[axis]) &&
               taps.weights.size() == taps.positions.size() && are_within(taps.positions, kNoTap, input[axis] - 1),
           "taps");
    widths.push_back(std::max<int64_t>(taps.width, 1));
    halfway.push_back(std::max(input[axis], layer.extents[axis]));
  }
  expect(are_sound(widths) && are_sound(halfway), "taps");
}

void check_concat(const Instruction& layer) {
  expect(layer.axis >= 0 && layer.axis < std::ssize(layer.extents) && layer.gains.size() == layer.operands.size() &&
             are_within(layer.gains, -kMostElements, kMostElements),
         "parts");
  int64_t length = 0;
  for (const Operand& operand : layer.operands) {
    Extents part = operand.view.extents;
    expect(part.size() == layer.extents.size(), "parts");
    length += std::exchange(part[layer.axis], layer.extents[layer.axis]);
    expect(part == layer.extents, "parts");
  }
  expect(length == layer.extents[layer.axis], "parts");
}

void check_core(const Instruction& layer) {
  const auto expect_operands = [&](size_t least, size_t most) {
    expect(layer.operands.size() >= least && layer.operands.size() <= most, "count of operands");
  };
  const auto expect_same_shapes = [&](size_t most) {
    expect_operands(1, most);
    for (const Operand& operand : layer.operands) {
      expect(operand.view.extents == layer.extents, "shape");
    }
  };
  expect(layer.kind == Kind::kConv || layer.weights.count() == 0, "weights");
  switch (layer.kind) {
    case Kind::kElementwise:
      return expect_same_shapes(2);
    case Kind::kConv:
      expect_operands(1, 1);
      return check_conv(layer);
    case Kind::kProduct:
      expect_operands(2, 2);
      return check_product(layer);
    case Kind::kTapSum:
    case Kind::kTapMax:
      expect_operands(1, 1);
      return check_taps(layer);
    case Kind::kConcat:
      return check_concat(layer);
    case Kind::kSoftmax:
      check_curve(layer.exponential);
      expect(!layer.exponential.empty() && are_within(layer.exponential.ys, 0, kMostCurveValue), "table");
      return expect_same_shapes(1);
    case Kind::kLayerNorm:
      expect(layer.extents.back() <= kMostNormalizedChannels && are_within({&layer.epsilon, 1}, 1, kMostEpsilon),
             "size");
      return expect_same_shapes(1);
  }
  expect(false, "kind");
}

void check_host_tensor(const HostTensor& tensor, int64_t bits) {
  const bool is_byte = (tensor.dtype == DType::kInt8 || tensor.dtype == DType::kUint8) && bits == 8;
  expect((is_byte || tensor.dtype == DType::kFloat32) && tensor.step > 0 && (bits == 8 || bits == 16), "ports");
}

}  // namespace

void check(const Code& code) {
  expect(!code.instructions.empty(), "count of layers");
  for (const Input& input : code.inputs) {
    expect(are_sound({input.stream.rows, input.stream.row_size}), "ports");
    check_host_tensor(input.host, input.stream.bits);
  }
  int64_t streams = std::ssize(code.inputs);
  int64_t windows = 0;
  for (const Instruction& layer : code.instructions) {
    try {
      expect(are_sound(layer.extents) && layer.row_axes >= 0 && layer.row_axes < std::ssize(layer.extents), "shape");
      for (const Operand* operand : layer.reads()) {
        check_operand(code, *operand, streams);
      }
      check_core(layer);
      check_finish(layer);
      windows += layer.result().rows * std::ssize(layer.reads());
      if (windows > kMostWindows) {
        fail("with it the layers read more than {} rows a frame; compile with a smaller --shape",
             with_commas(kMostWindows));
      }
    } catch (const Error& error) {
      throw error.within(fmt::format("the layer '{}'", layer.name));
    }
    ++streams;
  }
  for (const Output& output : code.outputs) {
    expect(output.source.stream >= std::ssize(code.inputs), "ports");
    check_operand(code, output.source, streams);
    check_host_tensor(output.host, code.stream(output.source.stream).bits);
  }
}

}  // namespace edgewise::dataflow
