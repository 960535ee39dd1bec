// The recurrence of an LSTM, a GRU or an RNN. Sequences and directions do not depend on each other, so a task takes a
// few sequences through all the steps of one direction.

#include <algorithm>

#include "base/arithmetic.hpp"
#include "ops/recurrent/recurrent.hpp"
#include "runtime/steps/cell_stepper.hpp"
#include "runtime/steps/weights.hpp"

namespace edgewise::runtime {
namespace {

/// Enough to repay reading the weights, and few enough for their states to stay in the cache.
constexpr int64_t kMostTaskRows = 4 * kernels::kTileRows;

constexpr double kLeastMacsWorthSharing = 2e5;

class RecurrencePlan {
 public:
  RecurrencePlan(const LaunchRequest& request, const ops::Cell& cell)
      : cell_(cell),
        kernels_(&request.kernels),
        at_(cell.layout(request.extents(ops::kProjected), request.extents(ops::kRecurrentWeights))),
        layout_{.groups = at_.directions * at_.gates, .columns = at_.hidden, .channels = at_.hidden},
        weights_(panels_of(request, {.column_stride = at_.hidden, .channel_stride = 1}, layout_)) {
    for (int64_t direction = 0; direction < at_.directions; ++direction) {
      functions_.push_back(cell.functions(direction));
    }
    const double step_macs = static_cast<double>(at_.gates * at_.hidden * at_.hidden) * static_cast<double>(at_.batch);
    const bool is_worth_sharing = step_macs * static_cast<double>(at_.steps) >= kLeastMacsWorthSharing;
    const int64_t wanted = is_worth_sharing ? ceil_divide(request.threads, at_.directions) : 1;
    parts_ = std::clamp(wanted, ceil_divide(at_.batch, kMostTaskRows), at_.batch);
    const bool leaves_threads_idle = 2 * parts_ * at_.directions <= request.threads;
    shares_gates_ = leaves_threads_idle && at_.gates > 1 && step_macs >= kLeastMacsWorthSharing;
    if (shares_gates_) parts_ = ceil_divide(at_.batch, kMostTaskRows);
    shares_tasks_ = is_worth_sharing && !shares_gates_;
  }

  int64_t scratch_bytes() const { return CellStepper::scratch_bytes(ceil_divide(at_.batch, parts_), at_.hidden); }

  void run(const StepData& data) {
    if (const int32_t* lengths = lengths_in(data)) at_.check_lengths({lengths, static_cast<size_t>(at_.batch)});
    const std::byte* panels = weights_.get(data.input(ops::kRecurrentWeights));
    const auto run_task = [&](int64_t task, int thread) {
      const int64_t part = task % parts_;
      const int64_t first = at_.batch * part / parts_;
      const int64_t rows = at_.batch * (part + 1) / parts_ - first;
      const int64_t direction = task / parts_;
      const CellStepper stepper(parameters_of(data, panels, direction), rows, data.scratch(thread));
      run_sequences(data, stepper, direction, first, rows);
    };
    if (shares_tasks_) return data.pool.run(at_.directions * parts_, run_task);
    for (int64_t task = 0; task < at_.directions * parts_; ++task) {
      run_task(task, 0);
    }
  }

 private:
  static const int32_t* lengths_in(const StepData& data) {
    return reinterpret_cast<const int32_t*>(data.input(ops::kSequenceLengths));
  }

  CellParameters parameters_of(const StepData& data, const std::byte* panels, int64_t direction) const {
    const auto own_part = [&](size_t input, int64_t vectors) {
      return data.input(input) != nullptr ? data.floats(input) + direction * vectors * at_.hidden : nullptr;
    };
    return {.cell = cell_,
            .kernels = *kernels_,
            .layout = layout_,
            .functions = functions_[direction],
            .panels = panels + layout_.total_bytes() / at_.directions * direction,
            .biases = own_part(ops::kGateBiases, 2 * at_.gates),
            .peepholes = own_part(ops::kPeepholes, 3),
            .projected_stride = at_.projected(0, 0, 1),
            .helpers = shares_gates_ ? &data.pool : nullptr};
  }

  /// Copies one state, or writes zeros where there is none.
  void copy_state(const float* from, int64_t offset, float* to) const {
    if (from != nullptr) {
      std::copy_n(from + offset, at_.hidden, to);
    } else {
      std::fill_n(to, at_.hidden, 0.0F);
    }
  }

  /// A sequence keeps its states at the steps past its end, so all go by one clock in either direction.
  void run_sequences(const StepData& data, const CellStepper& stepper, int64_t direction, int64_t first,
                     int64_t rows) const {
    const int32_t* lengths = lengths_in(data);
    const auto length_of = [&](int64_t row) { return lengths != nullptr ? lengths[first + row] : at_.steps; };
    int64_t longest = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const auto initial = [&](size_t input) { return length_of(row) > 0 ? data.floats(input) : nullptr; };
      const int64_t offset = at_.state(direction, first + row);
      copy_state(initial(ops::kInitialHidden), offset, stepper.hidden() + row * at_.hidden);
      copy_state(initial(ops::kInitialMemory), offset, stepper.memory() + row * at_.hidden);
      longest = std::max(longest, length_of(row));
    }

    for (int64_t done = 0; done < at_.steps; ++done) {
      const int64_t step = cell_.runs_backwards(direction) ? at_.steps - 1 - done : done;
      if (step < longest) stepper.compute(data.floats(ops::kProjected) + at_.projected(step, direction, first));
      for (int64_t row = 0; row < rows; ++row) {
        const bool is_within = step < length_of(row);
        if (is_within) stepper.accept(row);
        copy_state(is_within ? stepper.hidden() : nullptr, row * at_.hidden,
                   data.float_output() + at_.result(step, direction, first + row));
      }
    }

    for (size_t output = 1; output < data.outputs.size(); ++output) {
      auto* states = reinterpret_cast<float*>(data.outputs[output]);
      for (int64_t row = 0; row < rows; ++row) {
        copy_state(output == 1 ? stepper.hidden() : stepper.memory(), row * at_.hidden,
                   states + at_.state(direction, first + row));
      }
    }
  }

  ops::Cell cell_;
  const kernels::KernelSet* kernels_;
  ops::SequenceLayout at_;
  kernels::PanelLayout layout_;
  PackedWeights weights_;
  std::vector<std::vector<ops::GateFunction>> functions_;  // by direction
  int64_t parts_ = 1;                                      // of the batch
  bool shares_tasks_ = false;
  bool shares_gates_ = false;  // within each step, where there are too few tasks
};

}  // namespace

std::optional<Launch> plan_recurrence(const LaunchRequest& request) {
  const auto* recurrence = request.as<ops::Recurrence>();
  if (recurrence == nullptr || request.dtype(ops::kProjected) != DType::kFloat32) return std::nullopt;
  RecurrencePlan plan(request, recurrence->cell);
  const int64_t scratch_bytes = plan.scratch_bytes();
  auto run = [plan = std::move(plan)](const StepData& data) mutable { plan.run(data); };
  return Launch{"recurrence", std::move(run), scratch_bytes};
}

}  // namespace edgewise::runtime
