#include "driver/eval.hpp"

#include <filesystem>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "data/class_folders.hpp"
#include "data/labels.hpp"
#include "driver/scores.hpp"
#include "driver/statistics.hpp"

namespace edgewise {
namespace {

/// The samples as labels count them: where the batch is fixed above 1, each run holds several.
class LabelledRows final : public Dataset {
 public:
  LabelledRows(const Dataset& runs, int64_t rows_per_run) : runs_(runs), rows_per_run_(rows_per_run) {}

  int64_t size() const override { return checked_multiply(runs_.size(), rows_per_run_); }
  std::vector<Tensor> sample(int64_t index) const override { return runs_.sample(index / rows_per_run_); }
  bool holds_images() const override { return runs_.holds_images(); }

  std::string name(int64_t index) const override {
    const std::string run = runs_.name(index / rows_per_run_);
    return rows_per_run_ == 1 ? run : fmt::format("{}[{}]", run, index % rows_per_run_);
  }

 private:
  const Dataset& runs_;
  int64_t rows_per_run_;
};

void check_labels(const std::vector<int64_t>& labels, const Dataset& rows, const ClassScores& scores,
                  const std::string& path) {
  for (int64_t index = 0; index < std::ssize(labels); ++index) {
    if (labels[index] >= 0 && labels[index] < scores.classes) continue;
    fail("'{}': the label of '{}' is {}, but the output '{}' has {} classes; labels count from 0 to {}", path,
         rows.name(index), labels[index], scores.output, scores.classes, scores.classes - 1);
  }
}

}  // namespace

std::vector<int64_t> read_row_labels(const std::string& path, const Dataset& data, const ClassScores& first,
                                     Listener& listener) {
  if (first.rows == 0) fail("the output '{}' holds no scores for '{}'", first.output, data.name(0));
  const LabelledRows rows(data, data.holds_images() ? 1 : first.rows);
  if (path == "folders") return labels_of_folders(rows, first.classes);
  std::error_code unreadable;
  if (std::filesystem::is_directory(path, unreadable)) {
    fail("the labels '{}' are a folder; if each class has a folder of its own, give --labels folders", path);
  }
  std::vector<int64_t> labels = read_labels(path, rows, [&](std::string_view message) { listener.notice(message); });
  check_labels(labels, rows, first, path);
  return labels;
}

EvalReport evaluate_accuracy(Runner& runner, const EvalOptions& options) {
  const std::unique_ptr<Dataset> data = runner.open_data(options.input, Runner::Batches::kSplit);
  const auto scores_of = [&](int64_t index) {
    return find_scores(runner.outputs(), runner.run(*data, index), options.scores);
  };

  // The first run shows the number of classes, so that every label is checked before the long part.
  const ClassScores first = scores_of(0);
  const std::vector<int64_t> labels = read_row_labels(options.labels, *data, first, runner.listener());
  const int64_t rows_per_run = std::ssize(labels) / data->size();

  EvalReport report;
  for (int64_t index = 0; index < data->size(); ++index) {
    runner.listener().progress("Evaluating", index, data->size());
    const ClassScores scores = index == 0 ? first : scores_of(index);
    if (scores.rows != first.rows || scores.classes != first.classes) {
      fail("the output '{}' holds {}x{} scores for '{}', but {}x{} for '{}'; give samples of one shape", first.output,
           first.rows, first.classes, data->name(0), scores.rows, scores.classes, data->name(index));
    }
    for (int64_t row = 0; row < rows_per_run; ++row) {
      const int64_t label = labels.at(report.samples++);
      if (is_among_best(scores.row(row), label, 1)) ++report.top1_hits;
      if (is_among_best(scores.row(row), label, 5)) ++report.top5_hits;
    }
  }
  return report;
}

}  // namespace edgewise
