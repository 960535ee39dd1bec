#include "runtime/steps/cell_stepper.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.hpp"
#include "runtime/steps/gate_activation.hpp"

namespace edgewise::runtime {
namespace {

using kernels::Arithmetic;

const std::byte* as_bytes(const float* values) { return reinterpret_cast<const std::byte*>(values); }
std::byte* as_bytes(float* values) { return reinterpret_cast<std::byte*>(values); }

}  // namespace

// With room for the vector that a dot product may spill.
int64_t CellStepper::plane_floats(int64_t rows, int64_t size) {
  return round_up(rows * size, kernels::kPanelWidth) + kernels::kPanelWidth;
}

int64_t CellStepper::scratch_bytes(int64_t rows, int64_t size) {
  return checked_multiply(plane_floats(rows, size), kPlanes * kernels::kStepBytes);
}

CellStepper::CellStepper(const CellParameters& parameters, int64_t rows, std::byte* scratch)
    : with_(parameters),
      rows_(rows),
      size_(parameters.layout.columns),
      plane_floats_(plane_floats(rows, size_)),
      scratch_(reinterpret_cast<float*>(scratch)) {
  std::fill_n(plane(kOnes), rows_ * size_, 1.0F);
  std::fill_n(plane(kZeros), size_, 0.0F);
  const int64_t gates = with_.cell.gates();
  for (int64_t gate = 0; gate < gates; ++gate) {
    const float* of_input = with_.biases != nullptr ? with_.biases + gate * size_ : plane(kZeros);
    // The reset gate may scale the second bias, which then cannot join the first.
    const bool has_second = with_.biases != nullptr && !(with_.cell.linear_before_reset && gate == ops::kHiddenGate);
    const float* of_state = has_second ? of_input + gates * size_ : plane(kZeros);
    with_.kernels.arithmetic({Arithmetic::kAdd, of_input, 1, of_state, 1, size_, plane(kBiases, gate)});
  }
}

void CellStepper::compute(const float* projected) const {
  if (with_.cell.is_lstm()) return compute_lstm(projected);
  if (with_.cell.kind == ops::Cell::Kind::kGru) return compute_gru(projected);
  multiply(hidden(), 0, 1);
  activate_gate(0, 0, projected, plane(kNextHidden));
}

void CellStepper::accept(int64_t row) const {
  std::copy_n(plane(kNextHidden) + row * size_, size_, hidden() + row * size_);
  if (with_.cell.is_lstm()) std::copy_n(plane(kNextMemory) + row * size_, size_, memory() + row * size_);
}

// The sums of a gate are dead once it is activated, and then hold products on their way.
void CellStepper::compute_lstm(const float* projected) const {
  const auto open = [&](ops::LstmGate gate, const float* memories) {
    add_peephole(gate, memories);
    activate_gate(gate, 0, projected, plane(kGates, gate));
  };
  multiply(hidden(), 0, with_.cell.gates());
  open(ops::kInputGate, memory());
  if (with_.cell.input_forget) {
    combine(Arithmetic::kSubtract, plane(kOnes), plane(kGates, ops::kInputGate), plane(kGates, ops::kForgetGate));
  } else {
    open(ops::kForgetGate, memory());
  }
  activate_gate(ops::kMemoryGate, 1, projected, plane(kGates, ops::kMemoryGate));

  float* kept = plane(kSums, ops::kForgetGate);
  float* added = plane(kSums, ops::kInputGate);
  combine(Arithmetic::kMultiply, plane(kGates, ops::kForgetGate), memory(), kept);
  combine(Arithmetic::kMultiply, plane(kGates, ops::kInputGate), plane(kGates, ops::kMemoryGate), added);
  combine(Arithmetic::kAdd, kept, added, plane(kNextMemory));

  open(ops::kOutputGate, plane(kNextMemory));
  finish_with(with_.kernels, copying_job(plane(kNextMemory), plane(kSpare)), with_.functions[2]);
  combine(Arithmetic::kMultiply, plane(kGates, ops::kOutputGate), plane(kSpare), plane(kNextHidden));
}

void CellStepper::compute_gru(const float* projected) const {
  float* update = plane(kGates, ops::kUpdateGate);
  float* reset = plane(kGates, ops::kResetGate);
  float* candidate = plane(kGates, ops::kHiddenGate);
  float* recalled = plane(kSums, ops::kHiddenGate);
  multiply(hidden(), 0, with_.cell.linear_before_reset ? 3 : 2);
  activate_gate(ops::kUpdateGate, 0, projected, update);
  activate_gate(ops::kResetGate, 0, projected, reset);
  if (with_.cell.linear_before_reset) {
    kernels::FinishJob add_bias = copying_job(recalled, plane(kSpare));
    if (with_.biases != nullptr) add_bias.bias = with_.biases + (with_.cell.gates() + ops::kHiddenGate) * size_;
    with_.kernels.finish(add_bias);
    combine(Arithmetic::kMultiply, reset, plane(kSpare), recalled);
  } else {
    combine(Arithmetic::kMultiply, reset, hidden(), plane(kSpare));
    multiply(plane(kSpare), ops::kHiddenGate, 1);
  }
  activate_gate(ops::kHiddenGate, 1, projected, candidate);

  float* kept = plane(kSums, ops::kUpdateGate);
  float* added = plane(kSums, ops::kResetGate);
  combine(Arithmetic::kSubtract, plane(kOnes), update, plane(kSpare));
  combine(Arithmetic::kMultiply, plane(kSpare), candidate, added);
  combine(Arithmetic::kMultiply, update, hidden(), kept);
  combine(Arithmetic::kAdd, kept, added, plane(kNextHidden));
}

void CellStepper::multiply(const float* states, int64_t first, int64_t count) const {
  std::array<const std::byte*, kernels::kMostDotRows> starts;
  for (int64_t row = 0; row < rows_; ++row) {
    starts[row] = as_bytes(states + row * size_);
  }
  const kernels::PanelLayout& layout = with_.layout;
  const int64_t whole_row = 0;
  const auto multiply_gate = [&](int64_t index, int /*thread*/) {
    const int64_t gate = first + index;
    with_.kernels.dot_floats({.rows = starts.data(),
                              .row_count = rows_,
                              .run_offsets = &whole_row,
                              .run_count = 1,
                              .steps = layout.steps_per_run(),
                              .panels = with_.panels + gate * layout.panels_per_group() * layout.panel_bytes(),
                              .panel_stride = layout.panel_bytes(),
                              .columns = size_,
                              .sums = as_bytes(plane(kSums, gate))});
  };
  if (with_.helpers != nullptr) return with_.helpers->run(count, multiply_gate);
  for (int64_t index = 0; index < count; ++index) {
    multiply_gate(index, 0);
  }
}

void CellStepper::add_peephole(ops::LstmGate gate, const float* memories) const {
  if (with_.peepholes == nullptr) return;
  kernels::FinishJob job = copying_job(memories, plane(kSpare));
  job.scale = with_.peepholes + gate * size_;
  job.residual = as_bytes(plane(kSums, gate));
  job.residual_stride = size_;
  with_.kernels.finish(job);
  std::copy_n(plane(kSpare), rows_ * size_, plane(kSums, gate));
}

void CellStepper::activate_gate(int64_t gate, size_t function, const float* projected, float* output) const {
  kernels::FinishJob job = copying_job(plane(kSums, gate), output);
  job.bias = plane(kBiases, gate);
  job.residual = as_bytes(projected + gate * size_);
  job.residual_stride = with_.projected_stride;
  if (std::isfinite(with_.cell.clip)) {
    job.activation = {Activation::Kind::kClamp, -with_.cell.clip, with_.cell.clip};
    job.output = as_bytes(plane(kSpare));
    with_.kernels.finish(job);
    job = copying_job(plane(kSpare), output);
  }
  finish_with(with_.kernels, job, with_.functions[function]);
}

kernels::FinishJob CellStepper::copying_job(const float* source, float* output) const {
  return {.rows = rows_,
          .columns = size_,
          .source = as_bytes(source),
          .source_stride = size_,
          .scale = plane(kOnes),
          .bias = plane(kZeros),
          .output = as_bytes(output),
          .output_stride = size_};
}

void CellStepper::combine(Arithmetic operation, const float* a, const float* b, float* output) const {
  with_.kernels.arithmetic({operation, a, 1, b, 1, rows_ * size_, output});
}

}  // namespace edgewise::runtime
