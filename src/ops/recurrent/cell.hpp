#pragma once

#include <limits>

#include "ops/op.hpp"
#include "ops/recurrent/gate_function.hpp"

// What LSTM, GRU and RNN share. Below, T counts steps, N the batch, D directions, G gates and H the hidden size.

namespace edgewise::ops {

/// The inputs of a recurrence. ONNX's operators have X and W in place of the first, so the rest come one later.
enum RecurrenceInput : size_t {
  kProjected,         // X times W transposed: [T, N, D * G * H]
  kRecurrentWeights,  // [D, G * H, H]
  kGateBiases,        // [D, 2 * G * H]: those that go with W, then those that go with R
  kSequenceLengths,   // int32[N]
  kInitialHidden,     // [D, N, H]
  kInitialMemory,     // an LSTM's C
  kPeepholes,         // [D, 3 * H]
};

/// The order of the gates in the weights. The peepholes have the same.
enum LstmGate : int64_t { kInputGate, kOutputGate, kForgetGate, kMemoryGate };
enum GruGate : int64_t { kUpdateGate, kResetGate, kHiddenGate };

/// Where things lie in the tensors of one run, in elements.
struct SequenceLayout {
  int64_t steps;
  int64_t batch;
  int64_t directions;
  int64_t gates;
  int64_t hidden;
  bool batch_first;

  /// Of the first gate in the projected input.
  int64_t projected(int64_t step, int64_t direction, int64_t item) const {
    return ((batch_first ? item * steps + step : step * batch + item) * directions + direction) * gates * hidden;
  }

  /// In Y.
  int64_t result(int64_t step, int64_t direction, int64_t item) const {
    if (batch_first) return ((item * steps + step) * directions + direction) * hidden;
    return ((step * directions + direction) * batch + item) * hidden;
  }

  /// In the initial and the final states.
  int64_t state(int64_t direction, int64_t item) const {
    return (batch_first ? item * directions + direction : direction * batch + item) * hidden;
  }

  /// Fails on a length that the input does not have.
  void check_lengths(std::span<const int32_t> lengths) const;
};

/// The attributes.
///
/// Where ONNX is silent, a cell does as ONNX Runtime does: `clip` bounds the gates but not an LSTM's memory, Y is zero
/// past the end of a sequence, and a sequence of no steps has final states of zero.
struct Cell {
  enum class Kind { kLstm, kGru, kRnn };
  enum class Direction { kForward, kReverse, kBidirectional };

  Kind kind = Kind::kLstm;
  int64_t hidden_size = 0;  // 0 leaves it to the weights
  Direction direction = Direction::kForward;
  bool batch_first = false;  // ONNX's `layout`: N is axis 0 of the input, the states and Y
  std::vector<std::string> activations = {};
  std::vector<float> activation_alpha = {};
  std::vector<float> activation_beta = {};
  float clip = std::numeric_limits<float>::infinity();
  bool input_forget = false;
  bool linear_before_reset = false;

  void fields(Fields& field);

  bool is_lstm() const { return kind == Kind::kLstm; }
  int64_t gates() const;
  int64_t directions() const { return direction == Direction::kBidirectional ? 2 : 1; }
  bool runs_backwards(int64_t index) const { return direction == Direction::kReverse || index == 1; }

  /// Y and Y_h, and an LSTM's Y_c.
  size_t most_outputs() const { return is_lstm() ? 3 : 2; }

  /// The f, g and h of one direction, as far as this kind has them. Fails on attributes that do not name them.
  std::vector<GateFunction> functions(int64_t index) const;

  /// For the extents of input 0 and of the recurrent weights.
  SequenceLayout layout(const Extents& input, const Extents& weights) const;

  /// Checks all but the last axis of input 0, and gives the results their shapes. `shift` is added to each
  /// RecurrenceInput after the first.
  void infer(Inference& node, size_t shift) const;

  /// The plain recurrence, in double.
  void eval(Evaluation& node, std::span<const double> projected, size_t shift) const;
};

}  // namespace edgewise::ops
