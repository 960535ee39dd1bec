#include "runtime/steps/loop_nest.hpp"

namespace edgewise::runtime {

LoopNest::LoopNest(const Extents& extents, const Extents& first_strides, const Extents& second_strides,
                   const Extents& third_strides) {
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    Loop loop{extents[axis],
              {first_strides[axis], second_strides[axis], third_strides.empty() ? 0 : third_strides[axis]}};
    const Offsets span = {loop.count * loop.strides[0], loop.count * loop.strides[1], loop.count * loop.strides[2]};
    if (!loops_.empty() && loops_.back().strides == span) loop.count *= take_innermost().count;
    loops_.push_back(loop);
  }
}

LoopNest::Loop LoopNest::take_innermost() {
  const Loop loop = innermost();
  if (!loops_.empty()) loops_.pop_back();
  return loop;
}

int64_t LoopNest::rounds() const {
  int64_t rounds = 1;
  for (const Loop& loop : loops_) {
    rounds *= loop.count;
  }
  return rounds;
}

LoopNest::Offsets LoopNest::offsets(int64_t round) const {
  Offsets offsets = {};
  for (auto loop = loops_.rbegin(); loop != loops_.rend() && round != 0; ++loop) {
    const int64_t index = round % loop->count;
    offsets[0] += index * loop->strides[0];
    offsets[1] += index * loop->strides[1];
    offsets[2] += index * loop->strides[2];
    round /= loop->count;
  }
  return offsets;
}

}  // namespace edgewise::runtime
