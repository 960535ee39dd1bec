#pragma once

#include "kernels/packing.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// The weights of a layer in the form that its kernel reads. Stored ones are packed once for the whole engine, and
/// computed ones in every run.
class PackedWeights {
 public:
  using Packer = std::function<void(const kernels::WeightView& weights, std::byte* packed)>;

  /// `view` gives the strides. With `vary`, one run packs several matrices, so that nothing can be kept.
  PackedWeights(const LaunchRequest& request, kernels::WeightView view, int64_t columns, int64_t packed_bytes,
                Packer packer, bool vary = false);

  /// The packed form of the weights that start at `data`.
  const std::byte* get(const std::byte* data);

 private:
  void pack(const std::byte* data, std::byte* packed) const;

  kernels::WeightView view_;
  std::vector<int32_t> zero_points_;
  Packer packer_;
  const std::byte* stored_ = nullptr;
  std::shared_ptr<std::byte> own_;
};

/// Whether the zero points, scale and bias of a weighted layer are known, as its kernels need.
bool has_constant_parameters(const LaunchRequest& request);

}  // namespace edgewise::runtime
