// The plain recurrence: one sequence and one direction at a time.

#include <algorithm>
#include <numeric>

#include "ops/evaluation.hpp"
#include "ops/recurrent/cell.hpp"

namespace edgewise::ops {
namespace {

using Numbers = std::vector<double>;

/// An optional input that is left out counts as zeros.
Numbers numbers_or_zeros(const Evaluation& node, size_t index, const Extents& extents) {
  return node.has(index) ? node.input(index).to_doubles() : Numbers(count_elements(extents));
}

/// The equations of one direction.
class Equations {
 public:
  Equations(const Cell& cell, const Evaluation& node, size_t shift, const SequenceLayout& layout, int64_t direction)
      : cell_(cell), size_(layout.hidden), functions_(cell.functions(direction)) {
    const auto part = [&](size_t index, int64_t count) {
      if (!node.has(index + shift)) return Numbers(count);
      return node.input(index + shift).rows(direction, direction + 1).to_doubles();
    };
    weights_ = part(kRecurrentWeights, 0);
    biases_ = part(kGateBiases, 2 * cell.gates() * size_);
    peepholes_ = part(kPeepholes, 3 * size_);
  }

  /// Moves the states on by one step.
  void advance(const double* projected, double* hidden, double* memory) const {
    const Numbers previous(hidden, hidden + size_);
    if (cell_.is_lstm()) return advance_lstm(projected, previous, hidden, memory);
    if (cell_.kind == Cell::Kind::kGru) return advance_gru(projected, previous, hidden);
    for (int64_t unit = 0; unit < size_; ++unit) {
      hidden[unit] = activate(0, sum(0, unit, projected, previous));
    }
  }

 private:
  double from_input(int64_t gate, int64_t unit, const double* projected) const {
    return projected[gate * size_ + unit] + biases_[gate * size_ + unit];
  }

  double from_state(int64_t gate, int64_t unit, const Numbers& state) const {
    const int64_t row = gate * size_ + unit;
    return std::inner_product(state.begin(), state.end(), &weights_[row * size_], biases_[cell_.gates() * size_ + row]);
  }

  double sum(int64_t gate, int64_t unit, const double* projected, const Numbers& state) const {
    return from_input(gate, unit, projected) + from_state(gate, unit, state);
  }

  double activate(size_t function, double x) const {
    return functions_[function](std::clamp<double>(x, -cell_.clip, cell_.clip));
  }

  void advance_lstm(const double* projected, const Numbers& previous, double* hidden, double* memory) const {
    for (int64_t unit = 0; unit < size_; ++unit) {
      const auto gate = [&](LstmGate which) {
        const double peephole = peepholes_[which * size_ + unit];
        return activate(0, sum(which, unit, projected, previous) + (peephole != 0 ? peephole * memory[unit] : 0));
      };
      const double input = gate(kInputGate);
      const double forget = cell_.input_forget ? 1 - input : gate(kForgetGate);
      memory[unit] = forget * memory[unit] + input * activate(1, sum(kMemoryGate, unit, projected, previous));
      hidden[unit] = gate(kOutputGate) * functions_[2](memory[unit]);
    }
  }

  void advance_gru(const double* projected, const Numbers& previous, double* hidden) const {
    Numbers reset(size_);
    Numbers kept(size_);
    for (int64_t unit = 0; unit < size_; ++unit) {
      reset[unit] = activate(0, sum(kResetGate, unit, projected, previous));
      kept[unit] = reset[unit] * previous[unit];
    }
    for (int64_t unit = 0; unit < size_; ++unit) {
      const double recalled = cell_.linear_before_reset ? reset[unit] * from_state(kHiddenGate, unit, previous)
                                                        : from_state(kHiddenGate, unit, kept);
      const double candidate = activate(1, from_input(kHiddenGate, unit, projected) + recalled);
      const double update = activate(0, sum(kUpdateGate, unit, projected, previous));
      hidden[unit] = (1 - update) * candidate + update * previous[unit];
    }
  }

  const Cell& cell_;
  int64_t size_;
  std::vector<GateFunction> functions_;
  Numbers weights_;
  Numbers biases_;
  Numbers peepholes_;
};

}  // namespace

void Cell::eval(Evaluation& node, std::span<const double> projected, size_t shift) const {
  const SequenceLayout at = layout(node.input(0).extents(), node.input(kRecurrentWeights + shift).extents());
  std::span<const int32_t> lengths;
  if (node.has(kSequenceLengths + shift)) lengths = node.input(kSequenceLengths + shift).values<int32_t>();
  at.check_lengths(lengths);
  // Without steps nothing backs the size of the batch, so it gets states only where those are results.
  if (at.steps == 0 && node.output_count() == 1) return node.set_doubles({});

  const Extents state = {at.directions, at.batch, at.hidden};
  Numbers hidden = numbers_or_zeros(node, kInitialHidden + shift, state);
  Numbers memory = numbers_or_zeros(node, kInitialMemory + shift, state);
  Numbers sequence(count_elements(node.output_extents()));
  for (int64_t index = 0; index < at.directions; ++index) {
    const Equations equations(*this, node, shift, at, index);
    for (int64_t item = 0; item < at.batch; ++item) {
      double* own_hidden = &hidden[at.state(index, item)];
      double* own_memory = &memory[at.state(index, item)];
      const int64_t length = lengths.empty() ? at.steps : lengths[item];
      for (int64_t done = 0; done < length; ++done) {
        const int64_t step = runs_backwards(index) ? length - 1 - done : done;
        equations.advance(&projected[at.projected(step, index, item)], own_hidden, own_memory);
        std::copy_n(own_hidden, at.hidden, &sequence[at.result(step, index, item)]);
      }
      if (length > 0) continue;
      std::fill_n(own_hidden, at.hidden, 0);
      std::fill_n(own_memory, at.hidden, 0);
    }
  }
  node.set_doubles(sequence);
  if (node.output_count() > 1) node.set_doubles(hidden, 1);
  if (node.output_count() > 2) node.set_doubles(memory, 2);
}

}  // namespace edgewise::ops
