#include "driver/run.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "data/npz.hpp"
#include "driver/files.hpp"
#include "driver/scores.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

void summarize(const Runner& runner, const std::vector<Tensor>& results, std::vector<OutputSummary>& summaries) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (i == summaries.size()) summaries.push_back({runner.outputs()[i].name, results[i].type(), {}});
    summaries[i].type = either(summaries[i].type, results[i].type());
    summaries[i].values.add(results[i].to_doubles());
  }
}

void rank(const ClassScores& scores, const Dataset& data, int64_t index, int64_t top, std::vector<Ranking>& rankings) {
  // The rest of a batch holds copies of an image.
  const int64_t rows = data.holds_images() ? std::min<int64_t>(scores.rows, 1) : scores.rows;
  for (int64_t row = 0; row < rows; ++row) {
    const std::string name = rows == 1 ? data.name(index) : fmt::format("{}[{}]", data.name(index), row);
    rankings.push_back({name, best_classes(scores.row(row), top)});
  }
}

/// Adds one run's results to those kept so far, by output. It fails at once on what could not be stacked in the end.
void keep(const Runner& runner, const Dataset& data, int64_t index, const std::vector<Tensor>& results,
          std::vector<std::vector<Tensor>>& kept) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (!kept[i].empty() && kept[i].front().extents() != results[i].extents()) {
      fail("the output '{}' is {} for '{}' but {} for '{}', and one array cannot hold both; run them one at a time",
           runner.outputs()[i].name, format_extents(kept[i].front().extents()), data.name(0),
           format_extents(results[i].extents()), data.name(index));
    }
    kept[i].push_back(results[i]);
  }
}

void write_results(const std::string& path, const std::vector<Port>& ports, std::vector<std::vector<Tensor>> kept) {
  std::vector<NamedTensor> arrays;
  std::set<std::string> names;
  for (size_t i = 0; i < ports.size(); ++i) {
    // A model may list one value twice among its outputs.
    if (names.insert(ports[i].name).second) arrays.push_back({ports[i].name, stack_results(kept[i])});
    kept[i].clear();
  }
  write_npz(path, arrays);
}

}  // namespace

Tensor stack_results(std::span<const Tensor> results) {
  if (results.empty()) fail_internal("there are no results to stack");
  if (results.size() == 1) return results.front();
  Extents extents = results.front().extents();
  if (extents.empty() || extents.front() != 1) extents.insert(extents.begin(), 1);
  std::vector<Tensor> parts;
  for (const Tensor& result : results) {
    if (result.type() != results.front().type()) {
      fail("cannot stack {} on {}", result.type().to_string(), results.front().type().to_string());
    }
    parts.push_back(result.reshaped(extents));
  }
  return concatenated(parts, 0);
}

RunReport run_samples(Runner& runner, const RunOptions& options) {
  if (options.output) check_output("-o", *options.output, {runner.path(), options.input});
  const std::unique_ptr<Dataset> data = runner.open_data(options.input);

  RunReport report;
  report.runs = data->size();
  std::vector<std::vector<Tensor>> kept(runner.outputs().size());
  for (int64_t index = 0; index < data->size(); ++index) {
    runner.listener().progress("Running", index, data->size());
    const std::vector<Tensor> results = runner.run(*data, index);
    summarize(runner, results, report.outputs);
    if (options.output) keep(runner, *data, index, results, kept);
    if (options.top > 0) {
      rank(find_scores(runner.outputs(), results, options.scores), *data, index, options.top, report.rankings);
    }
  }
  if (options.output) write_results(*options.output, runner.outputs(), std::move(kept));
  report.written = options.output;
  return report;
}

}  // namespace edgewise
