#pragma once

#include "targets/vta/layer.hpp"

// No load pads. A tap runs only over the outputs for which it meets the image, which saves a fifth of the steps of a
// 3x3 filter on 7x7 pixels, and leaves no limit on padding or dilation.

namespace edgewise::vta {

/// What some taps read along one axis, for some outputs.
struct Reach {
  struct Tap {
    int64_t index;        // among those taps
    Interval outputs;     // among those outputs
    int64_t first_input;  // among what is loaded
  };

  // What is loaded.
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;

  int64_t stride = 1;  // within that, from one output to the next
  std::vector<Tap> taps;
};

/// A lone tap skips the rows between its strides.
Reach reach_down(const ops::WindowAxis& axis, Interval outputs, Interval taps);

/// All outputs load all columns, so that their rows make one transfer.
Reach reach_across(const ops::WindowAxis& axis, Interval outputs);

/// The most that those load for so many outputs and taps.
int64_t most_rows(const ops::WindowAxis& axis, int64_t outputs, int64_t taps);
int64_t most_columns(const ops::WindowAxis& axis, int64_t outputs);

/// Whether some output sees only padding.
bool has_blind_outputs(const ops::WindowAxis& axis);

}  // namespace edgewise::vta
