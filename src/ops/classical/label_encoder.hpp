#pragma once

#include <unordered_map>

#include "ops/classical/derived.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// Looks each number up among the keys. NaN finds NaN, and of equal keys the last counts.
struct LabelEncoder {
  using Positions = std::unordered_map<int64_t, int64_t>;

  Tensor keys = {};
  Tensor values = {};
  Tensor fallback = {};
  Derived<Positions> positions = {};

  static std::string_view name() { return "ai.onnx.ml.LabelEncoder"; }
  void fields(Fields& field);
  static Traits traits() { return {.elementwise = true}; }
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
