#pragma once

#include <string>
#include <string_view>

#include "quant/range.hpp"
#include "tensor/dtype.hpp"

namespace edgewise {

/// How numbers become codes. Weights are always symmetric.
struct Scheme {
  DType activation_dtype = DType::kUint8;
  bool symmetric_activations = false;
  bool per_channel_weights = true;
  bool power_of_two_scales = false;
  DType weight_dtype = DType::kInt8;
  bool bounds_sums = false;  // see SumBounds

  /// Between codes, a layer can rescale its sums only by a power of two, the same for all channels. See WeightedSum.
  bool only_shifts = false;

  /// The most negative code is left unused.
  int largest_weight_code() const { return static_cast<int>(range_of(weight_dtype).highest); }

  bool operator==(const Scheme&) const = default;
};

/// With `only_shifts`. A longer one would leave the bias too little of int32.
inline constexpr int kMostLayerShift = 20;

/// Changes a scheme by words such as "symmetric,per-tensor". Fails on one that is unknown, or that contradicts another.
Scheme with_words(Scheme scheme, std::string_view words);

/// One word for each choice.
std::string words_of(const Scheme& scheme);

/// The numbers that a tensor's codes stand for: `(code - zero_point) * scale`.
struct Grid {
  DType dtype = DType::kUint8;
  float scale = 1;
  int64_t zero_point = 0;

  /// From its lowest code to its highest.
  Range range() const;

  bool operator==(const Grid&) const = default;
};

/// The least scale that the scheme allows, from `scale` up.
double allowed_scale(double scale, const Scheme& scheme);

/// The finest grid that covers `range` and holds zero exactly, as padding needs.
Grid grid_for(Range range, const Scheme& scheme);

}  // namespace edgewise
