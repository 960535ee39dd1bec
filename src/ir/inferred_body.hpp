#pragma once

#include "ir/graph.hpp"
#include "ops/body.hpp"

namespace edgewise {

/// Lets an operator infer through its subgraph, whose facts are updated on the way.
class InferredBody : public Body {
 public:
  explicit InferredBody(Graph& graph) : graph_(graph) {}

  std::vector<Fact> infer(std::span<const Fact> inputs) override;
  std::vector<Datum> run(std::span<const Datum> inputs) override;

 private:
  Graph& graph_;
};

}  // namespace edgewise
