#pragma once

#include "targets/vta/stream.hpp"
#include "targets/vta/tiling.hpp"

namespace edgewise::vta {

/// Writes the instructions of one layer after another.
class Emitter {
 public:
  Emitter(const Config& config, Constants::Content content)
      : config_(config), constants_(config, content), stream_(config, constants_) {}

  /// A trial of one layer needs only the nearest tiles of its neighbours.
  enum class Tiles { kAll, kFirstFew, kLastFew };

  /// The layer is `flattened`, and its tensors have their places.
  void add(const Layer& layer, const Tiling& tiling, Tiles tiles = Tiles::kAll);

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
  Interval busy_inputs_;
  Interval busy_weights_;
  Interval busy_sums_;
};

}  // namespace edgewise::vta
