#include "driver/equivalence.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/random.hpp"
#include "driver/outputs.hpp"
#include "driver/probe_inputs.hpp"
#include "driver/stepwise.hpp"
#include "ops/control/opaque.hpp"

namespace edgewise {
namespace {

using Verdict = Equivalence::Verdict;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// 60 dB.
constexpr double kTolerance = 1e-3;

/// A larger error is no fault while it is within this multiple of what rounding noise does to the original.
constexpr double kSensitivityMargin = 4;
constexpr int kMostNoisyRuns = 8;

/// One output of two runs. Where the original is not finite, the input was outside the model's domain.
struct Deviation {
  double signal = 0;
  double noise = 0;
  int64_t compared = 0;
  bool is_exact = false;  // integers, whose error is the share that differs

  Deviation(const Datum& expected, const Datum& actual) {
    const std::span<const Tensor> wanted = tensors_in(expected);
    const std::span<const Tensor> given = tensors_in(actual);
    const auto is_alike = [](const Tensor& a, const Tensor& b) { return a.type() == b.type(); };
    if (expected.is_tensor() != actual.is_tensor() || expected.is_nothing() != actual.is_nothing() ||
        !std::equal(wanted.begin(), wanted.end(), given.begin(), given.end(), is_alike)) {
      noise = kInfinity;
      return;
    }
    for (size_t i = 0; i < wanted.size(); ++i) {
      is_exact = !is_float(wanted[i].dtype());
      if (is_exact) add_integers(wanted[i].to_integers(), given[i].to_integers());
      if (!is_exact) add_floats(wanted[i].to_doubles(), given[i].to_doubles());
    }
  }

  void add_integers(const std::vector<int64_t>& wanted, const std::vector<int64_t>& given) {
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] != given[i]) ++noise;
      ++signal;
      ++compared;
    }
  }

  void add_floats(const std::vector<double>& wanted, const std::vector<double>& given) {
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (!std::isfinite(wanted[i])) continue;
      const double difference = std::isfinite(given[i]) ? given[i] - wanted[i] : kInfinity;
      noise += difference * difference;
      signal += wanted[i] * wanted[i];
      ++compared;
    }
  }

  double error() const {
    const double ratio = signal > 0 && std::isfinite(noise) ? noise / signal : noise;
    return is_exact ? ratio : std::sqrt(ratio);
  }

  bool is_tolerable() const { return error() <= (is_exact ? 0 : kTolerance); }
};

/// Moves each float by a few roundings. Two with the same seed and opposite signs settle every near tie both ways.
class RoundingNoise {
 public:
  RoundingNoise(uint64_t seed, double sign) : random_(seed), sign_(sign) {}

  Tensor operator()(const Tensor& tensor) {
    if (!is_float(tensor.dtype()) || size_of(tensor.dtype()) == 1) return tensor;
    const double amplitude = sign_ * amplitude_for(tensor.dtype());
    std::vector<double> values = tensor.to_doubles();
    for (double& value : values) {
      const double factor = 1 + amplitude * random_.uniform(-1, 1);
      if (!is_round(value)) value *= factor;
    }
    return Tensor::from_doubles(tensor.dtype(), tensor.extents(), values);
  }

 private:
  static double amplitude_for(DType dtype) {
    if (dtype == DType::kBfloat16) return 0x1p-6;
    return dtype == DType::kFloat16 ? 0x1p-9 : 0x1p-17;
  }

  /// Sizes, scales and masks are round numbers, which no order of operations changes.
  static bool is_round(double value) { return 8 * value == std::floor(8 * value); }

  Random random_;
  double sign_;
};

/// A small file may state tensors that would fill the memory, and nobody asked to run it.
void expect_affordable(const Type& type, std::string_view what) {
  constexpr int64_t kMostCheckedElements = int64_t{1} << 29;
  if (!type.is_static() || count_elements(extents_of(*type.shape)) <= kMostCheckedElements) return;
  fail("{} is {}, which is too large to try", what, type.to_string());
}

void expect_checkable(const Graph& graph) {
  for (const Port& port : graph.input_ports()) {
    expect_affordable(port.type, fmt::format("the input '{}'", port.name));
    if (!port.type.shape) {
      fail("the input '{}' has no declared rank{}", port.name,
           port.type.is_tensor() ? "; give one with --opt-shape" : "");
    }
  }
  for_each_node(graph, [](const Node& node) {
    if (node.op().is<ops::Opaque>()) fail("{} is a custom or unsupported operator", node.describe());
    if (node.op().traits().is_unpredictable) fail("{} gives random results", node.describe());
    for (const Value* output : node.outputs()) {
      expect_affordable(output->type(), "the result of " + node.describe());
    }
  });
}

/// One run of the original.
struct Trial {
  std::vector<Port> ports;
  std::vector<Datum> inputs;
  std::vector<Datum> outputs;
};

Trial run_original(Graph graph, const ShapeOptions& shapes) {
  const std::map<std::string, ShapeRange> ranges = apply_shapes(graph, shapes);
  expect_checkable(graph);
  std::string refusal;
  for (const NamedExtents& choice : probe_shapes(graph, ranges)) {
    try {
      const std::vector<Datum> inputs = probe_inputs(graph, choice);
      return {graph.output_ports(), inputs, run_stepwise(graph, inputs)};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) throw;
      refusal = error.what();
    }
  }
  fail("the original does not run on random input ({}){}", refusal,
       ranges.empty() ? "" : "; --opt-shape chooses other sizes");
}

std::vector<Datum> run_changed(const Graph& graph, const Trial& trial) {
  const std::vector<Port> ports = graph.output_ports();
  const auto is_alike = [](const Port& a, const Port& b) {
    return a.name == b.name && Type{a.type.dtype}.is_compatible_with({b.type.dtype});
  };
  if (!std::equal(ports.begin(), ports.end(), trial.ports.begin(), trial.ports.end(), is_alike)) {
    fail("its outputs have other names or types");
  }
  return run_stepwise(graph, trial.inputs);
}

/// Raises each output's sensitivity to what one noisy run shows.
void add_noisy_run(const Graph& original, const Trial& trial, int run, std::vector<double>& sensitivities) {
  const ResultFilter noise = RoundingNoise(run / 2, run % 2 == 0 ? 1 : -1);
  std::vector<Datum> inputs = trial.inputs;
  for (Datum& input : inputs) {
    if (input.is_tensor()) input = noise(input.tensor());
  }
  try {
    const std::vector<Datum> outputs = run_stepwise(original, inputs, noise);
    for (size_t i = 0; i < outputs.size(); ++i) {
      sensitivities[i] = std::max(sensitivities[i], Deviation(trial.outputs[i], outputs[i]).error());
    }
  } catch (const Error& error) {
    // The noise has changed a size, which explains nothing.
    if (error.kind() != ErrorKind::kBadInput) throw;
  }
}

/// Rewrites may round differently, and a quantizer, a TopK or a long chain of layers can blow that up. Rather than know
/// which operators do so, this measures it.
void judge_by_sensitivity(const Graph& original, const Trial& trial, std::span<const Deviation> deviations,
                          size_t worst, Equivalence& result) {
  std::vector<double> sensitivities(deviations.size(), 0);
  const auto is_explained = [&](size_t i) {
    return deviations[i].is_tolerable() || deviations[i].error() <= kSensitivityMargin * sensitivities[i];
  };
  size_t explained = 0;
  for (int run = 0; run < kMostNoisyRuns && explained < deviations.size(); ++run) {
    add_noisy_run(original, trial, run, sensitivities);
    while (explained < deviations.size() && is_explained(explained)) {
      ++explained;
    }
  }
  const size_t shown = explained < deviations.size() ? explained : worst;
  result.output = trial.ports[shown].name;
  result.error = deviations[shown].error();
  result.sensitivity = sensitivities[shown];
  if (explained < deviations.size()) {
    result.verdict = Verdict::kDifferent;
    result.reason = std::isinf(result.error)
                        ? fmt::format("the output '{}' has another shape, or is no longer finite", result.output)
                        : fmt::format("the output '{}' has a relative error of {:.2g}", result.output, result.error);
  } else if (kSensitivityMargin * sensitivities[shown] >= 1) {
    result.verdict = Verdict::kUnchecked;
    result.reason =
        fmt::format("on random input, rounding alone changes the output '{}' too much to tell", result.output);
  }
}

}  // namespace

Equivalence check_equivalence(FunctionRef<Graph()> load_original, FunctionRef<Graph()> load_changed,
                              const ShapeOptions& shapes) {
  Trial trial;
  std::vector<Datum> outputs;
  Verdict if_refused = Verdict::kUnchecked;
  try {
    trial = run_original(load_original(), shapes);
    if_refused = Verdict::kDifferent;
    outputs = run_changed(load_changed(), trial);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    return {if_refused, error.what()};
  }

  std::vector<Deviation> deviations;
  size_t worst = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    deviations.emplace_back(trial.outputs[i], outputs[i]);
    if (deviations[i].error() > deviations[worst].error()) worst = i;
  }
  Equivalence result{Verdict::kSame, "", deviations.at(worst).error(), trial.ports[worst].name};
  if (!std::all_of(deviations.begin(), deviations.end(), std::mem_fn(&Deviation::is_tolerable))) {
    judge_by_sensitivity(load_original(), trial, deviations, worst, result);
  } else if (std::all_of(deviations.begin(), deviations.end(), [](const Deviation& d) { return d.compared == 0; })) {
    return {Verdict::kUnchecked, "on random input, the original gives no finite number to compare"};
  }
  return result;
}

}  // namespace edgewise
