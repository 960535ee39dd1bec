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
      .byte_products = ByteProducts::kNone,
      .shorts_per_cycle = 4,
      .bytes_per_cycle = 0,
      .dot_floats = dot<RegisterTiles<Isa, Product::kFloats>>,
      .dot_shorts = dot<RegisterTiles<Isa, Product::kShorts>>,
      .dot_bytes = nullptr,
      .depthwise_floats = depthwise<Isa, float>,
      .depthwise_codes = depthwise<Isa, uint8_t>,
      .winograd_input = winograd_input<Isa>,
      .winograd_output = winograd_output<Isa>,
      .finish = finish<Isa>,
      .widen_to_int16 = widen_to_int16<Isa>,
      .make_unsigned = make_unsigned<Isa>,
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
