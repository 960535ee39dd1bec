#include "ir/inferred_body.hpp"

#include "base/error.hpp"
#include "ir/patch.hpp"

namespace edgewise {

std::vector<Fact> InferredBody::infer(std::span<const Fact> inputs) {
  if (inputs.size() != graph_.inputs().size()) {
    fail("a subgraph takes {} inputs, but is given {}", graph_.inputs().size(), inputs.size());
  }
  Patch patch(graph_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    patch.set_input_fact(graph_.inputs()[i], inputs[i]);
  }
  patch.commit();
  std::vector<Fact> outputs;
  for (const Value* output : graph_.outputs()) {
    outputs.push_back(output->fact());
  }
  return outputs;
}

std::vector<Datum> InferredBody::run(std::span<const Datum> /*inputs*/) { fail_internal("inference ran a subgraph"); }

}  // namespace edgewise
