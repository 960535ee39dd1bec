#pragma once

#include <string_view>

namespace edgewise {

/// The most that one thread multiplies and adds, in GMAC/s.
struct PeakRates {
  double float32 = 0;
  double int8 = 0;
};

/// Times the dot products of an instruction set on data in the first-level cache, for some milliseconds.
PeakRates measure_peak_rates(std::string_view instruction_set);

}  // namespace edgewise
