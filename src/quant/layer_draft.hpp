#pragma once

#include <optional>
#include <vector>

#include "ir/patch.hpp"
#include "ops/layers/layer.hpp"

namespace edgewise {

/// The parts of a layer, in the order in which it applies them.
enum class Stage { kSum, kScale, kBias, kResidual, kActivation, kFactors, kQuantize };

/// A float value that is really codes, each times a constant.
struct ScaledCodes {
  Value* codes;
  int64_t zero_point;
  Tensor scale;  // it broadcasts to the codes
};

/// For a DequantizeLinear with a grid, a Cast of bytes, or an affine layer that only scales codes.
std::optional<ScaledCodes> as_scaled_codes(const Value* value);

/// A layer that is about to get one more part.
struct LayerDraft {
  /// A copy of the layer that computes `value`, if nothing else needs that, and its last part comes before `stage`.
  static std::optional<LayerDraft> extending(const Value* value, Stage stage);

  /// An affine layer that does nothing yet. It reads codes where `value` is dequantized.
  static LayerDraft passing(Value* value, Patch& patch);

  /// The first if possible, and otherwise the second.
  static LayerDraft after(Value* value, Stage stage, Patch& patch);

  bool is_affine() const { return op.is<ops::AffineLayer>(); }

  Value* add_to(Patch& patch) const { return patch.add(ops::with_fused_part(op, fused), inputs); }

  Op op;
  ops::Fused fused;
  std::vector<Value*> inputs;  // one for each LayerInput
};

}  // namespace edgewise
