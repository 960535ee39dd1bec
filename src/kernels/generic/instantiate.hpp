#pragma once

#include "kernels/generic/codes.hpp"
#include "kernels/generic/dot.hpp"
#include "kernels/generic/finish.hpp"
#include "kernels/generic/rows.hpp"

namespace edgewise::kernels {

/// Every generic kernel, on one instruction set.
template <class Isa>
constexpr KernelSet instantiate(std::string_view name) {
  return {
      .name = name,
      .dot_floats = dot<Isa, Floats>,
      .dot_integers = dot<Isa, Ints>,
      .depthwise = depthwise<Isa>,
      .finish = finish<Isa>,
      .widen_to_int16 = widen_to_int16<Isa>,
      .widen_to_float = widen_to_float<Isa>,
      .quantize = quantize<Isa>,
      .maximum_of_rows = maximum_of_rows<Isa>,
      .weighted_sum_of_rows = weighted_sum_of_rows<Isa>,
      .arithmetic = arithmetic<Isa>,
      .sum = sum<Isa>,
      .maximum = maximum<Isa>,
      .softmax = softmax<Isa>,
      .layer_norm = layer_norm<Isa>,
  };
}

}  // namespace edgewise::kernels
