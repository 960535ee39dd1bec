#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/executable.hpp"
#include "runtime/report.hpp"

namespace edgewise {

/// The most that a caller may ask for.
inline constexpr int kMostThreads = 1024;

/// Sees the value of each Tap as it is computed. The tensor is valid during the call only.
using TapObserver = std::function<void(const std::string& label, const Tensor& value)>;

/// Runs an engine, for one caller at a time. It owns the threads and the arena.
class Context {
 public:
  /// Zero threads means one for each available processor.
  explicit Context(std::shared_ptr<const Executable> executable, int threads = 0);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Takes the inputs in the program's order, and returns copies of the outputs.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);

  /// Runs, and leaves the outputs in the context. When the shapes are those of the run before, and every step has a
  /// kernel, it allocates nothing.
  void execute(std::span<const Datum> inputs);

  /// A copy of an output of the last `execute`, whose inputs must still be alive.
  Datum output(size_t index) const;

  /// The same without the copy. It is valid until the next `execute` or `prepare`, and while those inputs are.
  Datum output_view(size_t index) const;

  /// Checks the input types against the engine, and plans kernels and memory for them. `execute` does so as needed.
  void prepare(std::span<const Type> inputs);

  void watch_taps(TapObserver observer);

  /// While it is on, each step's time adds to its report.
  void set_profiling(bool on);

  /// As last prepared.
  std::vector<StepReport> steps() const;
  MemoryUse memory() const;
  int threads() const;

 private:
  struct State;

  void expect_output(size_t index) const;

  std::unique_ptr<State> state_;
};

}  // namespace edgewise
