#pragma once

#include <span>
#include <vector>

#include "ops/body.hpp"
#include "ops/op.hpp"

namespace edgewise {

/// The facts of a node's inputs. An optional input that was left out is null.
using InputFacts = std::span<const Fact* const>;

/// What an operator's `infer` reads and fills in.
///
/// `infer` is also the one place that validates a node: it runs again with the real tensors before every `eval` and
/// before a kernel is planned, so neither checks anything. Every output starts with the element type of input 0 and an
/// unknown rank. Asking for the shape of an input of unknown rank ends `infer` quietly, so set element types first.
class Inference {
 public:
  Inference(InputFacts inputs, std::span<Fact> outputs, std::span<Body* const> bodies)
      : inputs_(inputs), outputs_(outputs), bodies_(bodies) {}

  size_t input_count() const { return inputs_.size(); }
  bool has(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }

  /// Fails for an input that was left out.
  const Fact& input(size_t index) const;

  /// These also fail unless the input is a tensor.
  DType dtype(size_t index) const;
  const Shape& shape(size_t index) const;
  size_t rank(size_t index) const { return shape(index).size(); }

  /// The content of an input that steers the operator, if known. These fail unless it holds integers.
  std::optional<Shape> dims(size_t index) const;
  std::optional<std::vector<int64_t>> integers(size_t index) const;

  void expect_dtype(size_t index, DType dtype) const;
  void expect_float(size_t index) const;
  void expect_rank(size_t index, size_t least, size_t most) const;

  /// Fails when the sizes provably differ. `what` completes "... must agree, but are 3 and 4".
  static void expect_equal(const Dim& a, const Dim& b, std::string_view what);

  size_t output_count() const { return outputs_.size(); }
  Fact& output(size_t index = 0) const { return outputs_[index]; }
  void set_dtype(DType dtype, size_t index = 0) const { outputs_[index].type.dtype = dtype; }
  void set_shape(Shape shape, size_t index = 0) const { outputs_[index].type.shape = std::move(shape); }

  Body& body(size_t index) const { return *bodies_[index]; }

 private:
  InputFacts inputs_;
  std::span<Fact> outputs_;
  std::span<Body* const> bodies_;
};

/// The types of a node's outputs. Fails on a node that cannot run.
std::vector<Fact> infer_types(const Op& op, InputFacts inputs, size_t output_count, std::span<Body* const> bodies = {});

/// The same, with the content of small outputs where that follows from what is known.
std::vector<Fact> infer_outputs(const Op& op, InputFacts inputs, size_t output_count,
                                std::span<Body* const> bodies = {});

/// The multiply-accumulates of one run of a node, without its bodies. Zero where a rank is unknown.
Dim count_macs(const Op& op, InputFacts inputs, const Fact& first_output);

}  // namespace edgewise
