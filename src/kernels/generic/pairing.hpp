#pragma once

#include "kernels/generic/vectors.hpp"

namespace edgewise::kernels {

/// A pixel's last vector reads on into what follows, and meets weights of zero.
template <class Isa>
void pair_pixels(const PairingJob& shared_job) {
  const PairingJob job = shared_job;
  for (int64_t channel = 0; channel < job.channels; channel += kWidth) {
    std::byte* output = job.output + channel / kLanes * job.group_step + channel % kLanes * kStepBytes;
    const std::byte* first = job.row + channel;
#pragma GCC unroll 2
    for (int64_t pair = 0; pair < job.pairs; ++pair, first += job.step * job.channels) {
      store(output + pair * kVectorBytes, Isa::widen_to_ints(first) | Isa::widen_to_ints(first + job.channels) << 16);
    }
  }
}

}  // namespace edgewise::kernels
