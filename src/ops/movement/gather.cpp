#include "ops/movement/gather.hpp"

#include <algorithm>
#include <cstring>

#include "ops/evaluation.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/relayout.hpp"

namespace edgewise::ops {
namespace {

/// Counts each index from the front. Fails on one that is out of range.
std::vector<int64_t> positions_of(const Tensor& indices, int64_t size) {
  std::vector<int64_t> positions = indices.to_integers();
  for (int64_t& position : positions) {
    position = position_of(position, size);
  }
  return positions;
}

/// Before opset 11 no index counts from the end.
void write_indices_from_front(NodeWriter& node, int64_t axis) {
  const Tensor* indices = node.constant(1);
  if (indices == nullptr || node.opset >= 11) return;
  std::vector<int64_t> positions = indices->to_integers();
  if (std::none_of(positions.begin(), positions.end(), [](int64_t position) { return position < 0; })) return;

  const std::optional<Shape> shape = input_type(node, 0).shape;
  if (!shape) return node.require_opset(11);
  const Dim& size = (*shape)[normalize_axis(axis, shape->size())];
  if (!size.is_static()) return node.require_opset(11);
  for (int64_t& position : positions) {
    if (position < 0) position += size.value();
  }
  node.inputs[1] = {.constant = Tensor::of(indices->extents(), positions)};
}

}  // namespace

Tensor gathered(const Tensor& source, size_t axis, std::span<const int64_t> positions, const Tensor* fill) {
  Extents extents = source.extents();
  extents[axis] = std::ssize(positions);
  TensorDraft result(source.dtype(), extents);
  if (result.bytes().empty()) return result.finish();

  const size_t element_size = size_of(source.dtype());
  const size_t entry_size = count_bytes(source.dtype(), std::span(extents).subspan(axis + 1));
  const int64_t blocks = count_elements(std::span(extents).first(axis));
  std::byte* to = result.bytes().data();
  for (int64_t block = 0; block < blocks; ++block) {
    for (const int64_t position : positions) {
      if (position >= 0) {
        std::memcpy(to, source.bytes().data() + (block * source.extents()[axis] + position) * entry_size, entry_size);
      } else {
        for (size_t offset = 0; offset < entry_size; offset += element_size) {
          std::memcpy(to + offset, fill->bytes().data(), element_size);
        }
      }
      to += entry_size;
    }
  }
  return result.finish();
}

void Gather::fields(Fields& field) { field("axis", axis); }

Traits Gather::traits() { return {.inputs = {2, 2}, .moved_inputs = 1, .quant_role = QuantRole::kTransparent}; }

void Gather::infer(Inference& node) const {
  expect_indices(node, 1);
  Shape shape = node.shape(0);
  const Shape& indices = node.shape(1);
  const auto place = shape.erase(shape.begin() + static_cast<ptrdiff_t>(normalize_axis(axis, shape.size())));
  shape.insert(place, indices.begin(), indices.end());
  node.set_shape(shape);
}

void Gather::eval(Evaluation& node) const {
  const Tensor& data = node.input(0);
  const size_t along = normalize_axis(axis, data.rank());
  const std::vector<int64_t> positions = positions_of(node.input(1), data.extents()[along]);
  node.set_output(gathered(data, along, positions).reshaped(node.output_extents()));
}

void Gather::write(NodeWriter& node) const {
  bfloat16_needs(node);
  write_axis_from_front(node, axis);
  write_indices_from_front(node, axis);
}

bool Gather::relayout(Relayout& layout) {
  const std::optional<Shape>& indices = layout.inputs[1].fact->type.shape;
  if (!indices || indices->size() != 1) return false;  // any others change the rank
  axis = layout.moved_axis(axis);
  layout.transpose_input(0);
  return true;
}

}  // namespace edgewise::ops
