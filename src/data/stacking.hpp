#pragma once

#include <span>
#include <vector>

#include "data/stored_array.hpp"

namespace edgewise {

/// Arrays, one for each input of a model, seen as the samples that they hold.
///
/// The arrays hold one or more runs: inputs that the model takes as they are. A run with an open batch may be split
/// further, into samples of batch 1.
class SampleStack {
 public:
  /// Fails when no reading of the arrays fits the inputs.
  SampleStack(std::vector<StoredArray> arrays, std::span<const Port> inputs, bool split_batch);

  int64_t size() const { return size_; }
  std::vector<Tensor> sample(int64_t index) const;

 private:
  struct Feed {
    Port input;
    StoredArray array;
    Extents run_extents;
    std::vector<size_t> split_axes;
  };

  int64_t find_runs();
  int64_t split_open_batch();
  Tensor load(const Feed& feed, int64_t index) const;

  std::vector<Feed> feeds_;
  int64_t samples_per_run_ = 1;
  int64_t size_ = 1;
};

}  // namespace edgewise
