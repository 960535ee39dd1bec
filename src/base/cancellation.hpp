#pragma once

#include <pthread.h>

namespace edgewise {

/// While it lives, a `pthread_cancel` of this thread waits. Cancelling unwinds the stack, which aborts the process in a
/// destructor, or where all exceptions are caught.
class CancellationHold {
 public:
  CancellationHold() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &earlier_state_); }
  CancellationHold(const CancellationHold&) = delete;
  CancellationHold& operator=(const CancellationHold&) = delete;
  ~CancellationHold() { pthread_setcancelstate(earlier_state_, &earlier_state_); }

 private:
  int earlier_state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace edgewise
