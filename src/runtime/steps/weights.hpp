#pragma once

#include "kernels/packing.hpp"
#include "ops/layers/layer.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {

/// The weights of a layer in the form that its kernel reads. Stored ones are packed once for the whole engine, and
/// computed ones in every run.
class PackedWeights {
 public:
  using Packer = std::function<void(const kernels::WeightView& weights, std::byte* packed)>;

  /// `view` gives the strides. With `vary`, one run packs several matrices, so that nothing can be kept.
  PackedWeights(const LaunchRequest& request, kernels::WeightView view, int64_t columns, int64_t packed_bytes,
                Packer packer, bool vary = false, WeightCache::Form form = WeightCache::Form::kPlain);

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

/// Whether they are int8 and all their zero points are 0.
bool has_symmetric_weights(const LaunchRequest& request);

/// Of integer weights that the program stores. Nothing for any others.
std::optional<kernels::WeightFacts> examine_weights(const LaunchRequest& request, kernels::WeightView view,
                                                    const kernels::PanelLayout& layout);

/// The zero point of a layer's input once that is uint8, or 0 for floats.
int32_t unsigned_zero_point(const LaunchRequest& request, const ops::Fused& fused);

/// Weights for dot products. The zero point is the unsigned one.
PackedWeights panels_of(const LaunchRequest& request, const kernels::WeightView& view,
                        const kernels::PanelLayout& layout, int32_t input_zero_point = 0, bool vary = false);

/// Whether the kernels of a weighted layer can take its parameters: zero points that are known, and a scale and a bias
/// that are known or have a value for each of the `channels`.
bool has_usable_parameters(const LaunchRequest& request, int64_t channels);

}  // namespace edgewise::runtime
