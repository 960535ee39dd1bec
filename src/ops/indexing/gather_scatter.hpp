#pragma once

#include "ops/op.hpp"

// Reading and writing at computed indices, which may count from the end.

namespace edgewise::ops {

/// Each index replaces one coordinate of its own position. Inputs: x, indices.
struct GatherElements {
  int64_t axis = 0;

  static std::string_view name() { return "GatherElements"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void write(NodeWriter& node);
  bool relayout(Relayout& layout);
};

/// The last axis of the indices holds leading coordinates of x, after those of the batch. Inputs: x, indices.
struct GatherND {
  int64_t batch_dims = 0;

  static std::string_view name() { return "GatherND"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void write(NodeWriter& node);
};

/// How an update meets what is there. With none, the last update of an element wins.
enum class ScatterReduction { kNone, kAdd, kMul, kMax, kMin };

/// Writes where GatherElements reads. Inputs: x, indices, updates.
struct ScatterElements {
  int64_t axis = 0;
  ScatterReduction reduction = ScatterReduction::kNone;

  static std::string_view name() { return "ScatterElements"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

/// What ScatterElements was called before opset 11.
struct Scatter {
  int64_t axis = 0;

  static std::string_view name() { return "Scatter"; }
  void fields(Fields& field);
  static Traits traits();
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

/// Writes where GatherND reads. Inputs: x, indices, updates.
struct ScatterND {
  ScatterReduction reduction = ScatterReduction::kNone;

  static std::string_view name() { return "ScatterND"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
};

/// Writes a run of entries along `axis` of a cache. Inputs: cache, update, the start for each sample of the batch?.
struct TensorScatter {
  enum class Mode { kLinear, kCircular };

  int64_t axis = -2;
  Mode mode = Mode::kLinear;

  static std::string_view name() { return "TensorScatter"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
