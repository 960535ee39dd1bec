#pragma once

#include "rewrite/rule.hpp"

namespace edgewise {

/// Turns reshapes and transposes that only reorder or pick channels, however they are spelled, into one Gather. That
/// can go channels-last, so a channel shuffle needs no way back to channels-first.
Rule channel_selection_rule();

}  // namespace edgewise
