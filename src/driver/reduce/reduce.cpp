#include "driver/reduce/reduce.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "driver/files.hpp"
#include "driver/reduce/disguise.hpp"
#include "driver/reduce/excerpt.hpp"
#include "driver/reduce/failure.hpp"
#include "driver/reduce/proto_walk.hpp"
#include "onnx/value_types.hpp"

namespace edgewise {
namespace {

/// Offers `change` ever shorter stretches of the items, and returns those that it never accepted.
std::vector<size_t> change_most(std::vector<size_t> items, FunctionRef<bool(std::span<const size_t>)> change) {
  for (size_t length = items.size(); !items.empty(); length = (length + 1) / 2) {
    // From the end, as a node's later readers matter less often than what feeds it.
    for (size_t end = items.size(); end > 0;) {
      const size_t begin = end - std::min(length, end);
      if (change(std::span(items).subspan(begin, end - begin))) {
        items.erase(items.begin() + static_cast<ptrdiff_t>(begin), items.begin() + static_cast<ptrdiff_t>(end));
      }
      end = begin;
    }
    if (length == 1) break;
  }
  return items;
}

bool replace_all(std::string& word, std::string_view old_text, std::string_view new_text) {
  const size_t first = word.find(old_text);
  for (size_t place = first; place != std::string::npos; place = word.find(old_text, place + new_text.size())) {
    word.replace(place, old_text.size(), new_text);
  }
  return first != std::string::npos;
}

/// Under any spelling: as the word, as a flag's value, or within a line for a shell.
bool replace_path(std::string& word, const std::string& model, const std::string& trial) {
  constexpr std::string_view kBreaks = " \t\n='\"();,<>|&";
  bool is_found = false;
  const auto replace_if_model = [&](size_t begin, size_t end) {
    std::error_code missing;
    if (!std::filesystem::equivalent(word.substr(begin, end - begin), model, missing)) return end;
    word.replace(begin, end - begin, trial);
    is_found = true;
    return begin + trial.size();
  };
  replace_if_model(0, word.size());
  replace_if_model(word.find('=') + 1, word.size());
  for (size_t begin = 0; begin < word.size();) {
    begin = replace_if_model(begin, std::min(word.find_first_of(kBreaks, begin), word.size())) + 1;
  }
  return is_found;
}

std::vector<std::string> command_for(std::vector<std::string> words, const std::string& model,
                                     const std::string& trial) {
  bool is_placed = false;
  for (std::string& word : words) {
    is_placed = replace_all(word, "{}", trial) || is_placed;
  }
  if (is_placed) return words;
  for (std::string& word : words) {
    is_placed = replace_path(word, model, trial) || is_placed;
  }
  if (!is_placed) words.push_back(trial);
  return words;
}

/// The same versions, and one node that does nothing.
ModelProto blank_like(const ModelProto& model) {
  const TypeProto type = export_type({DType::kFloat32, Shape{1}});
  const NodeProto node{.op_type = "Identity", .inputs = {"blank_input"}, .outputs = {"blank_output"}};
  const GraphProto graph{
      .name = "blank", .nodes = {node}, .inputs = {{node.inputs[0], type}}, .outputs = {{node.outputs[0], type}}};
  return {.ir_version = model.ir_version, .graph = graph, .opsets = model.opsets};
}

FileSummary summarize(const std::string& path, ModelProto model, int64_t bytes) {
  FileSummary summary{path, bytes};
  for_each_node_proto(model, [&](NodeProto& node) { ++summary.operators[node.op_type]; });
  return summary;
}

/// Runs the command on versions of a model.
class Trials {
 public:
  Trials(const std::string& model, const ModelProto& whole, const ReduceOptions& options)
      : path_(scratch_.path_of("model.onnx")),
        command_(command_for(options.command, model, path_)),
        most_seconds_(options.timeout_seconds) {
    first_ = run(whole);
    const bool has_succeeded = first_.ending == Ending();
    if (has_succeeded && !options.match) {
      fail_usage(
          "the command succeeds on '{}', so there is nothing to keep; if it only prints a fault, give --match TEXT",
          model);
    }
    match_ = options.match;
    watch_for(names_in(whole));
    if (!failure_->recurs_in(first_)) {
      fail_usage("the command does not print \"{}\" on '{}'; correct --match", *match_, model);
    }
    // A part that makes it hang must not stop the search.
    constexpr double kPatience = 10;
    if (!most_seconds_) most_seconds_ = kPatience * (first_.seconds + 1);
    if (fail_on(blank_like(whole))) {
      fail_usage(
          "the command fails in the same way on a model of one Identity node: it {}. Either it is wrong in itself, or "
          "it does not read the file that {{}} stands for, or the fault lies in the opset or the IR version. If it is "
          "another fault, tell them apart with --match TEXT",
          failure_->describe());
    }
    if (!fail_on(whole)) {
      fail_usage("the command fails in another way each time; give --match TEXT for what stays. At first it {}",
                 failure_->describe());
    }
  }

  /// Makes these count as names in the command's messages too.
  void watch_for(const std::set<std::string>& names) {
    names_.insert(names.begin(), names.end());
    names_.insert(path_);
    failure_.emplace(first_, names_, match_);
  }

  bool fail_on(const ModelProto& model) { return failure_->recurs_in(run(model)); }
  const Failure& failure() const { return *failure_; }
  int64_t count() const { return count_; }
  int64_t last_bytes() const { return last_bytes_; }

 private:
  CommandResult run(const ModelProto& model) {
    ++count_;
    last_bytes_ = save_proto(model, path_).file_bytes;
    return run_command(command_, most_seconds_, scratch_);
  }

  ScratchFolder scratch_;
  std::string path_;
  std::vector<std::string> command_;
  std::optional<double> most_seconds_;
  std::optional<std::string> match_;
  std::set<std::string> names_;
  CommandResult first_;
  std::optional<Failure> failure_;
  int64_t count_ = 0;
  int64_t last_bytes_ = 0;
};

ModelProto shrink(const Excerpts& excerpts, Trials& trials, Listener& listener) {
  std::vector<Fate> best(excerpts.size(), Fate::kKept);
  std::set<std::vector<Fate>> tried = {best};
  const auto remove_most = [&](Fate fate) {
    std::vector<size_t> nodes;
    for (size_t node = 0; node < best.size(); ++node) {
      if (best[node] == Fate::kKept && (fate == Fate::kCut || excerpts.can_bypass(node))) nodes.push_back(node);
    }
    change_most(nodes, [&](std::span<const size_t> some) {
      std::vector<Fate> fates = best;
      for (const size_t node : some) {
        fates[node] = fate;
      }
      fates = excerpts.completed(std::move(fates));
      if (std::ranges::count(fates, Fate::kKept) == 0 || !tried.insert(fates).second) return false;
      listener.progress("Removing nodes", std::ssize(best) - std::ranges::count(best, Fate::kKept), std::ssize(best));
      if (!trials.fail_on(excerpts.take(fates))) return false;
      best = std::move(fates);
      return true;
    });
  };
  for (std::vector<Fate> before; before != best;) {
    before = best;
    remove_most(Fate::kCut);
    remove_most(Fate::kBypassed);
  }
  const bool is_whole = std::ranges::count(best, Fate::kKept) == std::ssize(best);
  return is_whole ? excerpts.whole() : excerpts.take(best);
}

void anonymize(ModelProto& model, Trials& trials, ReduceReport& report, Listener& listener) {
  listener.progress("Replacing names and weights", 0, 0);
  ModelProto renamed = model;
  replace_names(renamed);
  trials.watch_for(names_in(renamed));
  report.has_new_names = trials.fail_on(renamed);
  if (report.has_new_names) model = std::move(renamed);

  std::vector<size_t> all(find_weights(model).size());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<size_t> kept = change_most(all, [&](std::span<const size_t> some) {
    ModelProto changed = model;
    const std::vector<Weight> weights = find_weights(changed);
    try {
      for (const size_t index : some) {
        replace_weight(weights[index], index);
      }
    } catch (const Error&) {
      return false;  // it is malformed, which may be the very fault
    }
    if (!trials.fail_on(changed)) return false;
    model = std::move(changed);
    return true;
  });
  const std::vector<Weight> weights = find_weights(model);
  for (const size_t index : kept) {
    report.kept_weights.push_back(weights[index].name);
  }
  report.replaced_weights = std::ssize(all) - std::ssize(kept);
  if (!report.has_new_names) listener.notice("The failure needs the model's own names, so they are STILL IN the file.");
  if (!kept.empty()) {
    listener.notice(fmt::format("The failure needs the real numbers of {}, so they are STILL IN the file.",
                                quoted_list(report.kept_weights)));
  }
}

}  // namespace

ReduceReport reduce_file(const std::string& model, const std::string& output, const ReduceOptions& options,
                         Listener& listener) {
  check_output("-o", output, {model});
  listener.progress("Reading", 0, 0);
  const Excerpts excerpts(model);
  check_output("-o", output, {excerpts.data_files().begin(), excerpts.data_files().end()});
  listener.progress("Running the command", 0, 0);
  Trials trials(model, excerpts.whole(), options);
  ReduceReport report{.before = summarize(model, excerpts.whole(), trials.last_bytes()),
                      .failure = trials.failure().describe()};
  listener.notice(fmt::format("The command {}.", report.failure));

  ModelProto reduced = shrink(excerpts, trials, listener);
  if (options.anonymizes) anonymize(reduced, trials, report, listener);
  report.after = summarize(output, reduced, save_proto(reduced, output).file_bytes);
  report.trials = trials.count();
  return report;
}

}  // namespace edgewise
