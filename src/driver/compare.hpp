#pragma once

#include "driver/error_tally.hpp"
#include "driver/runner.hpp"

namespace edgewise {

struct CompareOptions {
  std::string input = {};  // a source for open_dataset
  double min_sqnr_db = 20;
  RunnerOptions running = {};

  /// Splits an open batch, as calibration does, and takes at most so many samples, spread evenly.
  std::optional<int64_t> most_samples = std::nullopt;

  /// For the first of the two, in place of those in `running`.
  std::optional<ShapeOptions> expected_shapes = std::nullopt;
};

/// A step of the second model or engine, beside the first one's value of the same name.
struct LayerError {
  std::string name;  // of the user's node
  std::string value;
  std::string op;
  bool is_int8 = false;
  int depth = 0;
  ErrorTally accumulated;           // as the engine runs
  std::optional<ErrorTally> local;  // when it reads the first one's values; unknown within bodies
};

struct CompareReport {
  int64_t samples = 0;
  double min_sqnr_db = 0;
  std::vector<NamedError> outputs;
  std::vector<LayerError> layers;

  bool is_within_tolerance(const ErrorTally& error) const;
  bool passes() const;

  /// The first that is past the tolerance by its own error, or else by the accumulated one. Null while the outputs
  /// pass.
  const LayerError* first_wrong_layer() const;
};

/// Runs two models or engines on the same data, and takes the first as right. A model runs as it is written.
CompareReport compare(const std::string& expected, const std::string& actual, const CompareOptions& options,
                      Listener& listener);

}  // namespace edgewise
