#pragma once

#include "ops/op.hpp"

// The last axis of a signal holds its real part, and perhaps its imaginary part.

namespace edgewise::ops {

/// Inputs: x, length?, axis?.
struct Dft {
  bool inverse = false;
  bool onesided = false;  // the signal is real, and the spectrum lacks the half that mirrors the other

  static std::string_view name() { return "DFT"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  static void read(NodeReader& node);
  static void write(NodeWriter& node);
};

/// The spectra of overlapping frames. Inputs: x [N, samples, 1 or 2], step, window?, frame length?.
struct Stft {
  bool onesided = true;

  static std::string_view name() { return "STFT"; }
  void fields(Fields& field);
  static Traits traits();
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  void write(NodeWriter& node) const;
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;
};

}  // namespace edgewise::ops
