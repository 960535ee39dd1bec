#pragma once

#include "driver/compare.hpp"
#include "driver/compile.hpp"

// What the terminal and the page both say.

namespace edgewise::cli {

std::string format_share(int64_t part, int64_t whole);
std::string format_macs(const MacCounts& macs);
std::string format_milliseconds(double milliseconds);
std::string format_db(double sqnr_db);
std::string format_accuracy(const MeasuredAccuracy& accuracy);
std::string format_verdict(const CompareReport& report);

}  // namespace edgewise::cli
