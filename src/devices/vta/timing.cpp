#include "devices/vta/timing.hpp"

#include <algorithm>
#include <limits>

#include "devices/vta/ordering.hpp"

namespace edgewise::vta {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

class Scheduler {
 public:
  Scheduler(const CostModel& costs, std::span<const Instruction> stream)
      : costs_(costs), stream_(stream), waits_(pair_tokens(stream)) {
    timeline_.spans.assign(stream.size(), {kNever, kNever});
    for (int64_t index = 0; index < std::ssize(stream); ++index) {
      queues_[stream[index].module()].push_back(index);
    }
  }

  /// Goes in the order of time, since one load may prolong another.
  Timeline run() {
    for (size_t left = stream_.size(); left > 0; --left) {
      const std::array<double, kModuleCount> ready = {ready_time(kLoadModule), ready_time(kComputeModule),
                                                      ready_time(kStoreModule)};
      const auto first = std::ranges::min_element(ready);
      start(static_cast<Module>(first - ready.begin()), *first);
    }
    for (size_t index = 0; index < stream_.size(); ++index) {
      const Timeline::Span& span = timeline_.spans[index];
      timeline_.busy[stream_[index].module()] += span.end - span.start;
      timeline_.end = std::max(timeline_.end, span.end);
    }
    return std::move(timeline_);
  }

 private:
  int64_t current(Module module) const {
    return started_[module] > 0 ? queues_[module][started_[module] - 1] : kNoInstruction;
  }

  double ready_time(Module module) const {
    if (started_[module] == queues_[module].size()) return kNever;
    const Waits& waits = waits_[queues_[module][started_[module]]];
    double ready = costs_.run_cycles;
    for (const int64_t earlier : {current(module), waits[0], waits[1]}) {
      if (earlier != kNoInstruction) ready = std::max(ready, timeline_.spans[earlier].end);
    }
    return ready;
  }

  void start(Module module, double time) {
    const int64_t index = queues_[module][started_[module]++];
    Timeline::Span& span = timeline_.spans[index];
    span = {time, time + costs_.cycles_of(stream_[index])};
    if (stream_[index].opcode != Opcode::kLoad) return;
    const int64_t rival = current(module == kLoadModule ? kComputeModule : kLoadModule);
    if (rival == kNoInstruction || stream_[rival].opcode != Opcode::kLoad) return;
    // Two loads take turns at the port, so each is prolonged by what the other moves meanwhile.
    const double overlap = std::max(std::min(span.end, timeline_.spans[rival].end) - time, 0.0);
    span.end += overlap;
    timeline_.spans[rival].end += overlap;
  }

  const CostModel& costs_;
  std::span<const Instruction> stream_;
  std::vector<Waits> waits_;
  std::array<std::vector<int64_t>, kModuleCount> queues_;
  std::array<size_t, kModuleCount> started_ = {};
  Timeline timeline_;
};

}  // namespace

CostModel::CostModel(const Config& device) : config(device) {
  if (config.bus_bytes() > Config().bus_bytes()) {
    // The same share of a bus twice as wide, and the same delays in seconds.
    constexpr double kUltraScaleMegahertz = 333;
    bytes_per_cycle *= 2;
    row_cycles *= kUltraScaleMegahertz / megahertz;
    run_cycles *= kUltraScaleMegahertz / megahertz;
    megahertz = kUltraScaleMegahertz;
  }
  if (!config.is_chisel()) return;
  // The bitstream of the older revision dates from before its GEMM and ALU were pipelined.
  const bool is_pipelined = config.revision == Revision::k002;
  instruction_cycles = 8;
  gemm_step_cycles = is_pipelined ? 1 : 4;
  immediate_step_cycles = is_pipelined ? 1 : 5;
  tensor_step_cycles = is_pipelined ? 2 : 6;
}

double CostModel::transfer_cycles(Memory memory, double rows, double elements) const {
  return rows * row_cycles + elements * static_cast<double>(config.element_bytes(memory)) / bytes_per_cycle;
}

double CostModel::cycles_of(const Instruction& instruction) const {
  if (instruction.has_steps()) {
    const double alu = instruction.uses_immediate ? immediate_step_cycles : tensor_step_cycles;
    const double step = instruction.opcode == Opcode::kGemm ? gemm_step_cycles : alu;
    return instruction_cycles + static_cast<double>(instruction.steps()) * step;
  }
  const Transfer& transfer = instruction.transfer;
  const auto elements = static_cast<double>(transfer.y_size * transfer.x_size);
  const double padding = static_cast<double>(transfer.sram_count()) - elements;
  if (transfer.is_idle()) return instruction_cycles;
  return padding + transfer_cycles(transfer.memory, static_cast<double>(transfer.y_size), elements);
}

Timeline model_run(const CostModel& costs, std::span<const Instruction> stream) {
  return Scheduler(costs, stream).run();
}

}  // namespace edgewise::vta
