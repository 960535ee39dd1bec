#pragma once

#include <optional>
#include <vector>

#include "tensor/preprocessing.hpp"

namespace edgewise {

/// The fields of a Preprocessing that the user chose. The rest come from the engine, or are the defaults.
struct ImageOptions {
  std::optional<float> pixel_scale;
  std::optional<std::vector<float>> mean;
  std::optional<std::vector<float>> deviation;
  std::optional<bool> bgr;
  std::optional<ResizeMode> resize;
  std::optional<float> crop_fraction;

  bool empty() const { return !pixel_scale && !mean && !deviation && !bgr && !resize && !crop_fraction; }

  Preprocessing over(const Preprocessing& base) const {
    return {.pixel_scale = pixel_scale.value_or(base.pixel_scale),
            .mean = mean.value_or(base.mean),
            .deviation = deviation.value_or(base.deviation),
            .bgr = bgr.value_or(base.bgr),
            .resize = resize.value_or(base.resize),
            .crop_fraction = crop_fraction.value_or(base.crop_fraction),
            .is_baked = base.is_baked};
  }
};

}  // namespace edgewise
