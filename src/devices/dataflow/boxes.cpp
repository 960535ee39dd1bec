#include "devices/dataflow/boxes.hpp"

#include <algorithm>

namespace edgewise::dataflow {
namespace {

Stretch clipped(int64_t begin, int64_t end, int64_t size) {
  return {std::clamp<int64_t>(begin, 0, size), std::clamp<int64_t>(end, 0, size)};
}

Stretch tapped(const Taps& taps, Stretch result) {
  if (taps.width == 0) return result;
  Stretch read = {INT64_MAX, 0};
  for (int64_t tap = result.begin * taps.width; tap < result.end * taps.width; ++tap) {
    const int64_t position = taps.positions[tap];
    if (position != kNoTap) read = {std::min(read.begin, position), std::max(read.end, position + 1)};
  }
  return read.end > 0 ? read : Stretch();
}

}  // namespace

Extents extents_of(const Box& box) {
  Extents extents;
  for (const Stretch& stretch : box) {
    extents.push_back(stretch.end - stretch.begin);
  }
  return extents;
}

Box box_of_row(const Instruction& layer, int64_t row) {
  Box box(layer.extents.size());
  for (int64_t axis = std::ssize(box); axis-- > 0;) {
    const int64_t extent = layer.extents[axis];
    box[axis] = axis < layer.row_axes ? Stretch{row % extent, row % extent + 1} : Stretch{0, extent};
    if (axis < layer.row_axes) row /= extent;
  }
  return box;
}

Box box_read(const Instruction& layer, size_t operand, const Box& result) {
  using Kind = Instruction::Kind;
  if (operand >= layer.operands.size()) return result;
  const Extents& extents = layer.operands[operand].view.extents;
  Box box = result;
  if (layer.kind == Kind::kConv) {
    const Slide& slide = layer.slides[0];
    const int64_t top = result[1].begin * slide.stride - slide.padding;
    box = {result[0],
           clipped(top, top + (slide.kernel - 1) * slide.dilation + 1, extents[1]),
           {0, extents[2]},
           {0, extents[3]}};
  } else if (layer.kind == Kind::kProduct) {
    box.resize(extents.size());
    box.back() = {0, extents.back()};
  } else if (layer.kind == Kind::kTapSum || layer.kind == Kind::kTapMax) {
    for (size_t axis = 0; axis < box.size(); ++axis) {
      box[axis] = tapped(layer.taps[axis], result[axis]);
    }
  } else if (layer.kind == Kind::kConcat) {
    int64_t start = 0;
    for (size_t earlier = 0; earlier < operand; ++earlier) {
      start += layer.operands[earlier].view.extents[layer.axis];
    }
    box[layer.axis] = clipped(result[layer.axis].begin - start, result[layer.axis].end - start, extents[layer.axis]);
  }
  return box;
}

StridedView narrowed(const StridedView& view, const Box& box) {
  StridedView part = {extents_of(box), view.strides, view.offset};
  for (size_t axis = 0; axis < box.size(); ++axis) {
    part.offset += box[axis].begin * view.strides[axis];
  }
  return part;
}

Stretch rows_under(const StridedView& view, const Stream& stream) {
  if (count_elements(view.extents) == 0) return {};
  int64_t first = view.offset;
  int64_t last = view.offset;
  for (size_t axis = 0; axis < view.extents.size(); ++axis) {
    (view.strides[axis] < 0 ? first : last) += view.strides[axis] * (view.extents[axis] - 1);
  }
  return {first / stream.row_size, last / stream.row_size + 1};
}

}  // namespace edgewise::dataflow
