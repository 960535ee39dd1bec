#include "runtime/harness.hpp"

#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "kernels/kernel_set.hpp"
#include "targets/common/schedule.hpp"

namespace edgewise::testing {
namespace {

std::string method_of(const StepReport& step) {
  switch (step.method) {
    case StepReport::Method::kKernel:
      return step.kernel;
    case StepReport::Method::kView:
      return "view";
    case StepReport::Method::kOncePerShape:
      return "once";
    case StepReport::Method::kReference:
      return "reference";
    case StepReport::Method::kControl:
      return "control";
    case StepReport::Method::kUndecided:
      break;
  }
  return "undecided";
}

/// Leaves other numbers in the arena and the scratch memory, on which the next run must not depend.
void soil(Context& context, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> others;
  for (const Tensor& input : inputs) {
    const bool is_data = input.dtype() == DType::kFloat32 || (is_integer(input.dtype()) && size_of(input.dtype()) == 1);
    const std::vector<std::byte> bytes(input.bytes().size(), std::byte{0x7B});
    others.push_back(is_data ? Tensor::copy_of(input.dtype(), input.extents(), bytes) : input);
  }
  context.run(others);
}

}  // namespace

Engine engine_of(const Graph& graph) {
  Engine engine;
  engine.target = "cpu";
  engine.program = schedule(graph);
  validate(engine.program);
  return engine;
}

std::shared_ptr<const Executable> executable_of(const Graph& graph, std::string_view instruction_set) {
  return std::make_shared<const Executable>(engine_of(graph), instruction_set);
}

std::string methods_of(const Context& context) {
  std::string methods;
  for (const StepReport& step : context.steps()) {
    methods += (methods.empty() ? "" : " ") + method_of(step);
  }
  return methods;
}

std::string checked_run(const Graph& graph, const std::vector<Tensor>& inputs, double tolerance) {
  const std::vector<Tensor> expected = interpret(graph, inputs);
  std::vector<Tensor> first;
  std::string methods;
  for (const std::string& instruction_set : kernels::available_instruction_sets()) {
    const std::shared_ptr<const Executable> executable = executable_of(graph, instruction_set);
    for (const int threads : {1, 3}) {
      Context context(executable, threads);
      if (methods.empty()) soil(context, inputs);
      const std::vector<Tensor> actual = context.run(inputs);
      if (methods.empty()) first = actual;
      methods = methods_of(context);
      for (size_t i = 0; i < expected.size(); ++i) {
        // Equal bytes are much quicker to see, and the usual case.
        const bool is_first = actual[i].bytes().data() == first[i].bytes().data();
        const Tensor& wanted = is_first ? expected[i] : first[i];
        if (actual[i] == wanted) continue;
        EXPECT_TRUE(is_first && tolerance != kExact ? close(actual[i], wanted, tolerance)
                                                    : identical(actual[i], wanted))
            << methods << " on " << instruction_set << " with " << threads << " threads, against "
            << (is_first ? "the interpreter" : "the first run") << ", output " << i << " of\n"
            << to_text(graph);
      }
    }
  }
  return methods;
}

}  // namespace edgewise::testing
