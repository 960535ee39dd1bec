#pragma once

#include "ops/nn/window.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

enum class PoolKind { kMax, kAverage };

/// MaxPool, with its optional indices, and AveragePool.
struct Pool {
  PoolKind kind = PoolKind::kMax;
  Window window = {};
  bool count_include_pad = false;
  int64_t storage_order = 0;
  bool channels_last = false;  // set by `relayout`; ONNX cannot say it

  /// Whether an average that counts the padding also counts what `ceil_mode` reaches beyond it. ONNX left that open
  /// before opset 19, and ONNX Runtime does so there.
  bool count_overhang = false;

  std::string_view name() const;
  void fields(Fields& field);
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  int64_t work(const Inference& node) const;
  void read(NodeReader& node);
  void write(NodeWriter& node) const;
  bool relayout(Relayout& layout);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;

  /// Its window, with all that an average may count declared as padding.
  Window counted_window() const { return count_overhang ? window.without_ceil_mode() : window; }
};

/// GlobalMaxPool and GlobalAveragePool.
struct GlobalPool {
  PoolKind kind = PoolKind::kAverage;

  std::string_view name() const;
  Traits traits() const;
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void write(NodeWriter& node);
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
