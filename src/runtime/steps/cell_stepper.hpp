#pragma once

#include "kernels/packing.hpp"
#include "ops/recurrent/cell.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// What one direction of a recurrence computes with.
struct CellParameters {
  const ops::Cell& cell;
  const kernels::KernelSet& kernels;
  const kernels::PanelLayout& layout;  // a group for each direction and gate
  std::span<const ops::GateFunction> functions;
  const std::byte* panels;  // of the first gate
  const float* biases;      // null where left out, as the next
  const float* peepholes;
  int64_t projected_stride;  // from one sequence to the next
  ThreadPool* helpers;       // to share out the gates, or null
};

/// Moves some sequences through one direction of a cell, a step at a time. All that it keeps lies in scratch memory,
/// as planes of [sequence][unit]. No number depends on which other sequences go along.
class CellStepper {
 public:
  static int64_t scratch_bytes(int64_t rows, int64_t size);

  /// For at most kMostDotRows sequences. The caller fills in the states.
  CellStepper(const CellParameters& parameters, int64_t rows, std::byte* scratch);

  float* hidden() const { return plane(kHidden); }
  float* memory() const { return plane(kMemory); }

  /// Computes the next states from the first sequence's projected input on.
  void compute(const float* projected) const;

  /// Makes them the states of one sequence.
  void accept(int64_t row) const;

 private:
  enum Plane : int64_t {
    kHidden,
    kMemory,
    kNextHidden,
    kNextMemory,
    kSpare,
    kOnes,
    kZeros,
    kBiases,  // from here on, one for each gate
    kSums = kBiases + 4,
    kGates = kSums + 4,
    kPlanes = kGates + 4,
  };

  static int64_t plane_floats(int64_t rows, int64_t size);
  float* plane(Plane first, int64_t gate = 0) const { return scratch_ + (first + gate) * plane_floats_; }

  void compute_lstm(const float* projected) const;
  void compute_gru(const float* projected) const;

  /// Fills the sums of `count` gates from `first` on.
  void multiply(const float* states, int64_t first, int64_t count) const;
  void add_peephole(ops::LstmGate gate, const float* memories) const;
  void activate_gate(int64_t gate, size_t function, const float* projected, float* output) const;
  kernels::FinishJob copying_job(const float* source, float* output) const;
  void combine(kernels::Arithmetic operation, const float* a, const float* b, float* output) const;

  CellParameters with_;
  int64_t rows_;
  int64_t size_;
  int64_t plane_floats_;
  float* scratch_;
};

}  // namespace edgewise::runtime
