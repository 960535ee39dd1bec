#include <algorithm>
#include <chrono>

#include "base/interrupt.hpp"
#include "driver/device_report.hpp"
#include "driver/fabric_report.hpp"
#include "driver/layer_report.hpp"
#include "driver/runner.hpp"
#include "engine/file.hpp"
#include "engine_sections.hpp"
#include "targets.hpp"

namespace edgewise::fuzz {
namespace {

// A sound engine may still ask for any amount of work. That is no fault, but it would starve the fuzzer.
constexpr int64_t kMostBytes = 2'000'000;
constexpr int64_t kMostMacs = 5'000'000;
constexpr std::chrono::milliseconds kLongestRun(300);

struct TimeIsUp {};

bool is_light(Context& context, std::span<const Datum> inputs) {
  std::vector<Type> types;
  for (const Datum& input : inputs) {
    types.push_back(input.type());
  }
  context.prepare(types);
  const std::vector<StepReport> steps = context.steps();
  describe_layers(steps);
  const auto is_heavy = [](const StepReport& step) {
    const bool is_large = step.output.is_static() && count_elements(extents_of(*step.output.shape)) > kMostBytes;
    return is_large || step.macs > kMostMacs;
  };
  return context.memory().arena <= kMostBytes && std::ranges::none_of(steps, is_heavy);
}

bool has_small_inputs(const Engine& engine) {
  return std::ranges::all_of(types_at_opt(engine.program.input_ports(), engine.shape_ranges), [](const Type& type) {
    return !type.is_static() || count_elements(extents_of(*type.shape)) <= kMostBytes / 8;
  });
}

void describe_and_run(Engine engine) {
  allow_refusal([&] {
    estimate_fabric(engine.program);
    if (estimate_device(engine.program)) disassemble(engine.program);
  });
  if (!has_small_inputs(engine)) return;
  Listener listener;
  Runner runner("fuzzed.engine", std::move(engine), {.threads = 1}, listener);
  const std::vector<Datum> inputs = runner.open_data("random")->data(0);
  const auto deadline = std::chrono::steady_clock::now() + kLongestRun;
  const auto poll = [&] {
    if (std::chrono::steady_clock::now() > deadline) throw TimeIsUp{};
  };
  const InterruptScope scope(poll);
  try {
    if (is_light(runner.context(), inputs)) runner.run_data(inputs);
  } catch (const TimeIsUp&) {
    // A loop may make as many trips as it likes.
  }
}

}  // namespace

void reload_and_run(const Engine& engine) {
  const SharedBytes file = SharedBytes::copy_of(serialize_engine(engine));
  Engine loaded;
  forbid_refusal([&] { loaded = parse_engine(file, "compiled.engine"); });
  describe_and_run(std::move(loaded));
}

void take_engine(std::string_view bytes) {
  describe_and_run(parse_engine(SharedBytes::copy_of(resealed(std::string(bytes))), "fuzzed.engine"));
}

}  // namespace edgewise::fuzz
