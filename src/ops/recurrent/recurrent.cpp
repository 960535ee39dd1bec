#include "ops/recurrent/recurrent.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/nn/matmul.hpp"
#include "ops/shape/stated_count.hpp"
#include "ops/term.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

// In the order of Cell::Kind.
constexpr std::array<std::string_view, 3> kNames = {"LSTM", "GRU", "RNN"};
constexpr std::array<std::string_view, 3> kRecurrenceNames = {"LSTMLayer", "GRULayer", "RNNLayer"};

/// How much later ONNX's operators have each RecurrenceInput.
constexpr size_t kAfterW = 1;

Traits traits_of(const Cell& cell, size_t shift, int since_opset) {
  const size_t last_input = cell.is_lstm() ? kPeepholes : kInitialHidden;
  return {.inputs = {kRecurrentWeights + shift + 1, last_input + shift + 1},
          .outputs = {1, cell.most_outputs()},
          .since_opset = since_opset,
          .quant_role = QuantRole::kWeighted};
}

/// Of one weight matrix that meets every step of every sequence.
Dim macs_of(const Inference& node, size_t weights) {
  return node.shape(0)[0] * node.shape(0)[1] * product(node.shape(weights));
}

}  // namespace

std::string_view Recurrent::name() const { return kNames.at(static_cast<size_t>(cell.kind)); }

Traits Recurrent::traits() const { return traits_of(cell, kAfterW, 1); }

void Recurrent::infer(Inference& node) const {
  cell.infer(node, kAfterW);
  node.expect_rank(1, 3, 3);
  const Shape& weights = node.shape(1);
  Inference::expect_equal(weights[0], cell.directions(), "axis 0 of W and the number of directions");
  Inference::expect_equal(weights[1], node.shape(kRecurrentWeights + kAfterW)[1], "axis 1 of W and that of R");
  Inference::expect_equal(weights[2], node.shape(0)[2], "the last axes of W and of X");
}

void Recurrent::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Extents& extents = node.input(1).extents();
  const Tensor weights = transposed(node.input(1).reshaped({extents[0] * extents[1], extents[2]}), {1, 0});
  cell.eval(node, multiply_matrices(x.to_doubles(), x.extents(), weights.to_doubles(), weights.extents()), kAfterW);
}

void Recurrent::read(NodeReader& node) {
  if (node.opset < 7) node.take("output_sequence");  // whether Y is needed, which its name tells too
  node.output_count = std::max<size_t>(node.output_count, 1);
}

void Recurrent::write(NodeWriter& node) const {
  bfloat16_needs(node, 22);
  node.attribute_needs("layout", 14);
  // ONNX lets a node leave it out, but many readers do not.
  const std::optional<Shape> weights = input_type(node, kRecurrentWeights + kAfterW).shape;
  if (weights && weights->size() == 3 && weights->back().is_static()) node.set("hidden_size", weights->back().value());
}

std::vector<Operand*> Recurrent::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (!cell.batch_first) return {};
  const auto swapped = [&](Operand* operand) -> Operand* { return Term(builder, operand).transpose({1, 0, 2}); };
  std::vector<Operand*> operands = inputs;
  for (const size_t index : {size_t{0}, kInitialHidden + kAfterW, kInitialMemory + kAfterW}) {
    if (index < operands.size() && operands[index] != nullptr) operands[index] = swapped(operands[index]);
  }
  Recurrent steps_first = *this;
  steps_first.cell.batch_first = false;
  std::vector<Operand*> results = builder.build_all(steps_first, operands, cell.most_outputs());
  results[0] = Term(builder, results[0]).transpose({2, 0, 1, 3});
  std::transform(results.begin() + 1, results.end(), results.begin() + 1, swapped);
  return results;
}

Dim Recurrent::macs(const Inference& node) { return macs_of(node, 1) + macs_of(node, kRecurrentWeights + kAfterW); }

std::string_view Recurrence::name() const { return kRecurrenceNames.at(static_cast<size_t>(cell.kind)); }

Traits Recurrence::traits() const { return traits_of(cell, 0, 0); }

void Recurrence::infer(Inference& node) const {
  cell.infer(node, 0);
  Inference::expect_equal(node.shape(kProjected)[2], node.shape(kRecurrentWeights)[1] * cell.directions(),
                          "the rows of W and those of R");
}

void Recurrence::eval(Evaluation& node) const { cell.eval(node, node.input(kProjected).to_doubles(), 0); }

std::vector<Operand*> Recurrence::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (cell.hidden_size < 1 || cell.hidden_size > kLargestStatedCount) return {};
  // Spelled as a comparison of row and column numbers, the matrix takes no room in the file.
  const int64_t rows = cell.gates() * cell.hidden_size;
  std::vector<int32_t> numbers(cell.directions() * rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Term row(builder, builder.constant(Tensor::of({cell.directions(), rows, 1}, numbers)));
  const Term identity = row.apply(Binary::Kind::kEqual, builder.constant(Tensor::list(numbers)));

  std::vector<Operand*> operands = inputs;
  operands.insert(operands.begin() + 1, identity.cast(inputs[kProjected]->dtype()));
  return builder.build_all(Recurrent{cell}, operands, cell.most_outputs());
}

Dim Recurrence::macs(const Inference& node) { return macs_of(node, kRecurrentWeights); }

}  // namespace edgewise::ops
