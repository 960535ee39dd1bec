#pragma once

#include <map>
#include <optional>

#include "devices/dataflow/fabric.hpp"
#include "ir/graph.hpp"
#include "quant/scheme.hpp"
#include "targets/dataflow/lowering/formula.hpp"

namespace edgewise::dataflow {

/// A value of the graph on the fabric: its numbers are the operand's times `step`.
struct Signal {
  Operand operand;
  double step = 1;
  int64_t magnitude = 0;  // that the operand's never pass
  bool is_loose = false;  // its step is for the worst case, as calibration never saw it

  const Extents& extents() const { return operand.view.extents; }
  Signal seen_as(StridedView view) const;
};

/// A layer whose codes are not chosen yet.
struct Draft {
  /// Of the operand, times its step.
  static Draft of(Instruction::Kind kind, const Signal& operand, std::string_view operation);

  void multiply_by(const Signal& operand);
  void add(const Signal& addend, const Reals& scales = {1});

  Instruction instruction;
  Formula formula;
  std::optional<Grid> grid = std::nullopt;  // where the graph has the result as codes
  bool reads_loose = false;
};

/// A region, once all its layers are known.
struct BuiltRegion {
  Code code;
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
};

/// Gathers the layers of one region. What cannot be done fails with the reason, and leaves nothing that matters.
class RegionBuilder {
 public:
  explicit RegionBuilder(const Fabric& fabric) : fabric_(fabric) {}

  const Fabric& fabric() const { return fabric_; }
  bool holds(const Value* value) const { return value != nullptr && signals_.contains(value->id()); }

  /// From a layer, from the host, or as a constant. Codes have a step of 1.
  Signal read(Value* value, int64_t zero_point = 0);

  /// The same for what is added to the result of `node`. Before a Softmax, a mask may saturate.
  Signal read_addend(Value* value, const Node& node, int64_t zero_point = 0);

  /// It takes a layer only where no view does it.
  Signal reshaped(const Signal& signal, const Extents& extents, const Node& node);

  /// Adds the layer that computes a node's result, with the QuantizeLinear that alone reads it. The draft's axes are
  /// permuted by `back`, and then reshaped, to give those of the result.
  void compute(const Node& node, Draft draft, const Permutation& back = {});

  /// For a value that needs no layer.
  void define(Value* value, const Signal& signal) { signals_[value->id()] = {value, signal}; }

  /// Keeps what leads to the values for which `is_needed` holds.
  BuiltRegion finish(FunctionRef<bool(const Value&)> is_needed) &&;

  std::vector<std::string> loose_nodes;

 private:
  Signal read_within(Value* value, int64_t zero_point, double most_reach);
  Signal from_host(Value* value, double most_reach);
  CodeRange wide_codes(double reach) const;
  Stream stream(int64_t index) const;
  Signal add_layer(const Node& node, Draft draft, const CodeRange& codes);
  Signal add_in_parts(const Node& node, const Draft& draft, const CodeRange& codes, int64_t parts);
  int64_t choose_row_axes(const Instruction& layer, int64_t least) const;

  /// Until `finish` numbers them, inputs and layers count together.
  struct Source {
    std::optional<Instruction> layer;
    Input input = {};
    Value* value = nullptr;  // of an input
  };

  const Fabric& fabric_;
  std::vector<Source> sources_;
  std::map<size_t, std::pair<Value*, Signal>> signals_;   // by the value's id
  std::map<std::pair<size_t, double>, Signal> imported_;  // and by the most reach
};

}  // namespace edgewise::dataflow
