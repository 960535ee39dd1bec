#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/runner.hpp"
#include "driver/statistics.hpp"

namespace edgewise {

struct RunOptions {
  std::string input = {};                            // a source for open_dataset
  std::optional<std::string> output = std::nullopt;  // a .npz keyed by output name, or FOLDER/ for output_K.pb
  int64_t top = 0;                                   // how many classes to rank for each sample
  std::string scores = {};                           // the output to rank, as for find_scores
};

struct OutputSummary {
  std::string name;
  Type type;  // of one run; a size that differs between runs is unknown
  RunningSummary values;
};

struct Ranking {
  std::string sample;
  std::vector<ScoredClass> classes;  // best first
};

struct RunReport {
  int64_t runs = 0;
  std::vector<OutputSummary> outputs;
  std::vector<Ranking> rankings;
  std::optional<std::string> written;
};

/// Runs every sample of the input. Results are kept in memory only when they are to be written.
RunReport run_samples(Runner& runner, const RunOptions& options);

/// The results of several runs as one array: joined along axis 0 where that is a batch of 1, and otherwise stacked
/// along a new axis 0. Fails unless their shapes agree.
Tensor stack_results(std::span<const Tensor> results);

}  // namespace edgewise
