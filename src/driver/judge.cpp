#include "driver/judge.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "driver/eval.hpp"
#include "driver/outputs.hpp"
#include "driver/scores.hpp"
#include "driver/statistics.hpp"
#include "targets/cpu/cpu_target.hpp"

namespace edgewise {
namespace {

/// Beyond this, the original runs again for each trial, so that memory does not grow with the samples.
constexpr int64_t kMostRememberedBytes = 128'000'000;

ClassScores scores_in(std::span<const Port> ports, const std::vector<Datum>& outputs, const std::string& name) {
  std::vector<Tensor> tensors;
  for (const Datum& output : outputs) {
    tensors.push_back(output.tensor());
  }
  return find_scores(ports, tensors, name);
}

}  // namespace

const NamedError& Judge::Verdict::worst() const {
  return *std::ranges::max_element(outputs, {}, [](const NamedError& output) { return output.error.ratio(); });
}

MeasuredAccuracy Judge::Verdict::accuracy() const {
  return {worst().name, worst().error.sqnr_db(), samples, top1_drop, metric_drop};
}

Judge::Judge(const Graph& original, const CalibrationData& data, const AccuracyGoal& goal, int threads)
    : data_(data),
      threads_(threads),
      outputs_(original.output_ports()),
      original_(start_on_cpu(original.clone(), threads)),
      scores_(goal.scores),
      metric_(goal.metric) {
  if (metric_) original_score_ = score(CpuTarget().compile(original.clone()));
  if (goal.labels.empty()) return;
  const ClassScores first = scores_in(outputs_, expected(data.samples().front()), scores_);
  labels_ = read_row_labels(goal.labels, data.dataset(), first, data.listener());
}

std::vector<Datum> Judge::run(Context& context, int64_t index) const {
  const std::vector<Datum> inputs = data_.execute(context, index);
  return copy_outputs(context, outputs_.size());
}

std::vector<Datum> Judge::expected(int64_t index) {
  if (const auto found = remembered_.find(index); found != remembered_.end()) return found->second;
  std::vector<Datum> outputs = run(original_, index);
  for (const Datum& output : outputs) {
    remembered_bytes_ += output.is_tensor() ? std::ssize(output.tensor().bytes()) : kMostRememberedBytes;
  }
  if (remembered_bytes_ <= kMostRememberedBytes) remembered_[index] = outputs;
  return outputs;
}

double Judge::score(Program version) const {
  const double score = metric_->score({.target = std::string(CpuTarget().name()), .program = std::move(version)});
  if (!std::isfinite(score)) {
    fail_usage("the metric gives {}; it must give a finite number, where higher is better", score);
  }
  return score;
}

int64_t Judge::count_hits(const std::vector<Datum>& outputs, int64_t index) const {
  const ClassScores scores = scores_in(outputs_, outputs, scores_);
  const int64_t rows = std::ssize(labels_) / data_.dataset().size();
  int64_t hits = 0;
  for (int64_t row = 0; row < std::min(rows, scores.rows); ++row) {
    const int64_t label = labels_[index * rows + row];
    if (label < scores.classes && is_among_best(scores.row(row), label, 1)) ++hits;
  }
  return hits;
}

Judge::Verdict Judge::measure(Graph version, int64_t most_samples) {
  return measure(CpuTarget().compile(std::move(version)), most_samples);
}

Judge::Verdict Judge::measure(Program version, int64_t most_samples) {
  Context context(std::make_shared<const Executable>(Engine{.program = std::move(version)}), threads_);
  Verdict verdict{.samples = std::min(most_samples, std::ssize(data_.samples()))};
  std::vector<ErrorTally> errors(outputs_.size());
  int64_t lost_hits = 0;
  for (int64_t turn = 0; turn < verdict.samples; ++turn) {
    const int64_t index = data_.samples()[turn * std::ssize(data_.samples()) / verdict.samples];
    const std::vector<Datum> wanted = expected(index);
    const std::vector<Datum> actual = run(context, index);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      errors[i].add_datum(actual[i], wanted[i]);
    }
    if (!labels_.empty()) lost_hits += count_hits(wanted, index) - count_hits(actual, index);
  }
  // The distance between two indices says little.
  const auto holds_floats = [](const Port& port) { return is_float(port.type.dtype); };
  const bool has_floats = std::ranges::any_of(outputs_, holds_floats);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!has_floats || holds_floats(outputs_[i])) verdict.outputs.push_back({outputs_[i].name, errors[i]});
  }
  const int64_t rows = std::ssize(labels_) / data_.dataset().size() * verdict.samples;
  if (rows > 0) verdict.top1_drop = 100 * static_cast<double>(lost_hits) / static_cast<double>(rows);
  return verdict;
}

Judge::Verdict Judge::measure_fully(Graph version) { return measure_fully(CpuTarget().compile(std::move(version))); }

Judge::Verdict Judge::measure_fully(Program version) {
  Verdict verdict = measure(version, std::ssize(data_.samples()));
  if (metric_) verdict.metric_drop = original_score_ - score(std::move(version));
  return verdict;
}

}  // namespace edgewise
