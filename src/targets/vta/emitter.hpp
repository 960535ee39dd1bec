#pragma once

#include "targets/vta/stream.hpp"
#include "targets/vta/tiling.hpp"

namespace edgewise::vta {

/// Writes the instructions of one layer after another.
class Emitter {
 public:
  Emitter(const Config& config, Constants::Content content)
      : config_(config), constants_(config, content), stream_(config, constants_) {}

  /// The layer is `flattened`, and its tensors have their places.
  void add(const Layer& layer, const Tiling& tiling);

  int64_t size() const { return stream_.size(); }
  const Constants& constants() const { return constants_; }
  std::vector<Instruction> finish() { return stream_.finish(); }

 private:
  friend class LayerEmitter;

  void end_run();

  /// The entry of INP that holds 1, 127, 127, ..., with which a tile of weights can make any bias that is not large.
  int64_t bias_input();

  const Config& config_;
  Constants constants_;
  Stream stream_;
  bool has_bias_input_ = false;
  Interval last_inputs_;
  Interval last_weights_;
  Interval last_sums_;
};

/// Writes out the most promising tilings, and takes the one with the fewest modelled cycles.
Tiling choose_tiling(const CostModel& costs, const Layer& layer);

}  // namespace edgewise::vta
