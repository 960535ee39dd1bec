// Files that go through the compiler.

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/file.hpp"
#include "driver/compile.hpp"
#include "driver/targets.hpp"
#include "ir/text.hpp"
#include "rewrite/simplify.hpp"
#include "targets.hpp"

namespace edgewise::fuzz {
namespace {

/// Calibration runs the model, which takes as long as its sizes and its loops say.
bool is_light(const Graph& graph, int64_t most_elements) {
  const auto is_small = [&](const Value* value) {
    return value->type().is_static() && count_elements(extents_of(*value->shape())) <= most_elements;
  };
  return std::ranges::all_of(graph.inputs(), is_small) &&
         std::ranges::all_of(graph.sorted_nodes(), [&](const Node* node) {
           return node->bodies().empty() && std::ranges::all_of(node->outputs(), is_small);
         });
}

void compile_and_run(Model model, CompileOptions options) {
  Listener listener;
  options.threads = 1;
  options.calibration_count = options.calibration ? std::optional<int64_t>(1) : std::nullopt;
  reload_and_run(compile(std::move(model), options, listener).engine);
}

void simplify_and_reload(Model model) {
  simplify(model.graph);
  verify(model.graph);
  const ExportedModel exported = export_onnx(model);
  forbid_refusal([&] { parse_onnx(SharedBytes::copy_of(exported.bytes), "simplified.onnx", UnknownOperators::kKeep); });
}

/// The slow ways through the compiler take turns, by the input's length.
CompileOptions options_for(const Graph& graph, size_t length) {
  constexpr std::array kInt8Targets = {"cpu", "cpu", "vta-pynq", "dataflow-4"};
  const size_t turn = length % (2 * kInt8Targets.size());
  if (turn >= kInt8Targets.size()) return {};
  const std::string target = kInt8Targets.at(turn);
  // The search for VTA's tiles is the slowest by far.
  if (!is_light(graph, target == "vta-pynq" ? 1'000 : 10'000)) return {};
  return {.target = target, .calibration = "random"};
}

/// A few layers in Q/DQ form. Any more, or calibrating each time, would leave the fuzzer one input a second.
SharedBytes tiny_int8_model() {
  Graph graph = parse_graph(R"(graph(x: float32[1, 3, 3, 3]) {
    a = Conv(x, float32[3, 3, 2, 2] random(-1, 1), float32[3] random(-1, 1))
    b = Relu(a)
    y = Add(a, b)
    return y
  })");
  Listener listener;
  const QuantizeResult result = quantize({std::move(graph)}, {.calibration = "random", .threads = 1}, listener);
  return SharedBytes::copy_of(export_onnx(result.model).bytes);
}

}  // namespace

void take_onnx(std::string_view bytes) {
  // A model's folder is where it may find external data.
  static const std::string path = scratch_file("model.onnx", "");
  const SharedBytes file = SharedBytes::copy_of(bytes);
  Model model = parse_onnx(file, path, UnknownOperators::kKeep);
  verify(model.graph);
  allow_refusal([&] { simplify_and_reload(std::move(model)); });

  Model runnable = parse_onnx(file, path);
  const CompileOptions options = options_for(runnable.graph, bytes.size());
  compile_and_run(std::move(runnable), options);
}

void take_text(std::string_view bytes) {
  Graph graph = parse_graph(bytes);
  verify(graph);
  to_text(graph);
  simplify(graph);
  verify(graph);
}

/// The plan's JSON, a zero byte, and its file of moments.
void take_plan(std::string_view bytes) {
  const size_t end = std::min(bytes.find('\0'), bytes.size());
  scratch_file("plan.json.moments", bytes.substr(std::min(end + 1, bytes.size())));
  const Plan plan = load_plan(scratch_file("plan.json", bytes.substr(0, end)));
  forbid_refusal([&] { parse_plan(to_json(plan), "written.json"); });
  static const SharedBytes model = map_file(EDGEWISE_STORED "/model.onnx");
  compile_and_run(parse_onnx(model, "model.onnx"), {.plan = plan});
}

void take_description(std::string_view bytes) {
  const std::string path = scratch_file("device.json", bytes);
  find_target(path);
  static const SharedBytes model = tiny_int8_model();
  compile_and_run(parse_onnx(model, "tiny.onnx"), {.target = path});
}

}  // namespace edgewise::fuzz
