#pragma once

#include "driver/calibration_data.hpp"
#include "driver/error_tally.hpp"

namespace edgewise {

/// Measures versions of a graph beside the original, on calibration samples.
class Judge {
 public:
  struct Verdict {
    std::vector<NamedError> outputs;  // those of floats, if there are any
    int64_t samples = 0;
    std::optional<double> top1_drop;  // in points
    std::optional<double> metric_drop;

    const NamedError& worst() const;
    MeasuredAccuracy accuracy() const;
  };

  /// The data must outlive it. With labels, verdicts tell the drop of top-1.
  Judge(const Graph& original, const CalibrationData& data, const AccuracyGoal& goal, int threads);

  /// On at most so many samples, spread evenly.
  Verdict measure(Graph version, int64_t most_samples);
  Verdict measure(Program version, int64_t most_samples);

  /// On all samples, and by the user's metric if there is one.
  Verdict measure_fully(Graph version);
  Verdict measure_fully(Program version);

 private:
  std::vector<Datum> run(Context& context, int64_t index) const;
  std::vector<Datum> expected(int64_t index);
  double score(Program version) const;
  int64_t count_hits(const std::vector<Datum>& outputs, int64_t index) const;

  const CalibrationData& data_;
  int threads_;
  std::vector<Port> outputs_;
  Context original_;
  std::map<int64_t, std::vector<Datum>> remembered_;
  int64_t remembered_bytes_ = 0;
  std::string scores_;
  std::vector<int64_t> labels_;
  std::optional<Metric> metric_;
  double original_score_ = 0;
};

}  // namespace edgewise
