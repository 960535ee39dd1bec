#include "engine/program.hpp"

#include "base/error.hpp"
#include "ops/inference.hpp"

namespace edgewise {
namespace {

class InferredProgram : public Body {
 public:
  explicit InferredProgram(const Program& program) : program_(program) {}

  std::vector<Fact> infer(std::span<const Fact> inputs) override {
    std::vector<Fact> facts = initial_facts(program_, inputs);
    for (const Step& step : program_.steps) {
      try {
        infer_step(step, facts);
      } catch (const Error& error) {
        // The body may be a branch that these shapes never take. If it is taken, running it reports the error.
        if (error.kind() != ErrorKind::kBadInput) throw;
      }
    }
    std::vector<Fact> outputs;
    for (const Program::Output& output : program_.outputs) {
      outputs.push_back(facts[output.buffer]);
    }
    return outputs;
  }

  std::vector<Datum> run(std::span<const Datum> /*inputs*/) override { fail_internal("inference ran a sub-program"); }

 private:
  const Program& program_;
};

/// Every buffer must be written once, before it is read.
void check_data_flow(const Program& program) {
  std::vector<bool> written;
  for (const Buffer& buffer : program.buffers) {
    written.push_back(buffer.constant.has_value());
  }
  const auto exists = [&](BufferId id) { return id >= 0 && id < std::ssize(written); };
  const auto read = [&](BufferId id) {
    if (!exists(id) || !written[id]) fail("buffer {} is read before it is written", id);
  };
  const auto write = [&](BufferId id) {
    if (!exists(id) || written[id]) fail("buffer {} does not exist, or is written twice", id);
    written[id] = true;
  };
  for (const BufferId id : program.inputs) {
    write(id);
  }
  for (const Step& step : program.steps) {
    for (const BufferId id : step.inputs) {
      if (id != kNoBuffer) read(id);
    }
    for (const BufferId id : step.outputs) {
      write(id);
    }
    for (const Program& body : step.bodies) {
      check_data_flow(body);
    }
  }
  for (const Program::Output& output : program.outputs) {
    read(output.buffer);
  }
}

}  // namespace

std::vector<Port> Program::input_ports() const {
  std::vector<Port> ports;
  for (const BufferId id : inputs) {
    ports.push_back({buffers[id].name, buffers[id].type});
  }
  return ports;
}

std::vector<Port> Program::output_ports() const {
  std::vector<Port> ports;
  for (const Output& output : outputs) {
    ports.push_back({output.name, buffers[output.buffer].type});
  }
  return ports;
}

void validate(Program& program) {
  check_data_flow(program);
  std::vector<Fact> inputs;
  for (const Port& port : program.input_ports()) {
    inputs.push_back({port.type});
  }
  std::vector<Fact> facts = initial_facts(program, inputs);
  for (const Step& step : program.steps) {
    infer_step(step, facts);
  }
  for (size_t id = 0; id < facts.size(); ++id) {
    program.buffers[id].type = facts[id].type;
  }
}

std::vector<Fact> initial_facts(const Program& program, std::span<const Fact> inputs) {
  if (inputs.size() != program.inputs.size()) {
    fail("a program takes {} inputs, but is given {}", program.inputs.size(), inputs.size());
  }
  std::vector<Fact> facts(program.buffers.size());
  for (size_t id = 0; id < facts.size(); ++id) {
    if (program.buffers[id].constant) facts[id] = Fact::of(*program.buffers[id].constant);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    facts[program.inputs[i]] = inputs[i];
  }
  return facts;
}

std::vector<const Fact*> input_facts(const Step& step, std::span<const Fact> facts) {
  std::vector<const Fact*> inputs;
  inputs.reserve(step.inputs.size());
  for (const BufferId id : step.inputs) {
    inputs.push_back(id != kNoBuffer ? &facts[id] : nullptr);
  }
  return inputs;
}

void infer_step(const Step& step, std::span<Fact> facts) {
  std::vector<InferredProgram> owned(step.bodies.begin(), step.bodies.end());
  std::vector<Body*> bodies;
  for (InferredProgram& body : owned) {
    bodies.push_back(&body);
  }
  try {
    std::vector<Fact> outputs = infer_outputs(step.op, input_facts(step, facts), step.outputs.size(), bodies);
    for (size_t i = 0; i < outputs.size(); ++i) {
      facts[step.outputs[i]] = std::move(outputs[i]);
    }
  } catch (const Error& error) {
    throw error.within(step.describe());
  }
}

}  // namespace edgewise
