#include "driver/layer_report.hpp"

#include <cmath>

#include "ops/layers/layer.hpp"

namespace edgewise {
namespace {

std::string_view activation_name(const Activation& activation) {
  const bool is_relu = activation.kind == Activation::Kind::kClamp && activation.alpha == 0;
  if (is_relu && std::isinf(activation.beta)) return "relu";
  if (is_relu && activation.beta == 6) return "relu6";
  return Activation::kNames.at(static_cast<size_t>(activation.kind));
}

std::string kernel_name(const StepReport& step) {
  switch (step.method) {
    case StepReport::Method::kKernel:
      return step.kernel;
    case StepReport::Method::kView:
      return "view";
    case StepReport::Method::kOncePerShape:
      return "per-shape";
    case StepReport::Method::kReference:
      return "reference";
    case StepReport::Method::kControl:
      return "control";
    case StepReport::Method::kUndecided:
      break;
  }
  return "undecided";
}

std::string_view precision_of(const StepReport& step) {
  if (step.is_integer) return "int8";
  const bool quantizes_floats = step.method == StepReport::Method::kKernel && ops::is_8_bit(step.output.dtype);
  return name_of(quantizes_floats ? DType::kFloat32 : step.output.dtype);
}

std::string_view conversion_of(const StepReport& step) {
  if (step.is_integer) return is_float(step.output.dtype) ? "int8 to float" : "";
  return step.reads_floats && ops::is_8_bit(step.output.dtype) ? "float to int8" : "";
}

}  // namespace

std::string describe_operator(const Step& step) {
  std::string text(step.op.name());
  const ops::Fused* fused = ops::fused_part(step.op);
  constexpr std::string_view kSuffix = "Layer";
  if (text.ends_with(kSuffix)) text.resize(text.size() - kSuffix.size());
  if (fused == nullptr) return text;
  if (step.inputs.size() > ops::kResidual && step.inputs[ops::kResidual] != kNoBuffer) text += "+add";
  if (fused->activation.kind != Activation::Kind::kNone) text.append("+").append(activation_name(fused->activation));
  return text;
}

std::vector<LayerReport> describe_layers(std::span<const StepReport> steps, int64_t profiled_runs) {
  // The time of a step with bodies includes theirs.
  double total_seconds = 0;
  for (const StepReport& step : steps) {
    if (step.depth == 0) total_seconds += step.seconds;
  }
  std::vector<LayerReport> layers;
  for (const StepReport& step : steps) {
    LayerReport& layer = layers.emplace_back();
    layer.name = step.step->sources.name_or("(unnamed)");
    layer.sources = step.step->sources.names();
    layer.op = describe_operator(*step.step);
    layer.kernel = kernel_name(step);
    layer.products = step.products;
    layer.precision = precision_of(step);
    layer.conversion = conversion_of(step);
    layer.output = step.output;
    layer.macs = step.macs;
    layer.depth = step.depth;
    if (profiled_runs == 0 || total_seconds == 0) continue;
    layer.milliseconds = 1000 * step.seconds / static_cast<double>(profiled_runs);
    layer.least_milliseconds = 1000 * step.least_seconds;
    layer.share = step.seconds / total_seconds;
  }
  return layers;
}

}  // namespace edgewise
