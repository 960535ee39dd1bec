#include "ops/control/trip_limit.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise::ops {
namespace {

thread_local TripLimit* innermost = nullptr;

}  // namespace

TripLimit::TripLimit(int64_t most_trips) : most_trips_(most_trips), outer_(innermost) { innermost = this; }

TripLimit::~TripLimit() { innermost = outer_; }

void TripLimit::count_trip() {
  TripLimit* limit = innermost;
  if (limit == nullptr || ++limit->trips_ <= limit->most_trips_) return;
  fail("it is still looping after {} trips, which is the limit here; try shorter input, on which the model ends",
       with_commas(limit->most_trips_));
}

}  // namespace edgewise::ops
