#include "driver/compare.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "driver/compile.hpp"
#include "driver/files.hpp"
#include "driver/trace.hpp"

namespace edgewise {
namespace {

/// An engine with a tap on each value of its model.
struct Side {
  std::string path;
  Engine engine;
  std::vector<TracePoint> points;
  RunnerOptions running;
};

/// A model is made to compute `wanted` too, where it would fuse them away.
Side load_side(const std::string& path, std::set<std::string> wanted, const RunnerOptions& running) {
  ModelOrEngine file = load_model_or_engine(path);
  Side side{.path = path, .running = running};
  if (Model* model = std::get_if<Model>(&file.content)) {
    Listener quiet;
    const CompileOptions as_written{.shapes = running.shapes, .as_written = true, .traced_values = std::move(wanted)};
    side.engine = compile(std::move(*model), as_written, quiet).engine;
    side.running.shapes = {};
  } else {
    side.engine = std::move(std::get<Engine>(file.content));
  }
  side.points = add_trace_taps(side.engine.program);
  return side;
}

std::string describe_ports(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    names.push_back(fmt::format("'{}'", port.name));
  }
  return ports.empty() ? "none" : join_some(names);
}

/// For each of the first ports, its place among the second: by name, or else by order.
std::vector<size_t> match_ports(const std::vector<Port>& first, const std::vector<Port>& second, std::string_view what,
                                const Side& first_side, const Side& second_side) {
  std::vector<size_t> places;
  for (const Port& port : first) {
    places.push_back(std::ranges::find(second, port.name, &Port::name) - second.begin());
  }
  if (std::ranges::count(places, second.size()) == 0) return places;
  if (first.size() != second.size()) {
    fail("the {} of '{}' are {}, but those of '{}' are {}; 'edgewise cut' can make them agree", what, first_side.path,
         describe_ports(first), second_side.path, describe_ports(second));
  }
  std::iota(places.begin(), places.end(), 0);
  return places;
}

/// What each value held during one run: several tensors for one within a loop.
using Trace = std::map<std::string, std::vector<Tensor>>;

class Comparison {
 public:
  Comparison(Side expected, Side actual, const CompareOptions& options, Listener& listener)
      : expected_(std::move(expected)),
        actual_(std::move(actual)),
        listener_(listener),
        most_samples_(options.most_samples) {
    report_.min_sqnr_db = options.min_sqnr_db;
    const Program& first = expected_.engine.program;
    const Program& second = actual_.engine.program;
    match_ports(first.output_ports(), second.output_ports(), "outputs", expected_, actual_);  // none may be missing
    output_places_ = match_ports(second.output_ports(), first.output_ports(), "outputs", actual_, expected_);
    input_places_ = match_ports(first.input_ports(), second.input_ports(), "inputs", expected_, actual_);
    for (const Port& port : second.output_ports()) {
      report_.outputs.push_back({port.name, {}});
    }
    match_layers();
    start_runners();
    open_data(options.input);
  }

  CompareReport run() {
    report_.samples = std::min(actual_data_->size(), most_samples_.value_or(actual_data_->size()));
    for (int64_t turn = 0; turn < report_.samples; ++turn) {
      listener_.progress("Comparing", turn, report_.samples);
      const int64_t index = turn * actual_data_->size() / report_.samples;
      try {
        run_sample(index);
      } catch (const Error& error) {
        throw error.within(fmt::format("running on '{}'", actual_data_->name(index)));
      }
    }
    // A value in a branch that no sample took has nothing to say, nor has one that only shares its name.
    std::erase_if(report_.layers, [&](const LayerError& layer) { return !measured_.contains(layer.value); });
    return std::move(report_);
  }

 private:
  struct Match {
    SharedMeaning expected;
    SharedMeaning actual;
    size_t layer;
  };

  void match_layers() {
    std::map<std::string, SharedMeaning> available;
    for (const TracePoint& point : expected_.points) {
      available[point.meaning->value] = point.meaning;
    }
    for (const TracePoint& point : actual_.points) {
      const auto found = available.find(point.meaning->value);
      if (found == available.end()) continue;
      matches_[found->first] = {found->second, point.meaning, report_.layers.size()};
      report_.layers.push_back({point.layer, found->first, point.op, point.is_integer_layer, point.depth});
    }
  }

  void start_runners() {
    // A model without image flags of its own takes those that the other side stores.
    std::optional<Preprocessing>& first = expected_.engine.preprocessing;
    std::optional<Preprocessing>& second = actual_.engine.preprocessing;
    if (first.has_value() != second.has_value()) {
      std::optional<Preprocessing>& borrowed = first ? second : first;
      borrowed = first ? first : second;
      borrowed->is_baked = false;
    }
    expected_runner_.emplace(expected_.path, expected_.engine, expected_.running, listener_);
    actual_runner_.emplace(actual_.path, actual_.engine, actual_.running, listener_);
    expected_runner_->context().watch_taps([this](const std::string& name, const Tensor& value) {
      const auto match = matches_.find(name);
      if (match != matches_.end()) trace_[name].push_back(match->second.expected->decode(value));
    });
    actual_runner_->context().watch_taps([this](const std::string& name, const Tensor& value) {
      if (LayerError* layer = tally(name, value, [](LayerError& to) -> ErrorTally& { return to.accumulated; })) {
        measured_.insert(layer->value);
      }
    });
  }

  void open_data(const std::string& source) {
    const Runner::Batches batches = most_samples_ ? Runner::Batches::kSplit : Runner::Batches::kWhole;
    actual_data_ = actual_runner_->open_data(source, batches);
    const std::vector<Port>& first = expected_runner_->inputs();
    const std::vector<Port>& second = actual_runner_->inputs();
    bool takes_same_data =
        !actual_data_->holds_images() || expected_.engine.preprocessing == actual_.engine.preprocessing;
    for (size_t i = 0; i < first.size(); ++i) {
      takes_same_data = takes_same_data && first[i].type.is_compatible_with(second[input_places_[i]].type);
    }
    if (takes_same_data) return;
    if (source == "random") fail_usage("the two take inputs of other types, so random ones would differ; give files");
    expected_data_ = expected_runner_->open_data(source, batches);
    if (expected_data_->size() != actual_data_->size()) {
      fail("'{}' holds {} for '{}', but {} for '{}'; give --shape so that they agree", source,
           count_of(expected_data_->size(), "sample"), expected_.path, actual_data_->size(), actual_.path);
    }
  }

  /// Adds the error of a value to that of its layer. Null where the first side has nothing like it.
  LayerError* tally(const std::string& name, const Tensor& stored, FunctionRef<ErrorTally&(LayerError&)> which) {
    const auto wanted = trace_.find(name);
    if (wanted == trace_.end()) return nullptr;
    const size_t turn = turns_[name]++;
    const Match& match = matches_.at(name);
    const Tensor value = match.actual->decode(stored);
    if (turn >= wanted->second.size() || value.extents() != wanted->second[turn].extents()) {
      unlike_.insert(name);
      return nullptr;
    }
    LayerError& layer = report_.layers[match.layer];
    which(layer).add(value, wanted->second[turn]);
    return &layer;
  }

  void run_sample(int64_t index) {
    std::vector<Datum> inputs = actual_data_->data(index);
    std::vector<Datum> expected_inputs = expected_data_ ? expected_data_->data(index) : std::vector<Datum>();
    for (size_t i = 0; !expected_data_ && i < input_places_.size(); ++i) {
      expected_inputs.push_back(inputs[input_places_[i]]);
    }
    trace_.clear();
    turns_.clear();
    const size_t unlike_before = unlike_.size();
    const std::vector<Datum> expected = expected_runner_->run_data(expected_inputs);
    const std::vector<Datum> actual = actual_runner_->run_data(inputs);
    for (size_t i = 0; i < actual.size(); ++i) {
      report_.outputs[i].error.add_datum(actual[i], expected[output_places_[i]]);
    }

    const auto is_missing = [&](const Feed& feed) { return !trace_.contains(feed.meaning->value); };
    if (!isolated_ || unlike_.size() != unlike_before || std::ranges::any_of(feeds_, is_missing)) isolate_layers();
    for (const Feed& feed : feeds_) {
      inputs.emplace_back(feed.meaning->encode(trace_.at(feed.meaning->value).front(), feed.dtype));
    }
    turns_.clear();
    isolated_->execute(inputs);
  }

  /// A second copy of the engine, in which each layer reads what the first side computed.
  void isolate_layers() {
    Engine engine{.program = actual_.engine.program};
    feeds_ = cut_at_values(engine.program,
                           [&](const std::string& name) { return trace_.contains(name) && !unlike_.contains(name); });
    isolated_.emplace(std::make_shared<const Executable>(std::move(engine), actual_.running.instruction_set),
                      actual_.running.threads);
    isolated_->watch_taps([this](const std::string& name, const Tensor& value) {
      const auto match = matches_.find(name);
      if (match == matches_.end() || report_.layers[match->second.layer].depth > 0) return;
      tally(name, value, [](LayerError& to) -> ErrorTally& { return to.local ? *to.local : to.local.emplace(); });
    });
  }

  Side expected_;
  Side actual_;
  Listener& listener_;
  std::optional<int64_t> most_samples_;
  std::vector<size_t> output_places_;
  std::vector<size_t> input_places_;
  std::map<std::string, Match> matches_;
  std::optional<Runner> expected_runner_;
  std::optional<Runner> actual_runner_;
  std::unique_ptr<Dataset> expected_data_;  // null where both take the same tensors
  std::unique_ptr<Dataset> actual_data_;
  std::optional<Context> isolated_;
  std::vector<Feed> feeds_;

  Trace trace_;
  std::map<std::string, size_t> turns_;  // how often each value has come in this run
  std::set<std::string> measured_;
  std::set<std::string> unlike_;  // in shape, at some time
  CompareReport report_;
};

}  // namespace

bool CompareReport::is_within_tolerance(const ErrorTally& error) const {
  return !error.shapes_differ && error.sqnr_db() >= min_sqnr_db;
}

bool CompareReport::passes() const {
  return std::ranges::all_of(outputs, [&](const NamedError& output) { return is_within_tolerance(output.error); });
}

const LayerError* CompareReport::first_wrong_layer() const {
  if (passes()) return nullptr;
  auto found = std::ranges::find_if(
      layers, [&](const LayerError& layer) { return layer.local && !is_within_tolerance(*layer.local); });
  if (found == layers.end()) {
    found =
        std::ranges::find_if(layers, [&](const LayerError& layer) { return !is_within_tolerance(layer.accumulated); });
  }
  return found != layers.end() ? &*found : nullptr;
}

CompareReport compare(const std::string& expected, const std::string& actual, const CompareOptions& options,
                      Listener& listener) {
  listener.progress("Reading", 0, 0);
  Side second = load_side(actual, {}, options.running);
  std::set<std::string> names;
  for (const TracePoint& point : second.points) {
    names.insert(point.meaning->value);
  }
  // Only the second runs on a real device, so that an engine there can be compared with itself on the simulator.
  RunnerOptions simulated = options.running;
  simulated.device = {};
  if (options.expected_shapes) simulated.shapes = *options.expected_shapes;
  CompareReport report = Comparison(load_side(expected, names, simulated), std::move(second), options, listener).run();
  if (report.layers.empty()) listener.notice("The two share no names of values, so only their outputs are compared.");
  return report;
}

}  // namespace edgewise
