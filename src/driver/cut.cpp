#include "driver/cut.hpp"

#include <algorithm>
#include <filesystem>
#include <list>

#include "base/error.hpp"
#include "driver/files.hpp"
#include "driver/partition.hpp"
#include "driver/staged_model.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

std::string path_of(const std::string& folder, std::string_view part) {
  return (fs::path(folder) / fmt::format("{}.onnx", part)).string();
}

Model model_of(GraphPart part, const ModelInfo& whole) {
  Model model{std::move(part.graph), whole};
  std::vector<Port>& declared = model.info.declared_outputs;
  for (Port& output : part.outputs) {
    const auto is_same = [&](const Port& port) { return port.name == output.name; };
    if (std::none_of(declared.begin(), declared.end(), is_same)) declared.push_back(std::move(output));
  }
  return model;
}

void report_unknown_ranks(const PartReport& part, Listener& listener) {
  for (const Port& input : part.inputs) {
    if (input.type.shape || !input.type.is_tensor()) continue;
    listener.notice(fmt::format("The {} takes '{}', whose rank is unknown. It runs, but ONNX's checker wants a rank.",
                                part.name, input.name));
  }
}

/// A part from an earlier cut would pass for one of this.
void remove_stale_parts(const std::string& folder, const CutReport& report, Listener& listener) {
  for (const std::string_view name : kPartNames) {
    const auto is_written = [&](const PartReport& part) { return part.name == name; };
    if (std::any_of(report.parts.begin(), report.parts.end(), is_written)) continue;
    std::error_code error;
    if (!fs::remove(path_of(folder, name), error)) continue;
    listener.notice(fmt::format("This cut has no {}, so the earlier '{}' is removed.", name, path_of(folder, name)));
  }
}

}  // namespace

CutReport cut_file(const std::string& model, const std::string& folder, const CutOptions& options, Listener& listener) {
  if (options.from.empty() && options.to.empty()) fail_usage("cut needs --from NAME, --to NAME or both");
  check_output_folder("-o", folder, {});
  listener.progress("Reading", 0, 0);
  Model whole = load_onnx(model, UnknownOperators::kKeep);
  apply_shapes(whole.graph, options.shapes);
  std::vector<GraphPart> parts = partition(whole.graph, options.from, options.to);

  listener.progress("Writing", 0, 0);
  make_folder(folder);
  for (const std::string_view name : kPartNames) {
    check_output("-o", path_of(folder, name), {model});
  }
  CutReport report;
  std::list<StagedModel> files;
  for (GraphPart& part : parts) {
    const std::string path = path_of(folder, part.name);
    PartReport summary{std::string(part.name), {}, part.graph.input_ports(), part.outputs};
    summary.file = summarize_model(path, files.emplace_back(path).save(model_of(std::move(part), whole.info)));
    report_unknown_ranks(summary, listener);
    report.parts.push_back(std::move(summary));
  }
  for (StagedModel& file : files) {
    file.publish();
  }
  remove_stale_parts(folder, report, listener);
  return report;
}

}  // namespace edgewise
