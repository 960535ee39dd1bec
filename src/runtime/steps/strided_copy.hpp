#pragma once

#include "runtime/steps/launch.hpp"
#include "runtime/steps/loop_nest.hpp"
#include "tensor/movement.hpp"

namespace edgewise::runtime {

/// Copies what one view sees into another of the same extents. It serves every operator that only moves data.
class StridedCopy {
 public:
  StridedCopy(const StridedView& from, const StridedView& to, int64_t element_size);

  /// Whether it copies one contiguous range from the start to the start.
  bool is_plain() const;

  void run(const StepData& data, const std::byte* from, std::byte* to) const;

 private:
  // The innermost loops are taken out of the nest: a contiguous item, and a plane of rows and columns of those.
  LoopNest nest_;
  LoopNest::Loop rows_;
  LoopNest::Loop columns_;
  LoopNest::Offsets start_;
  int64_t element_size_;
  int64_t item_size_;
};

/// All of a dense tensor.
StridedView whole(const Extents& extents);

}  // namespace edgewise::runtime
