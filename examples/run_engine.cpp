// Runs an engine once, with nothing but the runtime: the least that a program on a board does.
//
//     run_engine ENGINE ISA THREADS INPUT_FILE... OUTPUT_FILE...
//
// The files hold the bare elements of the engine's inputs and outputs, in its order and at its `opt` shapes. An empty
// ISA picks the fastest, and 0 threads means all. On a board with VTA, EDGEWISE_VTA_DRIVER names its driver library,
// and EDGEWISE_VTA_TIMEOUT may give the seconds to wait for it.

#include <chrono>
#include <cstdlib>
#include <exception>
#include <span>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "engine/file.hpp"
#include "runtime/context.hpp"

namespace edgewise {
namespace {

Tensor read_input(const Engine& engine, const Port& port, const std::string& path) {
  const auto range = engine.shape_ranges.find(port.name);
  if (range == engine.shape_ranges.end() && !port.type.is_static())
    fail("the input '{}' has no known shape", port.name);
  const Extents extents = range != engine.shape_ranges.end() ? range->second.opt : extents_of(*port.type.shape);
  const SharedBytes file = map_file(path);
  if (file.bytes.size() != count_bytes(port.type.dtype, extents)) {
    fail("'{}' has {} bytes, but the input '{}' takes {}", path, file.bytes.size(), port.name,
         count_bytes(port.type.dtype, extents));
  }
  return {port.type.dtype, extents, file};
}

DeviceOptions device_options() {
  DeviceOptions options;
  if (const char* driver = std::getenv("EDGEWISE_VTA_DRIVER")) {
    options.vta_driver = driver;
    if (options.vta_driver.empty()) fail_usage("EDGEWISE_VTA_DRIVER is empty; name a library, or unset it to simulate");
  }
  if (const char* seconds = std::getenv("EDGEWISE_VTA_TIMEOUT")) options.vta_timeout_seconds = std::atof(seconds);
  if (!(options.vta_timeout_seconds > 0)) fail_usage("EDGEWISE_VTA_TIMEOUT must be a positive number of seconds");
  return options;
}

void run(std::span<char*> arguments) {
  if (arguments.size() < 3) fail_usage("usage: run_engine ENGINE ISA THREADS INPUT_FILE... OUTPUT_FILE...");
  const auto start = std::chrono::steady_clock::now();
  const auto executable = std::make_shared<const Executable>(load_engine(arguments[0]), arguments[1], device_options());
  Context context(executable, std::atoi(arguments[2]));

  const Engine& engine = executable->engine();
  const std::vector<Port> ports = engine.program.input_ports();
  const std::span<char*> files = arguments.subspan(3);
  if (files.size() != ports.size() + engine.program.outputs.size()) {
    fail_usage("give a file for each of {} inputs and {} outputs", ports.size(), engine.program.outputs.size());
  }
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < ports.size(); ++i) {
    inputs.push_back(read_input(engine, ports[i], files[i]));
  }

  const std::vector<Tensor> outputs = context.run(inputs);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  for (size_t i = 0; i < outputs.size(); ++i) {
    write_file(files[ports.size() + i], SharedBytes{outputs[i].bytes(), nullptr}.text());
  }
  fmt::print("{:.3f} ms from load to result, on {}\n", taken.count(), executable->instruction_set());
}

}  // namespace
}  // namespace edgewise

int main(int count, char** arguments) {
  try {
    edgewise::run(std::span(arguments, count).subspan(1));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return EXIT_FAILURE;
  }
}
