// edgewise._core, which python/edgewise/_core.pyi describes. Paths and words come as bytes, as they may be no UTF-8.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "base/file.hpp"
#include "cli/execute.hpp"
#include "cli/program.hpp"
#include "cli/shared_flags.hpp"
#include "driver/files.hpp"
#include "engine/file.hpp"
#include "loaded_engine.hpp"

namespace edgewise::python {
namespace {

std::vector<std::string> words_of(const nb::list& list) {
  std::vector<std::string> words;
  for (const nb::handle word : list) {
    words.emplace_back(view_of(nb::cast<nb::bytes>(word)));
  }
  return words;
}

int run_program(const nb::list& list) {
  const std::vector<std::string> words = words_of(list);
  const nb::gil_scoped_release release;
  return cli::run_program(words);
}

nb::tuple execute(const nb::list& words, nb::handle notice, nb::handle metric, double max_drop) {
  cli::Arguments arguments = cli::parse_arguments(words_of(words));
  const auto score = [&](const Engine& engine) {
    const std::string bytes = serialize_engine(engine);
    const nb::gil_scoped_acquire acquire;
    return nb::cast<double>(metric(nb::bytes(bytes.data(), bytes.size())));
  };
  if (!metric.is_none()) arguments.metric = {score, max_drop};
  cli::Result result;
  {
    PythonListener listener(notice);
    const Working working;
    result = cli::execute(arguments, listener);
  }
  return nb::make_tuple(result.status, to_text(result.text), to_text(result.json));
}

/// A model is compiled as it is written, as `edgewise run` does it.
Engine engine_of(const SharedBytes& file, const std::string& path, Listener& listener) {
  ModelOrEngine loaded = parse_model_or_engine(file, path);
  Model* model = std::get_if<Model>(&loaded.content);
  if (model == nullptr) return std::get<Engine>(std::move(loaded.content));
  const bool maps_other_files = !model->info.data_files.empty();
  Engine engine = compile(std::move(*model), {.as_written = true}, listener).engine;
  if (maps_other_files) return parse_engine(SharedBytes::copy_of(serialize_engine(engine)), path);
  return engine;
}

std::unique_ptr<LoadedEngine> load(const nb::bytes& name, nb::handle content, nb::handle notice, int threads,
                                   const std::string& instruction_set, const nb::bytes& vta_driver,
                                   std::optional<double> vta_timeout) {
  const std::string path(view_of(name));
  // Copied, as people export to the same path again while an engine is alive, and a mapped file would change under it.
  const SharedBytes file =
      SharedBytes::copy_of(content.is_none() ? map_file(path).text() : view_of(nb::cast<nb::bytes>(content)));
  const DeviceOptions device{std::string(view_of(vta_driver)),
                             vta_timeout.value_or(DeviceOptions().vta_timeout_seconds)};
  std::shared_ptr<const Executable> executable;
  {
    PythonListener listener(notice);
    const Working working;
    executable = std::make_shared<const Executable>(engine_of(file, path, listener), instruction_set, device);
  }
  return std::make_unique<LoadedEngine>(std::move(executable), threads);
}

}  // namespace
}  // namespace edgewise::python

NB_MODULE(_core, module) {
  using namespace edgewise::python;
  start_bridge();
  // An engine that a traceback or a daemon thread still holds at exit is no leak worth a warning.
  nb::set_leak_warnings(false);
  module.attr("version") = EDGEWISE_VERSION;
  module.attr("most_threads") = edgewise::kMostThreads;
  module.attr("most_seconds") = edgewise::cli::kMostSeconds;
  nb::class_<LoadedEngine>(module, "LoadedEngine")
      .def("run", &LoadedEngine::run)
      .def("describe", &LoadedEngine::describe)
      .def("serialize", &LoadedEngine::serialize)
      .def("save", &LoadedEngine::save);
  module.def("run_program", run_program);
  module.def("execute", execute, nb::arg("words"), nb::arg("notice"), nb::arg("metric").none(), nb::arg("max_drop"));
  module.def("load", load, nb::arg("name"), nb::arg("content").none(), nb::arg("notice"), nb::arg("threads"),
             nb::arg("isa"), nb::arg("vta_driver"), nb::arg("vta_timeout").none());
}
