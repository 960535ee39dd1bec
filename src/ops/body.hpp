#pragma once

#include <span>
#include <vector>

#include "ops/fact.hpp"
#include "tensor/datum.hpp"

namespace edgewise {

/// A subgraph or a sub-program, as the operator that owns it sees it. Bodies are closed: what ONNX lets a subgraph
/// capture from outside arrives as further inputs, of the node and of the body.
class Body {
 public:
  virtual ~Body() = default;

  virtual std::vector<Fact> infer(std::span<const Fact> inputs) = 0;
  virtual std::vector<Datum> run(std::span<const Datum> inputs) = 0;
};

}  // namespace edgewise
