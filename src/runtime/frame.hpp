#pragma once

#include <memory>
#include <vector>

#include "runtime/context.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// What all the frames of one context share.
class Workspace {
 public:
  Workspace(const Executable& engine, int threads) : executable(engine), pool(threads) {}

  /// Steps run one after another, so one scratch area for each thread serves them all.
  void reserve_scratch(int64_t bytes_per_thread);
  int64_t scratch_bytes() const { return scratch_stride_ * pool.threads(); }

  StepData step_data(std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs) {
    return {inputs, outputs, executable.kernel_set(), pool, scratch_.get(), scratch_stride_};
  }

  const Executable& executable;
  ThreadPool pool;
  TapObserver observer;
  bool profiling = false;

 private:
  std::shared_ptr<std::byte> scratch_;
  int64_t scratch_stride_ = 0;
};

/// The state of one program, the main one or a body, in one context.
///
/// Preparing it for some input shapes infers every step with real sizes, computes what depends on nothing else, plans
/// the kernels, and lays their results out in the arena. A step whose shapes depend on data is planned as it runs, and
/// owns its results.
class Frame : public Body {
 public:
  Frame(const Program& program, Workspace& workspace);

  bool is_prepared_for(std::span<const Datum> inputs) const;
  void prepare(std::span<const Type> inputs);

  /// It must be prepared for these inputs.
  void execute(std::span<const Datum> inputs);

  /// Shares no memory with the arena.
  Datum output(size_t index) const { return detached(program_.outputs[index].buffer); }

  /// May lie in the arena.
  Datum output_view(size_t index) const;

  std::vector<Fact> infer(std::span<const Fact> inputs) override;
  std::vector<Datum> run(std::span<const Datum> inputs) override;

  void report(std::vector<StepReport>& reports, int depth) const;
  int64_t arena_bytes() const;

 private:
  /// Where a buffer is during a run.
  struct Slot {
    const std::byte* data = nullptr;  // of a tensor
    const Datum* input = nullptr;     // the caller's
    Datum held;                       // a result that lies outside the arena
  };

  enum class Action { kSkip, kLaunch, kEvaluate, kPlanLate, kTap };

  /// How much of its inputs a late plan rests on. The less that is, the longer it lasts.
  enum class Knowledge { kTypes, kSteering, kEverything };

  struct LatePlan {
    Knowledge knowledge = Knowledge::kTypes;
    std::vector<Fact> inputs = {};
    std::vector<Fact> outputs = {};
  };

  struct StepState {
    Action action = Action::kSkip;
    std::optional<Launch> launch;
    LatePlan late;
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
    std::vector<BufferId> expiring;  // the buffers that nothing needs after this step
    std::vector<std::unique_ptr<Frame>> bodies;
    StepReport report;

    std::vector<Body*> body_pointers() const;
  };

  /// The plan then holds only for inputs with the same constants.
  void prepare_for_facts(std::span<const Fact> inputs);
  void prepare_step(const Step& step, StepState& state);
  void plan(const Step& step, StepState& state, std::vector<const Fact*> inputs, std::vector<const Fact*> outputs);
  void lay_out_arena();

  void run_step(const Step& step, StepState& state);
  void launch(const Step& step, StepState& state);
  void evaluate_step(const Step& step, StepState& state);

  void run_late(const Step& step, StepState& state);
  void update_late_plan(const Step& step, StepState& state);
  void plan_late(const Step& step, StepState& state, Knowledge knowledge);
  Fact late_fact(const Step& step, size_t index, Knowledge knowledge) const;
  bool has_planned_types(const Step& step, const LatePlan& late) const;
  bool has_planned_contents(const Step& step, const LatePlan& late) const;
  bool holds_tensor(BufferId id) const;

  void hold(BufferId id, Datum datum);
  Tensor borrowed(BufferId id) const;
  Datum detached(BufferId id) const;

  const Program& program_;
  Workspace& workspace_;
  bool is_prepared_ = false;
  std::vector<Fact> facts_;
  std::vector<Slot> slots_;
  std::vector<StepState> states_;
  std::shared_ptr<std::byte> arena_;
  int64_t arena_size_ = 0;
};

/// Whether a plan for an input with this fact serves the datum.
bool fits(const Datum& datum, const Fact& planned);

}  // namespace edgewise::runtime
