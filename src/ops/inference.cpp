#include "ops/inference.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/work.hpp"
#include "tensor/limits.hpp"

namespace edgewise {
namespace {

/// Ends an `infer` that needs a rank which is not known yet. It spares every definition that case.
struct RankUnknown {};

void check_arity(const Op& op, std::string_view what, size_t count, Arity arity) {
  if (count < arity.least) fail("{} needs at least {} {}, but has {}", op.name(), arity.least, what, count);
  if (count > arity.most) fail("{} takes at most {} {}, but has {}", op.name(), arity.most, what, count);
}

bool is_small(const Fact& fact) {
  return fact.type.is_static() && count_elements(extents_of(*fact.type.shape)) <= kSmallTensor;
}

void compute_constants(const Op& op, InputFacts inputs, std::span<Fact> outputs) {
  std::vector<Datum> tensors;
  for (const Fact* input : inputs) {
    if (input != nullptr && !input->constant) return;
    tensors.push_back(input != nullptr ? Datum(*input->constant) : Datum());
  }
  // Even one number, such as a determinant, may take hours.
  if (outputs.empty() || count_work(op, inputs, outputs[0]) > kAlwaysFoldedWork) return;
  const std::vector<Datum> results = evaluate(op, tensors, outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = Fact::of(results[i].tensor());
  }
}

/// An operator that only copies elements copies symbolic ones alike: run it on their indices, and look those up.
void move_elements(const Op& op, InputFacts inputs, std::span<Fact> outputs) {
  Shape pool;
  std::vector<Datum> tensors;
  for (const Fact* input : inputs) {
    if (input == nullptr) {
      tensors.emplace_back();
    } else if (tensors.size() >= op.traits().moved_inputs) {
      if (!input->constant) return;
      tensors.emplace_back(*input->constant);
    } else {
      const std::optional<Shape> dims = input->dims();
      if (!dims) return;
      std::vector<int64_t> indices(dims->size());
      std::iota(indices.begin(), indices.end(), std::ssize(pool));
      pool.insert(pool.end(), dims->begin(), dims->end());
      tensors.emplace_back(Tensor::of(extents_of(*input->type.shape), indices));
    }
  }
  const std::vector<Datum> results = evaluate(op, tensors, outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].elements = permute(pool, results[i].tensor().values<int64_t>());
  }
}

/// Symbolic elements that turned out to be plain numbers are a constant.
void settle_elements(Fact& fact) {
  if (!fact.elements) return;
  if (!is_small(fact) || product(*fact.type.shape) != std::ssize(*fact.elements)) {
    fact.elements.reset();
  } else if (is_static(*fact.elements)) {
    fact = Fact::of(Tensor::from_integers(fact.type.dtype, extents_of(*fact.type.shape), extents_of(*fact.elements)));
  }
}

}  // namespace

const Fact& Inference::input(size_t index) const {
  if (!has(index)) fail("input {} is missing", index);
  return *inputs_[index];
}

DType Inference::dtype(size_t index) const {
  const Type& type = input(index).type;
  if (!type.is_tensor()) fail("input {} must be a tensor, but is {}", index, type.to_string());
  return type.dtype;
}

const Shape& Inference::shape(size_t index) const {
  dtype(index);
  if (!input(index).type.shape) throw RankUnknown{};
  return *input(index).type.shape;
}

std::optional<Shape> Inference::dims(size_t index) const {
  if (!is_integer(dtype(index))) fail("input {} must hold integers, but is {}", index, input(index).type.to_string());
  return input(index).dims();
}

std::optional<std::vector<int64_t>> Inference::integers(size_t index) const {
  dims(index);
  return input(index).integers();
}

void Inference::expect_dtype(size_t index, DType dtype) const {
  const DType actual = this->dtype(index);
  if (actual != dtype) fail("input {} must be {}, but is {}", index, name_of(dtype), name_of(actual));
}

void Inference::expect_float(size_t index) const {
  if (!is_float(dtype(index))) fail("input {} must be of a float type, but is {}", index, name_of(dtype(index)));
}

void Inference::expect_rank(size_t index, size_t least, size_t most) const {
  if (rank(index) >= least && rank(index) <= most) return;
  const std::string_view bound = least == most ? "" : rank(index) < least ? "at least " : "at most ";
  fail("input {} must have {}{} axes, but has the shape {}", index, bound, rank(index) < least ? least : most,
       format_shape(shape(index)));
}

void Inference::expect_equal(const Dim& a, const Dim& b, std::string_view what) {
  if (differs(a, b)) fail("{} must agree, but are {} and {}", what, a.to_string(), b.to_string());
}

std::vector<Fact> infer_types(const Op& op, InputFacts inputs, size_t output_count, std::span<Body* const> bodies) {
  const Traits traits = op.traits();
  check_arity(op, "inputs", inputs.size(), traits.inputs);
  check_arity(op, "outputs", output_count, traits.outputs);
  check_arity(op, "subgraphs", bodies.size(), {traits.bodies, traits.bodies});

  std::vector<Fact> outputs(output_count);
  Inference inference(inputs, outputs, bodies);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i >= traits.inputs.least && !inference.has(i)) continue;
    const Type& type = inference.input(i).type;
    check_limits(type);
    if (type.dtype == DType::kUnknown && type.is_tensor()) return outputs;
  }
  for (Fact& output : outputs) {
    output.type.dtype = inference.has(0) ? inputs[0]->type.dtype : DType::kUnknown;
  }
  try {
    op.infer(inference);
  } catch (const RankUnknown&) {
    // What it has found so far stands.
  }
  for (const Fact& output : outputs) {
    check_limits(output.type);
  }
  return outputs;
}

std::vector<Fact> infer_outputs(const Op& op, InputFacts inputs, size_t output_count, std::span<Body* const> bodies) {
  std::vector<Fact> outputs = infer_types(op, inputs, output_count, bodies);
  const Traits traits = op.traits();
  const bool computable =
      bodies.empty() && !traits.has_effect && !traits.is_unpredictable && traits.quant_role != QuantRole::kBoundary;
  if (computable && std::all_of(outputs.begin(), outputs.end(), is_small)) {
    compute_constants(op, inputs, outputs);
    if (traits.moved_inputs > 0 && !outputs[0].constant) move_elements(op, inputs, outputs);
  }
  std::for_each(outputs.begin(), outputs.end(), settle_elements);
  return outputs;
}

Dim count_macs(const Op& op, InputFacts inputs, const Fact& first_output) {
  if (!first_output.type.shape) return 0;
  Fact output = first_output;
  try {
    return op.macs(Inference(inputs, {&output, 1}, {}));
  } catch (const RankUnknown&) {
    return 0;
  }
}

}  // namespace edgewise
