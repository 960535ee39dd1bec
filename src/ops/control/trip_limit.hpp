#pragma once

#include <cstdint>

namespace edgewise::ops {

/// While it lives, the loops of this thread fail once they have made so many trips in all. It is for runs that the user
/// did not ask for as such, which must end even if the model does not.
class TripLimit {
 public:
  explicit TripLimit(int64_t most_trips);
  TripLimit(const TripLimit&) = delete;
  TripLimit& operator=(const TripLimit&) = delete;
  ~TripLimit();

  /// Does nothing without a limit.
  static void count_trip();

 private:
  int64_t most_trips_;
  int64_t trips_ = 0;
  TripLimit* outer_;
};

}  // namespace edgewise::ops
