#pragma once

#include "kernels/generic/codes.hpp"
#include "kernels/generic/copy.hpp"
#include "kernels/generic/depthwise.hpp"
#include "kernels/generic/dot.hpp"
#include "kernels/generic/finish.hpp"
#include "kernels/generic/halves.hpp"
#include "kernels/generic/pairing.hpp"
#include "kernels/generic/requantize.hpp"
#include "kernels/generic/rows.hpp"
#include "kernels/generic/winograd.hpp"

namespace edgewise::kernels {

/// Every generic kernel, on one instruction set, which multiplies no bytes yet.
template <class Isa, class ShortProducts>
constexpr KernelSet instantiate(std::string_view name) {
  return {
      .name = name,
      .byte_products = ByteProducts::kNone,
      .tile_panels = 1,
      .shorts_per_cycle = 4,
      .bytes_per_cycle = 0,
      .dot_floats = kDotOf<FloatProducts<Isa>>,
      .dot_shorts = kDotOf<ShortProducts>,
      .dot_bytes = nullptr,
      .depthwise_floats = depthwise<FloatTaps<Isa>>,
      .depthwise_pairs = depthwise<PairedTaps<ShortProducts>>,
      .depthwise_bytes = nullptr,
      .pair_pixels = pair_pixels<Isa>,
      .winograd_input = winograd_input<Isa>,
      .winograd_weights = winograd_weights<Isa>,
      .winograd_output = winograd_output<Isa>,
      .finish = finish<Isa>,
      .requantize = requantize<Isa>,
      .copy = copy<Isa>,
      .widen_to_int16 = widen_to_int16<Isa>,
      .flip_signs = flip_signs<Isa>,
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
