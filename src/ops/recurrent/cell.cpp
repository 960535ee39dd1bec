#include "ops/recurrent/cell.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {
namespace {

constexpr std::array<std::string_view, 3> kDirectionNames = {"forward", "reverse", "bidirectional"};

std::vector<GateFunction> default_functions(Cell::Kind kind) {
  const GateFunction sigmoid{GateFunction::Kind::kSigmoid};
  const GateFunction tanh{GateFunction::Kind::kTanh};
  if (kind == Cell::Kind::kLstm) return {sigmoid, tanh, tanh};
  if (kind == Cell::Kind::kGru) return {sigmoid, tanh};
  return {tanh};
}

void expect_shape(const Inference& node, size_t index, std::string_view name, const Shape& wanted) {
  if (!node.has(index)) return;
  const Shape& shape = node.shape(index);
  const auto agree = [](const Dim& a, const Dim& b) { return !differs(a, b); };
  if (!std::equal(shape.begin(), shape.end(), wanted.begin(), wanted.end(), agree)) {
    fail("{} must have the shape {}, but has {}", name, format_shape(wanted), format_shape(shape));
  }
}

void check_dtypes(const Inference& node, size_t shift) {
  node.expect_float(0);
  for (size_t index = 1; index < node.input_count(); ++index) {
    if (node.has(index)) node.expect_dtype(index, index == kSequenceLengths + shift ? DType::kInt32 : node.dtype(0));
  }
}

}  // namespace

void SequenceLayout::check_lengths(std::span<const int32_t> lengths) const {
  for (const int32_t length : lengths) {
    if (length < 0 || length > steps) fail("sequence_lens holds {}, but the input has {} steps", length, steps);
  }
}

void Cell::fields(Fields& field) {
  field("hidden_size", hidden_size);
  field("direction", direction, kDirectionNames);
  field("layout", batch_first);
  field("activations", activations);
  field("activation_alpha", activation_alpha);
  field("activation_beta", activation_beta);
  field("clip", clip);
  if (kind == Kind::kLstm) field("input_forget", input_forget);
  if (kind == Kind::kGru) field("linear_before_reset", linear_before_reset);
}

int64_t Cell::gates() const {
  if (kind == Kind::kRnn) return 1;
  return is_lstm() ? 4 : 3;
}

std::vector<GateFunction> Cell::functions(int64_t index) const {
  if (activations.empty()) return default_functions(kind);
  const int64_t count = std::ssize(default_functions(kind));
  // The default that ONNX gives an RNN has two entries whatever the direction, and exporters spell it out.
  const bool is_rnn_pair = kind == Kind::kRnn && activations.size() == 2;
  if (std::ssize(activations) != count * directions() && !is_rnn_pair) {
    fail("'activations' must name {} functions, but names {}", count * directions(), activations.size());
  }
  const std::vector<GateFunction> all = gate_functions_named(activations, activation_alpha, activation_beta);
  return {all.begin() + index * count, all.begin() + (index + 1) * count};
}

SequenceLayout Cell::layout(const Extents& input, const Extents& weights) const {
  return {input[batch_first ? 1 : 0], input[batch_first ? 0 : 1], directions(), gates(), weights[2], batch_first};
}

void Cell::infer(Inference& node, size_t shift) const {
  check_dtypes(node, shift);
  functions(0);  // fails on nonsense
  if (!(clip > 0)) fail("'clip' must be positive, but is {}", clip);

  const auto size_of = [&](size_t index, size_t axis) {
    if (!node.input(index).type.shape) return Dim::unknown();
    node.expect_rank(index, 3, 3);
    return node.shape(index)[axis];
  };
  const Dim steps = size_of(0, batch_first ? 1 : 0);
  const Dim batch = size_of(0, batch_first ? 0 : 1);
  const Dim hidden = hidden_size != 0 ? Dim(hidden_size) : size_of(kRecurrentWeights + shift, 2);
  if (hidden.is_static() && hidden.value() < 1) fail("the hidden size must be positive, but is {}", hidden.value());

  const Shape state = batch_first ? Shape{batch, directions(), hidden} : Shape{directions(), batch, hidden};
  Shape sequence = state;
  sequence.insert(sequence.begin() + (batch_first ? 1 : 0), steps);
  for (size_t output = 0; output < node.output_count(); ++output) {
    node.set_shape(output == 0 ? sequence : state, output);
  }

  expect_shape(node, kRecurrentWeights + shift, "R", {directions(), hidden * gates(), hidden});
  expect_shape(node, kGateBiases + shift, "B", {directions(), hidden * (2 * gates())});
  expect_shape(node, kSequenceLengths + shift, "sequence_lens", {batch});
  expect_shape(node, kInitialHidden + shift, "initial_h", state);
  expect_shape(node, kInitialMemory + shift, "initial_c", state);
  expect_shape(node, kPeepholes + shift, "P", {directions(), hidden * 3});
}

}  // namespace edgewise::ops
