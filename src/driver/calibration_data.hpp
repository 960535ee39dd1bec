#pragma once

#include "driver/compile.hpp"
#include "runtime/context.hpp"

namespace edgewise {

/// Compiles a graph for this processor, whatever the target is.
Context start_on_cpu(Graph graph, int threads);

/// What `start_on_cpu` needs of a graph that is meant for another device.
Graph legalized_for_cpu(Graph graph);

/// The samples that `--calib` names, streamed through engines for this processor.
class CalibrationData : public TappedRunner {
 public:
  /// Goes through the samples once, and tells the listener what looks wrong with them.
  CalibrationData(const CompileOptions& options, std::span<const Port> inputs,
                  const std::map<std::string, ShapeRange>& ranges, Listener& listener);

  const Dataset& dataset() const { return *data_; }
  Listener& listener() const { return listener_; }
  bool is_random() const { return is_random_; }

  /// The indices of those that are used.
  const std::vector<int64_t>& samples() const { return samples_; }

  /// Errors name the sample. It returns the inputs, which the context's outputs may share memory with.
  std::vector<Datum> execute(Context& context, int64_t index) const;

  void run(Graph graph, Observer observer) override;

 private:
  int threads_;
  Listener& listener_;
  std::unique_ptr<Dataset> data_;
  std::vector<int64_t> samples_;
  bool is_random_;
  bool splits_axis_ = false;
};

/// The same samples, for graphs that are meant for another device.
class ForeignCalibrationData : public CalibrationData {
 public:
  using CalibrationData::CalibrationData;

  void run(Graph graph, Observer observer) override {
    CalibrationData::run(legalized_for_cpu(std::move(graph)), observer);
  }
};

}  // namespace edgewise
