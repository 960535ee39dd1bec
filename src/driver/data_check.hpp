#pragma once

#include "data/dataset.hpp"
#include "driver/listener.hpp"

namespace edgewise {

/// What the user's flags say that the inputs hold.
struct StatedRange {
  std::optional<Preprocessing> preprocessing;
  std::optional<InputRange> input_range;
};

/// Warns of calibration data that looks wrong, and returns the indices of the first `count` samples, but for those that
/// hold NaN. Fails if that leaves none.
std::vector<int64_t> check_samples(const Dataset& data, int64_t count, std::span<const Port> inputs,
                                   const StatedRange& stated, Listener& listener);

}  // namespace edgewise
