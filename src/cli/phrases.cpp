#include "cli/phrases.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"

namespace edgewise::cli {

std::string format_milliseconds(double milliseconds) {
  const int decimals = milliseconds < 0.1 ? 4 : milliseconds < 10 ? 3 : 2;
  return fmt::format("{:.{}f} ms", milliseconds, decimals);
}

std::string format_share(int64_t part, int64_t whole) {
  // Only all of them make 100%.
  const double percent = std::min(100 * static_cast<double>(part) / static_cast<double>(whole), 99.9);
  return part == whole ? "100%" : fmt::format("{:.1f}%", percent);
}

std::string format_macs(const MacCounts& macs) {
  if (macs.total == 0) return "0";
  if (macs.int8 == 0) return format_magnitude(macs.total) + ", all in float";
  const std::string on_device =
      macs.device > 0 ? fmt::format(", {} on the device", format_share(macs.device, macs.total)) : "";
  return fmt::format("{}, {} in int8{}", format_magnitude(macs.total), format_share(macs.int8, macs.total), on_device);
}

std::string format_db(double sqnr_db) {
  return std::isinf(sqnr_db) && sqnr_db > 0 ? "exact" : fmt::format("{:.1f} dB", sqnr_db);
}

std::string format_accuracy(const MeasuredAccuracy& accuracy) {
  const std::string top1 =
      accuracy.top1_drop ? fmt::format(", and top-1 falls by {:.2f} points", *accuracy.top1_drop) : "";
  const std::string metric =
      accuracy.metric_drop ? fmt::format("; the metric falls by {:g}", *accuracy.metric_drop) : "";
  return fmt::format("{} at the worst output, '{}'{}, on {}{}", format_db(accuracy.sqnr_db), accuracy.output, top1,
                     count_of(accuracy.samples, "calibration sample"), metric);
}

std::string format_verdict(const CompareReport& report) {
  if (report.passes()) return fmt::format("Every output has {:g} dB or more.", report.min_sqnr_db);
  std::string failure = fmt::format("An output is below {:g} dB.", report.min_sqnr_db);
  const LayerError* layer = report.first_wrong_layer();
  if (layer == nullptr) return failure;
  if (layer->local && !report.is_within_tolerance(*layer->local)) {
    return fmt::format("{} The first layer that goes wrong is '{}', with {} of its own.", failure, layer->name,
                       format_db(layer->local->sqnr_db()));
  }
  return fmt::format("{} The first layer that goes wrong is '{}', where the errors add up to {}.", failure, layer->name,
                     format_db(layer->accumulated.sqnr_db()));
}

}  // namespace edgewise::cli
