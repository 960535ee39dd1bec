#include "ops/composite.hpp"

#include <deque>

#include "base/error.hpp"
#include "ops/builder.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"

namespace edgewise {
namespace {

/// Infers, or runs, each node as it is built.
class EagerBuilder : public Builder {
 public:
  enum class Mode { kInfer, kRun };

  explicit EagerBuilder(Mode mode) : mode_(mode) {}

  Operand* add(Fact fact) { return &operands_.emplace_back(std::move(fact)); }
  Operand* constant(Tensor tensor) override { return add(Fact::of(tensor)); }

  std::vector<Operand*> build_all(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) override {
    std::vector<Operand*> given = inputs;
    while (!given.empty() && given.back() == nullptr) {
      given.pop_back();
    }
    std::vector<Operand*> results;
    for (Fact& fact : mode_ == Mode::kInfer ? infer(op, given, output_count) : run(op, given, output_count)) {
      results.push_back(add(std::move(fact)));
    }
    return results;
  }

  std::vector<Operand*> expand(const Op& op, const Inference& node) {
    std::vector<Operand*> inputs;
    for (size_t i = 0; i < node.input_count(); ++i) {
      inputs.push_back(node.has(i) ? add(node.input(i)) : nullptr);
    }
    return op.expand(*this, inputs);
  }

  const Dim& macs() const { return macs_; }

 private:
  struct Known : Operand {
    explicit Known(Fact fact) { fact_ = std::move(fact); }
  };

  std::vector<Fact> infer(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) {
    std::vector<const Fact*> facts;
    for (const Operand* input : inputs) {
      facts.push_back(input != nullptr ? &input->fact() : nullptr);
    }
    std::vector<Fact> outputs = infer_outputs(op, facts, output_count);
    macs_ = macs_ + count_macs(op, facts, outputs.front());
    return outputs;
  }

  static std::vector<Fact> run(const Op& op, const std::vector<Operand*>& inputs, size_t output_count) {
    std::vector<Datum> data;
    for (const Operand* input : inputs) {
      data.push_back(input != nullptr ? Datum(*input->fact().constant) : Datum());
    }
    std::vector<Fact> outputs;
    for (const Datum& result : evaluate(op, data, output_count)) {
      outputs.push_back(Fact::of(result.tensor()));
    }
    return outputs;
  }

  Mode mode_;
  std::deque<Known> operands_;
  Dim macs_ = 0;
};

const Fact& result_at(const Op& op, const std::vector<Operand*>& results, size_t index) {
  if (index >= results.size() || results[index] == nullptr) {
    fail("{} has no output {} for these inputs", op.name(), index);
  }
  return results[index]->fact();
}

}  // namespace

void infer_by_expansion(const Op& op, Inference& node) {
  EagerBuilder builder(EagerBuilder::Mode::kInfer);
  const std::vector<Operand*> results = builder.expand(op, node);
  for (size_t i = 0; i < node.output_count() && !results.empty(); ++i) {
    node.output(i) = result_at(op, results, i);
  }
}

void eval_by_expansion(const Op& op, Evaluation& node) {
  // The way to empty results may lead through tensors of any size.
  if (node.expects_only_empty_tensors()) {
    for (size_t i = 0; i < node.output_count(); ++i) {
      node.set_output(Tensor::zeros(node.output_dtype(i), node.output_extents(i)), i);
    }
    return;
  }
  EagerBuilder builder(EagerBuilder::Mode::kRun);
  std::vector<Operand*> inputs;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    inputs.push_back(node.has(i) ? builder.constant(node.input(i)) : nullptr);
  }
  const std::vector<Operand*> results = op.expand(builder, inputs);
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.set_output(*result_at(op, results, i).constant, i);
  }
}

Dim macs_by_expansion(const Op& op, const Inference& node) {
  EagerBuilder builder(EagerBuilder::Mode::kInfer);
  builder.expand(op, node);
  return builder.macs();
}

}  // namespace edgewise
