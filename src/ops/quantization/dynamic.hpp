#pragma once

#include "ops/op.hpp"

namespace edgewise::ops {

/// Quantizes to uint8 over the range that x has in this run. Outputs: the codes, their scale and their zero point.
struct DynamicQuantize {
  struct Parameters {
    float scale;
    uint8_t zero_point;
  };

  /// For a range that holds zero.
  static Parameters parameters_for(float low, float high);

  static std::string_view name() { return "DynamicQuantizeLinear"; }
  static Traits traits();
  static void infer(Inference& node);
  static void eval(Evaluation& node);
};

}  // namespace edgewise::ops
