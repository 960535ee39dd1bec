#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "driver/engine_inputs.hpp"
#include "driver/image_options.hpp"
#include "driver/listener.hpp"
#include "runtime/context.hpp"

namespace edgewise {

struct RunnerOptions {
  ShapeOptions shapes = {};
  ImageOptions images = {};
  int threads = 0;                   // zero means all
  std::string instruction_set = {};  // empty picks the fastest

  /// Run a model on the reference interpreter: slow, and independent of the compiler and the kernels.
  bool reference = false;

  DeviceOptions device = {};
};

/// A model or an engine, ready to run. A model is compiled in memory as it is written: nothing more is quantized, and
/// its open sizes stay open.
///
///     Runner runner("resnet18.engine", {}, listener);
///     const std::vector<Tensor> outputs = runner.run(*runner.open_data("cat.jpg"), 0);
class Runner {
 public:
  enum class Batches { kWhole, kSplit };

  /// The listener must outlive it.
  Runner(std::string path, const RunnerOptions& options, Listener& listener);

  /// For an engine that is in memory already. `path` is for messages.
  Runner(std::string path, Engine engine, const RunnerOptions& options, Listener& listener);

  const std::string& path() const { return path_; }
  const std::vector<Port>& inputs() const { return inputs_.ports; }
  const std::vector<Port>& outputs() const { return outputs_; }
  Listener& listener() const { return listener_; }

  /// Of the inputs, with their open sizes at `opt`.
  std::vector<Type> usual_types() const { return types_at_opt(inputs_.ports, inputs_.ranges); }

  /// Opens any source that open_dataset takes, with this runner's shapes and preprocessing.
  std::unique_ptr<Dataset> open_data(const std::string& source, Batches batches = Batches::kWhole) const;

  /// Any error names the sample.
  std::vector<Tensor> run(const Dataset& data, int64_t index);

  /// These serve every model, including one that takes or gives sequences or optionals.
  std::vector<Datum> run_data(std::span<const Datum> inputs);
  std::vector<Datum> run_data(const Dataset& data, int64_t index);

  /// These fail on the reference interpreter, which has none of them.
  Context& context();
  const std::shared_ptr<const Executable>& executable() const;
  std::string_view instruction_set() const { return executable()->instruction_set(); }
  const Engine& engine() const { return executable()->engine(); }

  /// Whether steps for an accelerator run on its simulator.
  bool simulates() const { return simulates_; }

 private:
  void use_interpreter(Graph graph, const ShapeOptions& shapes);
  void use_engine(Engine engine, const ShapeOptions& shapes, const RunnerOptions& options);
  void expect_engine() const;

  std::string path_;
  Listener& listener_;
  InputShapes inputs_;
  std::vector<Port> outputs_;
  ImageOptions images_;
  Preprocessing stored_preprocessing_;
  std::optional<Graph> graph_;
  std::shared_ptr<const Executable> executable_;
  std::optional<Context> context_;
  bool simulates_ = true;
};

}  // namespace edgewise
