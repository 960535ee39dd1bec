#pragma once

#include <string>

#include "tensor/datum.hpp"

namespace edgewise {

/// How far some tensors lie from the expected ones, over any number of samples.
struct ErrorTally {
  double signal = 0;  // the sums of squares
  double noise = 0;
  double largest_error = 0;
  bool shapes_differ = false;

  /// A tensor of another shape is wholly wrong. An infinity or a NaN counts only where the other side lacks it.
  void add(const Tensor& actual, const Tensor& expected);

  /// Also for sequences and optionals.
  void add_datum(const Datum& actual, const Datum& expected);

  /// Noise over signal: 0 where they agree, and infinite where there is noise but no signal.
  double ratio() const;
  double sqnr_db() const;
};

struct NamedError {
  std::string name;
  ErrorTally error;
};

/// The noise ratio of a signal-to-quantization-noise ratio.
double ratio_of_db(double sqnr_db);

}  // namespace edgewise
