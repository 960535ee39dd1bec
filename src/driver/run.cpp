#include "driver/run.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "data/npy.hpp"
#include "data/npz.hpp"
#include "data/test_data.hpp"
#include "driver/files.hpp"
#include "driver/outputs.hpp"
#include "driver/scores.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

void summarize(const Runner& runner, const std::vector<Datum>& results, std::vector<OutputSummary>& summaries) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Port& port = runner.outputs()[i];
    const Type type = port.type.is_tensor() ? results[i].type() : port.type;
    if (i == summaries.size()) summaries.push_back({port.name, type, {}});
    summaries[i].type = either(summaries[i].type, type);
    for (const Tensor& tensor : tensors_in(results[i])) {
      summaries[i].values.add(tensor.to_doubles());
    }
  }
}

/// What is no tensor stands as an empty one, which holds no scores.
std::vector<Tensor> as_tensors(const std::vector<Datum>& results) {
  std::vector<Tensor> tensors;
  for (const Datum& result : results) {
    tensors.push_back(result.is_tensor() ? result.tensor() : Tensor());
  }
  return tensors;
}

void rank(const ClassScores& scores, const Dataset& data, int64_t index, int64_t top, std::vector<Ranking>& rankings) {
  // The rest of a batch holds copies of an image.
  const int64_t rows = data.holds_images() ? std::min<int64_t>(scores.rows, 1) : scores.rows;
  for (int64_t row = 0; row < rows; ++row) {
    const std::string name = rows == 1 ? data.name(index) : fmt::format("{}[{}]", data.name(index), row);
    rankings.push_back({name, best_classes(scores.row(row), top)});
  }
}

bool names_folder(const std::string& path) { return path.ends_with('/'); }

void check_fits_npz(const std::string& name, const Type& type) {
  if (type.is_tensor() && fits_npy(type.dtype)) return;
  fail_usage("the output '{}' is {}, which a .npz cannot hold; give -o FOLDER/ to write ONNX's output_K.pb files", name,
             type.to_string());
}

void check_destination(const Runner& runner, const RunOptions& options) {
  if (names_folder(*options.output)) return check_output_folder("-o", *options.output, {options.input});
  check_output("-o", *options.output, {runner.path(), options.input});
  for (const Port& port : runner.outputs()) {
    check_fits_npz(port.name, port.type);
  }
}

/// Adds one run's results to those kept so far, by output. It fails at once on what could not be stacked in the end.
void keep(const Runner& runner, const Dataset& data, int64_t index, const std::vector<Datum>& results,
          std::vector<std::vector<Tensor>>& kept) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].is_tensor()) {
      fail("the output '{}' is {}, and only tensors can be stacked; run the samples one at a time",
           runner.outputs()[i].name, runner.outputs()[i].type.to_string());
    }
    const Tensor& result = results[i].tensor();
    if (!kept[i].empty() && kept[i].front().extents() != result.extents()) {
      fail("the output '{}' is {} for '{}' but {} for '{}', and one array cannot hold both; run them one at a time",
           runner.outputs()[i].name, format_extents(kept[i].front().extents()), data.name(0),
           format_extents(result.extents()), data.name(index));
    }
    kept[i].push_back(result);
  }
}

std::vector<Datum> stack_each(std::vector<std::vector<Tensor>> kept) {
  std::vector<Datum> stacks;
  for (std::vector<Tensor>& results : kept) {
    stacks.emplace_back(stack_results(results));
    results.clear();
  }
  return stacks;
}

void write_results(const std::string& path, const std::vector<Port>& ports, const std::vector<Datum>& results) {
  if (names_folder(path)) {
    make_folder(path);
    return write_test_outputs(path, ports, results);
  }
  std::vector<NamedTensor> arrays;
  std::set<std::string> names;
  for (size_t i = 0; i < ports.size(); ++i) {
    check_fits_npz(ports[i].name, results[i].type());
    // A model may list one value twice among its outputs.
    if (names.insert(ports[i].name).second) arrays.push_back({ports[i].name, results[i].tensor()});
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
  if (options.output) check_destination(runner, options);
  const std::unique_ptr<Dataset> data = runner.open_data(options.input);

  RunReport report;
  report.runs = data->size();
  std::vector<std::vector<Tensor>> kept(runner.outputs().size());
  const bool stacks = options.output && data->size() > 1;
  std::vector<Datum> results;
  for (int64_t index = 0; index < data->size(); ++index) {
    runner.listener().progress("Running", index, data->size());
    results = runner.run_data(*data, index);
    summarize(runner, results, report.outputs);
    if (stacks) keep(runner, *data, index, results, kept);
    if (options.top > 0) {
      rank(find_scores(runner.outputs(), as_tensors(results), options.scores), *data, index, options.top,
           report.rankings);
    }
  }
  if (options.output) write_results(*options.output, runner.outputs(), stacks ? stack_each(std::move(kept)) : results);
  report.written = options.output;
  return report;
}

}  // namespace edgewise
