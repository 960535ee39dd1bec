// Runs an engine once, with nothing but the runtime: the least that a program on a board does.
//
//     run_engine ENGINE ISA THREADS INPUT_FILE... OUTPUT_FILE...
//
// The files hold the bare elements of the engine's inputs and outputs, in its order and at its `opt` shapes. An empty
// ISA picks the fastest, and 0 threads means all. On a board with VTA, EDGEWISE_VTA_DRIVER names its driver library,
// and EDGEWISE_VTA_TIMEOUT may give the seconds to wait for it.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include <edgewise/edgewise.hpp>

namespace {

std::vector<char> read_input(const edgewise::Port& port, const std::string& path) {
  if (!port.has_rank) throw std::runtime_error("the input '" + port.name + "' has no known shape");
  size_t needed = edgewise_dtype_size(port.dtype);
  for (const int64_t size : port.opt_shape) {
    needed *= static_cast<size_t>(size);
  }
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) throw std::runtime_error("cannot read '" + path + "'");
  if (const auto size = static_cast<size_t>(file.tellg()); size != needed) {
    throw std::runtime_error("'" + path + "' has " + std::to_string(size) + " bytes, but the input '" + port.name +
                             "' takes " + std::to_string(needed));
  }
  std::vector<char> bytes(needed);
  if (!file.seekg(0).read(bytes.data(), static_cast<std::streamsize>(needed))) {
    throw std::runtime_error("cannot read '" + path + "'");
  }
  return bytes;
}

void write_output(const edgewise::TensorView& output, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file.write(static_cast<const char*>(output.raw_data()), static_cast<std::streamsize>(output.bytes()));
  if (!file.flush()) throw std::runtime_error("cannot write '" + path + "'");
}

edgewise::EngineOptions engine_options(const std::string& instruction_set) {
  edgewise::EngineOptions options;
  options.instruction_set = instruction_set;
  if (const char* driver = std::getenv("EDGEWISE_VTA_DRIVER")) {
    options.vta_driver = driver;
    if (*driver == '\0') {
      throw std::runtime_error("EDGEWISE_VTA_DRIVER is empty; name a library, or unset it to simulate");
    }
  }
  if (const char* seconds = std::getenv("EDGEWISE_VTA_TIMEOUT")) {
    options.vta_timeout_seconds = std::atof(seconds);
    if (!(options.vta_timeout_seconds > 0)) {
      throw std::runtime_error("EDGEWISE_VTA_TIMEOUT must be a positive number of seconds");
    }
  }
  return options;
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) {
    throw std::runtime_error("usage: run_engine ENGINE ISA THREADS INPUT_FILE... OUTPUT_FILE...");
  }
  const auto start = std::chrono::steady_clock::now();
  const edgewise::Engine engine(arguments[0], engine_options(arguments[1]));
  edgewise::Context context(engine, std::atoi(arguments[2].c_str()));

  const std::vector<edgewise::Port> ports = engine.inputs();
  const std::vector<std::string> files(arguments.begin() + 3, arguments.end());
  if (files.size() != ports.size() + engine.outputs().size()) {
    throw std::runtime_error("give a file for each of " + std::to_string(ports.size()) + " inputs and " +
                             std::to_string(engine.outputs().size()) + " outputs");
  }
  std::vector<std::vector<char>> contents(ports.size());
  std::vector<edgewise::TensorView> inputs;
  for (size_t i = 0; i < ports.size(); ++i) {
    contents[i] = read_input(ports[i], files[i]);
    inputs.emplace_back(ports[i].dtype, ports[i].opt_shape, contents[i].data(), contents[i].size());
  }

  const std::vector<edgewise::TensorView> outputs = context.run(inputs);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  for (size_t i = 0; i < outputs.size(); ++i) {
    write_output(outputs[i], files[ports.size() + i]);
  }
  std::printf("%.3f ms from load to result, on %s\n", taken.count(), engine.instruction_set().c_str());
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run({arguments + 1, arguments + count});
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
