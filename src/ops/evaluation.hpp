#pragma once

#include <span>
#include <vector>

#include "ops/body.hpp"
#include "ops/op.hpp"

namespace edgewise {

/// What an operator's `eval` reads and fills in. `infer` has already accepted these inputs, unless there are bodies.
class Evaluation {
 public:
  Evaluation(std::span<const Datum> inputs, std::span<const Fact> expected, std::span<Datum> outputs,
             std::span<Body* const> bodies)
      : inputs_(inputs), expected_(expected), outputs_(outputs), bodies_(bodies) {}

  std::span<const Datum> inputs() const { return inputs_; }
  bool has(size_t index) const { return index < inputs_.size() && !inputs_[index].is_nothing(); }
  const Tensor& input(size_t index) const { return inputs_[index].tensor(); }

  size_t output_count() const { return outputs_.size(); }

  /// What `infer` found. The extents fail for a shape that depends on the data.
  DType output_dtype(size_t index = 0) const { return expected_[index].type.dtype; }
  Extents output_extents(size_t index = 0) const;
  bool expects_only_empty_tensors() const;

  void set_output(Datum result, size_t index = 0) const { outputs_[index] = std::move(result); }

  /// Rounds or narrows the values to the inferred type, in the inferred shape.
  void set_doubles(std::span<const double> values, size_t index = 0) const;
  void set_integers(std::span<const int64_t> values, size_t index = 0) const;

  Body& body(size_t index) const { return *bodies_[index]; }

 private:
  std::span<const Datum> inputs_;
  std::span<const Fact> expected_;
  std::span<Datum> outputs_;
  std::span<Body* const> bodies_;
};

/// Validates and runs one node the plain way, and checks its results against what `infer` promised.
std::vector<Datum> evaluate(const Op& op, std::span<const Datum> inputs, size_t output_count,
                            std::span<Body* const> bodies = {});

/// The same for tensors in and one tensor out.
Tensor evaluate(const Op& op, const std::vector<Tensor>& inputs);

}  // namespace edgewise
