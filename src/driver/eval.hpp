#pragma once

#include <string>

#include "driver/runner.hpp"
#include "driver/scores.hpp"

namespace edgewise {

struct EvalOptions {
  std::string input = {};   // a source for open_dataset
  std::string labels = {};  // a file for read_labels, or "folders"
  std::string scores = {};  // the output to judge, as for find_scores
};

struct EvalReport {
  int64_t samples = 0;
  int64_t top1_hits = 0;
  int64_t top5_hits = 0;

  double top1() const { return static_cast<double>(top1_hits) / static_cast<double>(samples); }
  double top5() const { return static_cast<double>(top5_hits) / static_cast<double>(samples); }
};

/// The label of each row of scores that counts: one for each image, or else for each row of a run. `first` is what the
/// model gives for some sample, and each label must be one of its classes.
std::vector<int64_t> read_row_labels(const std::string& path, const Dataset& data, const ClassScores& first,
                                     Listener& listener);

/// A classifier's accuracy. A label that only ties for its place is a miss.
EvalReport evaluate_accuracy(Runner& runner, const EvalOptions& options);

}  // namespace edgewise
