#pragma once

#include <string>

#include "cli/json_parts.hpp"
#include "driver/bench.hpp"
#include "driver/compare.hpp"
#include "driver/convert.hpp"
#include "driver/cut.hpp"
#include "driver/eval.hpp"
#include "driver/inspect.hpp"
#include "driver/operators.hpp"
#include "driver/reduce/reduce.hpp"
#include "driver/run.hpp"

// The driver's reports as they are printed: for people in text_reports.cpp, and for programs in json_reports.cpp.

namespace edgewise::cli {

std::string as_text(const InspectReport& report);
std::string as_text(const ConversionReport& report);
std::string as_text(const RunReport& report);
std::string as_text(const BenchReport& report);
std::string as_text(const CompareReport& report);
std::string as_text(const EvalReport& report);
std::string as_text(const CutReport& report);
std::string as_text(const OperatorsReport& report);
std::string as_text(const ReduceReport& report);

std::string format_layers(const std::vector<LayerReport>& layers);
std::string format_profile(const std::vector<LayerReport>& layers);

Json as_json(const InspectReport& report);
Json as_json(const ConversionReport& report);
Json as_json(const BenchReport& report);
Json as_json(const CompareReport& report);
Json as_json(const EvalReport& report);
Json as_json(const CutReport& report);
Json as_json(const OperatorsReport& report);
Json as_json(const ReduceReport& report);

Json layers_json(const std::vector<LayerReport>& layers, bool with_times);

}  // namespace edgewise::cli
