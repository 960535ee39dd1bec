#pragma once

#include <string>

#include "driver/bench.hpp"
#include "driver/compare.hpp"
#include "driver/convert.hpp"
#include "driver/cut.hpp"
#include "driver/eval.hpp"
#include "driver/inspect.hpp"
#include "driver/operators.hpp"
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

std::string as_json(const InspectReport& report);
std::string as_json(const BenchReport& report);
std::string as_json(const CompareReport& report);
std::string as_json(const EvalReport& report);
std::string as_json(const CutReport& report);
std::string as_json(const OperatorsReport& report);

}  // namespace edgewise::cli
