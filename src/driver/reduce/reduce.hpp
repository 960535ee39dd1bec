#pragma once

#include "driver/convert.hpp"

namespace edgewise {

struct ReduceOptions {
  /// Each trial's path takes the place of "{}", or else of the model's own path, or else is added at the end.
  std::vector<std::string> command;

  std::optional<std::string> match;  // what a failure must print, in place of the first run's message
  std::optional<double> timeout_seconds;
  bool anonymizes = false;
};

struct ReduceReport {
  FileSummary before;
  FileSummary after;
  std::string failure;  // to follow "the command"
  int64_t trials = 0;

  // Where it was to anonymize. The failure does not recur without what is kept.
  bool has_new_names = false;
  int64_t replaced_weights = 0;
  std::vector<std::string> kept_weights;
};

/// Writes a part of the model on which the command fails as it does on the whole, and from which no single node can go.
ReduceReport reduce_file(const std::string& model, const std::string& output, const ReduceOptions& options,
                         Listener& listener);

}  // namespace edgewise
