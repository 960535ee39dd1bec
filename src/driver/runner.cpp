#include "driver/runner.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "devices/dataflow/interpreter.hpp"
#include "driver/baking.hpp"
#include "driver/compile.hpp"
#include "driver/files.hpp"
#include "driver/outputs.hpp"
#include "ir/interpreter.hpp"
#include "rewrite/driver.hpp"
#include "runtime/dataflow_executor.hpp"
#include "targets/common/respelling.hpp"

namespace edgewise {
namespace {

/// Whether anyone chose sizes for the input. Until then an image keeps its own.
bool is_constrained(const Shape& shape, const ShapeRange& range) {
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (!shape[axis].is_static() && is_chosen(range, axis)) return true;
  }
  return false;
}

/// Makes images come in the smallest batch that the range allows, as a larger one would only hold copies.
void fit_to_range(Port& port, const ShapeRange& range, DatasetOptions& options) {
  if (!port.type.shape || port.type.shape->empty()) return;
  const int64_t least_batch = std::max<int64_t>(range.min.at(0), 1);
  if (options.split_batch && least_batch > 1) port.type.shape->front() = least_batch;
  if (least_batch == 1 && !is_constrained(*port.type.shape, range)) return;
  Extents preferred = range.opt;
  if (preferred.size() == 4) preferred.front() = least_batch;
  options.preferred_shapes[port.name] = std::move(preferred);
}

}  // namespace

Runner::Runner(std::string path, const RunnerOptions& options, Listener& listener)
    : path_(std::move(path)), listener_(listener), images_(options.images) {
  ModelOrEngine file = load_model_or_engine(path_);
  if (Engine* engine = std::get_if<Engine>(&file.content)) {
    RunnerOptions own = options;
    if (options.reference) own.device.dataflow_interpreter = dataflow::interpret;
    use_engine(std::move(*engine), options.shapes, own);
    if (options.reference && executable_->dataflow().regions().empty()) {
      fail_usage(
          "'{}' is an engine, but --reference interprets a model, or layers for a fabric; give the ONNX file, or use "
          "--isa portable",
          path_);
    }
    return;
  }
  Model& model = std::get<Model>(file.content);
  if (options.reference) {
    stored_preprocessing_.is_baked = is_baked(model.info);
    use_interpreter(std::move(model.graph), options.shapes);
    return;
  }
  const CompileOptions as_written{.shapes = options.shapes, .threads = options.threads, .as_written = true};
  use_engine(compile(std::move(model), as_written, listener).engine, {}, options);
}

Runner::Runner(std::string path, Engine engine, const RunnerOptions& options, Listener& listener)
    : path_(std::move(path)), listener_(listener), images_(options.images) {
  use_engine(std::move(engine), options.shapes, options);
}

void Runner::use_interpreter(Graph graph, const ShapeOptions& shapes) {
  // Rounding to 16 bits after every node would make the reference less exact than the engines that it judges.
  rewrite(graph, {widening_rule()});
  inputs_.ranges = apply_shapes(graph, shapes);
  inputs_.ports = graph.input_ports();
  outputs_ = graph.output_ports();
  graph_ = std::move(graph);
}

void Runner::use_engine(Engine engine, const ShapeOptions& shapes, const RunnerOptions& options) {
  inputs_ = choose_engine_inputs(engine, shapes);
  outputs_ = engine.program.output_ports();
  stored_preprocessing_ = engine.preprocessing.value_or(Preprocessing());
  executable_ = std::make_shared<const Executable>(std::move(engine), options.instruction_set, options.device);
  simulates_ = options.device.vta_driver.empty();
  context_.emplace(executable_, options.threads);
}

std::unique_ptr<Dataset> Runner::open_data(const std::string& source, Batches batches) const {
  if (source.empty() && !inputs().empty()) {
    fail_usage("--input is missing; give a .npz, a .npy, an image, a folder of those, or 'random'");
  }
  const bool is_random = source == "random";
  DatasetOptions options;
  options.preprocessing = images_.over(stored_preprocessing_);
  options.split_batch = batches == Batches::kSplit;
  options.notice = [&](std::string_view message) { listener_.notice(message); };
  std::vector<Port> ports = inputs();
  for (Port& port : ports) {
    const auto range = inputs_.ranges.find(port.name);
    if (range == inputs_.ranges.end()) continue;
    fit_to_range(port, range->second, options);
    if (is_random) options.preferred_shapes[port.name] = range->second.opt;
  }
  std::unique_ptr<Dataset> data = open_dataset(source, ports, options);
  if (!images_.empty() && !is_random && !data->holds_images()) {
    listener_.notice(fmt::format("The image flags have no effect: the arrays of '{}' are used as they are.", source));
  }
  return data;
}

std::vector<Tensor> Runner::run(const Dataset& data, int64_t index) {
  std::vector<Tensor> tensors;
  for (const Datum& result : run_data(data, index)) {
    tensors.push_back(result.tensor());
  }
  return tensors;
}

std::vector<Datum> Runner::run_data(std::span<const Datum> inputs) {
  if (graph_) return interpret(*graph_, inputs);
  context_->execute(inputs);
  return copy_outputs(*context_, outputs_.size());
}

std::vector<Datum> Runner::run_data(const Dataset& data, int64_t index) {
  const std::vector<Datum> sample = data.data(index);
  try {
    return run_data(sample);
  } catch (const Error& error) {
    throw error.within(fmt::format("running on '{}'", data.name(index)));
  }
}

void Runner::expect_engine() const {
  if (graph_) fail_usage("the reference interpreter has no kernels to report on; leave out --reference");
}

Context& Runner::context() {
  expect_engine();
  return *context_;
}

const std::shared_ptr<const Executable>& Runner::executable() const {
  expect_engine();
  return executable_;
}

}  // namespace edgewise
