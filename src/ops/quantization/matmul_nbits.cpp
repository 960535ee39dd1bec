#include "ops/quantization/matmul_nbits.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"
#include "ops/quantization/coded_inputs.hpp"
#include "ops/quantization/linear.hpp"
#include "tensor/movement.hpp"
#include "tensor/packed.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kData, kWeights, kScales, kZeroPoints, kBlockOfRow, kBias };

DType code_dtype(int64_t bits) {
  if (bits == 2) return DType::kUint2;
  return bits == 4 ? DType::kUint4 : DType::kUint8;
}

/// From the padded bytes of each column to codes [rows, columns].
Tensor unpack_columns(const Tensor& packed, int64_t bits, int64_t rows, int64_t columns) {
  const int64_t padded_rows = packed.count() / columns * (8 / bits);
  const Tensor codes =
      unpack_elements(code_dtype(bits), {columns, padded_rows}, {packed.bytes(), std::make_shared<Tensor>(packed)});
  return materialize(codes, {{rows, columns}, {1, padded_rows}});
}

}  // namespace

void MatMulNBits::fields(Fields& field) {
  field("K", depth);
  field("N", columns);
  field("bits", bits);
  field("block_size", block_size);
  field("accuracy_level", accuracy_level);
}

Traits MatMulNBits::traits() { return {.inputs = {3, 6}, .quant_role = QuantRole::kBoundary}; }

void MatMulNBits::infer(Inference& node) const {
  if (bits != 2 && bits != 4 && bits != 8) fail("'bits' must be 2, 4 or 8, but is {}", bits);
  if (depth < 1 || columns < 1) fail("'K' and 'N' must be positive, but are {} and {}", depth, columns);
  if (block_size < 16 || (block_size & (block_size - 1)) != 0) {
    fail("'block_size' must be a power of two from 16 on, but is {}", block_size);
  }
  node.expect_float(kData);
  node.expect_dtype(kWeights, DType::kUint8);
  node.expect_dtype(kScales, node.dtype(kData));
  node.expect_rank(kData, 1, kAnyNumber);
  Shape shape = node.shape(kData);
  Inference::expect_equal(shape.back(), depth, "the last size of the input and 'K'");
  shape.back() = columns;
  node.set_shape(shape);

  const auto expect_count = [&](size_t index, const Dim& count) {
    // An unknown rank must not end `infer` before the inputs that `expand` unpacks.
    if (!node.has(index) || !node.input(index).type.shape) return;
    Inference::expect_equal(product(node.shape(index)), count,
                            fmt::format("the elements of input {} and those that the attributes ask for", index));
  };
  const Dim blocks = ceil_div(depth, block_size);
  const int64_t codes_per_byte = 8 / bits;
  expect_count(kWeights, blocks * (block_size / codes_per_byte) * columns);
  expect_count(kScales, blocks * columns);
  if (node.has(kZeroPoints)) {
    const bool are_packed = node.dtype(kZeroPoints) == DType::kUint8;
    if (!are_packed) node.expect_dtype(kZeroPoints, node.dtype(kData));
    expect_count(kZeroPoints, (are_packed ? ceil_div(blocks, codes_per_byte) : blocks) * columns);
  }
  if (node.has(kBlockOfRow)) {
    node.expect_dtype(kBlockOfRow, DType::kInt32);
    node.expect_rank(kBlockOfRow, 1, 1);
    // It may cover the padding of the last block too.
    if (differs(node.shape(kBlockOfRow)[0], blocks * block_size)) expect_count(kBlockOfRow, depth);
  }
  if (node.has(kBias)) node.expect_dtype(kBias, node.dtype(kData));
  expect_count(kBias, columns);
}

void MatMulNBits::write(NodeWriter& node) const { node.set("bits", bits); }

Dim MatMulNBits::macs(const Inference& node) const { return product(*node.output().type.shape) * depth; }

std::vector<Operand*> MatMulNBits::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  const CodedInputs given(builder, inputs);
  const Operand* offsets = given.optional(kZeroPoints);
  const bool has_float_offsets = offsets != nullptr && is_float(offsets->dtype());
  const bool has_packed_offsets = offsets != nullptr && !has_float_offsets;
  const bool is_known = given[kData]->shape() != nullptr && given[kWeights]->fact().constant &&
                        (!has_packed_offsets || offsets->fact().constant);
  if (!is_known) return {};

  const int64_t blocks = ceil_divide(depth, block_size);
  const auto constant = [&](const Tensor& tensor) { return Term(builder, builder.constant(tensor)); };
  const auto by_block = [&](size_t index) { return given[index].reshape(Extents{columns, blocks}).transpose({1, 0}); };
  const auto zero_points = [&] {
    if (has_float_offsets) return by_block(kZeroPoints);
    if (has_packed_offsets) return constant(unpack_columns(*offsets->fact().constant, bits, blocks, columns));
    return constant(broadcast_to(Tensor::scalar(1 << (bits - 1)).cast(code_dtype(bits)), {blocks, columns}));
  };
  const auto block_of_row = [&] {
    if (given.optional(kBlockOfRow) != nullptr) return given[kBlockOfRow].slice(0, 0, depth);
    std::vector<int64_t> indices(depth);
    for (int64_t row = 0; row < depth; ++row) {
      indices[row] = row / block_size;
    }
    return given[kData].list(indices);
  };

  const Term scales = by_block(kScales);
  Term weights = constant(unpack_columns(*given[kWeights]->fact().constant, bits, depth, columns));
  if (has_float_offsets || given.optional(kBlockOfRow) != nullptr) {
    // DequantizeLinear can say neither.
    const Term rows = block_of_row();
    const Term row_offsets = zero_points().cast(scales->dtype()).apply(Gather{}, {rows});
    const Term centred = weights.cast(scales->dtype()) - row_offsets;
    weights = centred * scales.apply(Gather{}, {rows});
  } else {
    weights = weights.apply(Dequantize{.axis = 0, .block_size = block_size}, {scales, zero_points()});
  }
  const Term y = given[kData].matmul(weights);
  return {given.optional(kBias) != nullptr ? y + given[kBias].reshape(Extents{columns}) : y};
}

}  // namespace edgewise::ops
