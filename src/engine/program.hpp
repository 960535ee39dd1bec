#pragma once

#include <span>
#include <string>
#include <vector>

#include "ops/body.hpp"
#include "ops/meaning.hpp"
#include "ops/op.hpp"
#include "ops/provenance.hpp"

namespace edgewise {

/// An index into a program's buffers.
using BufferId = int32_t;

/// An optional input that is left out.
inline constexpr BufferId kNoBuffer = -1;

struct Buffer {
  std::string name;

  /// Its sizes may be expressions of the inputs' sizes, or unknown until its step has run.
  Type type;
  std::optional<Tensor> constant = std::nullopt;
  SharedMeaning meaning = nullptr;
};

struct Program;

struct Step {
  Op op;
  std::vector<BufferId> inputs = {};
  std::vector<BufferId> outputs = {};
  std::vector<Program> bodies;
  Provenance sources = {};

  std::string describe() const { return sources.describe(op.name()); }
};

/// What a compiled model does, in order. Every buffer is an input, a constant, or the output of exactly one step.
struct Program {
  struct Output {
    std::string name;
    BufferId buffer;
  };

  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<BufferId> inputs;
  std::vector<Output> outputs;

  std::vector<Port> input_ports() const;
  std::vector<Port> output_ports() const;
};

/// Checks a program from any source, and infers the types of what its steps compute.
void validate(Program& program);

/// The facts of all buffers, with those of the inputs and constants filled in.
std::vector<Fact> initial_facts(const Program& program, std::span<const Fact> inputs);

/// Those of a step's inputs, out of the facts of all buffers.
std::vector<const Fact*> input_facts(const Step& step, std::span<const Fact> facts);

/// Infers one step's outputs into `facts`, through its bodies too. Errors name the step.
void infer_step(const Step& step, std::span<Fact> facts);

}  // namespace edgewise
