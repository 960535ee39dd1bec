#pragma once

#include "driver/bench.hpp"
#include "driver/convert.hpp"

namespace edgewise {

/// What trtexec's flags ask for, with its defaults.
struct TrtexecOptions {
  std::optional<std::string> model;
  std::optional<std::string> saved_engine;
  std::optional<std::string> loaded_engine;
  bool is_int8 = false;
  std::optional<std::string> calibration;  // TensorRT's cache, or a source for open_dataset

  ShapeOptions shapes;                             // the fixed ones are those to run at
  std::map<std::string, std::string> input_files;  // of bare elements, by input name
  bool skips_inference = false;
  double warm_up_ms = 200;
  double seconds = 3;
  int64_t iterations = 10;
  bool profiles = false;
  bool lists_layers = false;
};

struct TrtexecReport {
  std::optional<ConversionReport> build;
  std::vector<LayerReport> layers;  // where the options ask for them
  std::optional<BenchReport> timing;
  std::vector<NamedTensor> outputs;  // of the timed inputs; an item of a sequence has its index after the name
};

/// Builds or loads an engine for this processor, and times it.
TrtexecReport run_trtexec(const TrtexecOptions& options, Listener& listener);

}  // namespace edgewise
