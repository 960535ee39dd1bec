// Compiles a model with one float input to int8, and then serves the one engine from several threads.
//
//     compile_and_serve MODEL CALIBRATION_DATA OUT_ENGINE

#include <future>
#include <iostream>

#include <edgewise/compiler.hpp>

namespace {

std::vector<float> serve(const edgewise::Engine& engine) {
  edgewise::Context context(engine, 1);
  const edgewise::Shape shape = engine.inputs().at(0).opt_shape;
  size_t count = 1;
  for (const int64_t size : shape) {
    count *= static_cast<size_t>(size);
  }
  const std::vector<float> grey(count, 0.5F);
  return context.run({{grey, shape}}).at(0).to_vector<float>();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    std::cerr << "usage: compile_and_serve MODEL CALIBRATION_DATA OUT_ENGINE\n";
    return EDGEWISE_WRONG_USAGE;
  }
  try {
    edgewise::CompileOptions options;
    options.calibration = arguments[2];
    options.on_notice = [](const std::string& message) { std::cerr << message << "\n"; };
    std::cout << edgewise::compile(arguments[1], arguments[3], options).text;

    const edgewise::Engine engine(arguments[3]);
    std::future<std::vector<float>> first = std::async(std::launch::async, serve, engine);
    std::future<std::vector<float>> second = std::async(std::launch::async, serve, engine);
    const bool agree = first.get() == second.get();
    std::cout << (agree ? "Both threads got the same scores\n" : "The threads disagree\n");
    return agree ? 0 : 1;
  } catch (const edgewise::Error& error) {
    std::cerr << error.what() << "\n";
    return error.status();
  }
}
