#pragma once

#include "kernels/generic/codes.hpp"
#include "kernels/generic/depthwise.hpp"
#include "kernels/generic/dot.hpp"
#include "kernels/generic/finish.hpp"
#include "kernels/generic/halves.hpp"
#include "kernels/generic/rows.hpp"
#include "kernels/generic/winograd.hpp"

namespace edgewise::kernels {

/// Every generic kernel, on one instruction set.
template <class Isa>
constexpr KernelSet instantiate(std::string_view name) {
  return {
      .name = name,
      .dot_floats = dot<Isa, Floats>,
      .dot_integers = dot<Isa, Sums>,
      .depthwise_floats = depthwise_floats<Isa>,
      .depthwise_integers = depthwise_integers<Isa>,
      .winograd_input = winograd_input<Isa>,
      .winograd_output = winograd_output<Isa>,
      .finish = finish<Isa>,
      .widen_to_int16 = widen_to_int16<Isa>,
      .widen_halves = widen_halves<Isa>,
      .narrow_to_halves = narrow_to_halves<Isa>,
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
