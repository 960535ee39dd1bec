#pragma once

#include "ops/op.hpp"

// The tables that weight a signal before its Fourier transform, and its spectrum after.

namespace edgewise::ops {

/// BlackmanWindow, HammingWindow and HannWindow. Input: the length.
struct CosineWindow {
  enum class Kind { kBlackman, kHamming, kHann };

  Kind kind = Kind::kHann;
  bool periodic = true;
  DType output_datatype = DType::kFloat32;

  std::string_view name() const;
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
};

/// Triangles that sum the bins of a one-sided spectrum into bands, evenly spaced on the mel scale.
/// Inputs: bands, the length of the transform, the sample rate, the lowest frequency, the highest.
struct MelWeightMatrix {
  DType output_datatype = DType::kFloat32;

  static std::string_view name() { return "MelWeightMatrix"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  static void eval(Evaluation& node);
};

}  // namespace edgewise::ops
