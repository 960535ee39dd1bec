#include "driver/own_quantization.hpp"

#include "base/error.hpp"
#include "driver/judge.hpp"

namespace edgewise {

void check_options_for_own_quantizer(const Target& target, const CompileOptions& options) {
  const CalibrationOptions usual;
  const std::vector<std::pair<std::string_view, bool>> flags = {
      {"--plan", options.plan.has_value()},
      {"--scheme", options.scheme.has_value()},
      {"--keep-float", !options.keep_float.empty()},
      {"--min-sqnr", options.goal.min_sqnr_db.has_value()},
      {"--max-drop", options.goal.max_drop.has_value()},
      {"a metric", options.goal.metric.has_value()},
      {"--ranges", options.methods.ranges.method != usual.ranges.method},
      {"--no-equalize", !options.methods.equalizes_channels}};
  for (const auto& [flag, is_given] : flags) {
    if (is_given) {
      fail_usage("{} is quantized as its vendor's tool does it, which has nothing like {}; leave that out",
                 target.name(), flag);
    }
  }
}

MeasuredAccuracy apply_own_quantizer(Graph& graph, const Target& target, const CompileOptions& options, Engine& engine,
                                     Listener& listener) {
  constexpr int64_t kJudgedSamples = 16;
  ForeignCalibrationData data(options, graph.input_ports(), {}, listener);
  if (data.dataset().holds_images() && !engine.preprocessing) engine.preprocessing.emplace();
  Judge judge(legalized_for_cpu(graph.clone()), data, options.goal, options.threads);
  if (!find_quantized_nodes(graph).empty()) restore_floats(graph, options.clipping);
  target.own_quantizer()(graph, data);
  return judge.measure(legalized_for_cpu(graph.clone()), kJudgedSamples).accuracy();
}

}  // namespace edgewise
