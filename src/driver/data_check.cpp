#include "driver/data_check.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/image_input.hpp"
#include "driver/statistics.hpp"

namespace edgewise {
namespace {

constexpr int64_t kFewestSamples = 8;

/// Data that is this many times wider or narrower than the flags say has another scale.
constexpr double kOtherScale = 16;

struct SeenInput {
  RunningSummary numbers;
  std::optional<uint64_t> first_hash;
  bool varies = false;  // from sample to sample
};

std::optional<InputRange> implied_range(const Port& input, const StatedRange& stated) {
  if (!is_float(input.type.dtype)) return std::nullopt;
  if (stated.input_range) return stated.input_range;
  const std::optional<ImageLayout> layout = input.type.shape ? ImageLayout::of(*input.type.shape) : std::nullopt;
  if (!layout || !stated.preprocessing) return std::nullopt;
  const Preprocessing& images = *stated.preprocessing;
  const auto fits = [&](const std::vector<float>& values) {
    return values.size() == 1 || std::ssize(values) == layout->channels;
  };
  if (!fits(images.mean) || !fits(images.deviation)) return std::nullopt;
  const auto black = std::ranges::minmax(pixel_levels(DType::kFloat32, *layout, images, 0));
  const auto white = std::ranges::minmax(pixel_levels(DType::kFloat32, *layout, images, 255));
  return InputRange{std::min(black.min, white.min), std::max(black.max, white.max)};
}

void check_input(const Port& input, const RunningSummary& seen, const StatedRange& stated, Listener& listener) {
  // One number is a setting, such as a sample rate, and integers are often a mask of ones.
  if (seen.numbers == 0 || (!is_float(input.type.dtype) && input.type.dtype != DType::kUint8)) return;
  if (seen.min == seen.max) {
    if (input.type.shape && product(*input.type.shape) == 1) return;
    return listener.notice(
        fmt::format("The calibration data of '{}' is constant: every number is {:.6g}. Ranges taken "
                    "from it may not fit real data.",
                    input.name, seen.min));
  }
  const std::optional<InputRange> implied = implied_range(input, stated);
  if (!implied) return;
  const double width = implied->high - implied->low;
  if (seen.max - seen.min < kOtherScale * width && (seen.max - seen.min) * kOtherScale > width) return;
  listener.notice(
      fmt::format("The calibration data of '{}' runs from {:.4g} to {:.4g}, but the flags imply {:.4g} to "
                  "{:.4g}. Arrays are used as they are; correct them or the flags.",
                  input.name, seen.min, seen.max, implied->low, implied->high));
}

bool holds_nan(const Datum& input) {
  if (!input.is_tensor() || !is_float(input.tensor().dtype())) return false;
  return std::ranges::any_of(input.tensor().to_floats(), [](float number) { return number != number; });
}

}  // namespace

std::vector<int64_t> check_samples(const Dataset& data, int64_t count, std::span<const Port> inputs,
                                   const StatedRange& stated, Listener& listener) {
  std::vector<int64_t> usable;
  std::vector<std::string> with_nan;
  std::vector<SeenInput> seen(inputs.size());
  for (int64_t index = 0; index < count; ++index) {
    listener.progress("Checking the data", index, count);
    const std::vector<Datum> sample = data.data(index);
    if (const auto bad = std::ranges::find_if(sample, holds_nan); bad != sample.end()) {
      with_nan.push_back(fmt::format("'{}' in input '{}'", data.name(index), inputs[bad - sample.begin()].name));
      continue;
    }
    usable.push_back(index);
    for (size_t i = 0; i < sample.size(); ++i) {
      seen[i].varies = seen[i].varies || !sample[i].is_tensor();
      if (!sample[i].is_tensor()) continue;
      seen[i].numbers.add(sample[i].tensor().to_doubles());
      if (!seen[i].first_hash) seen[i].first_hash = sample[i].tensor().hash();
      seen[i].varies = seen[i].varies || seen[i].first_hash != sample[i].tensor().hash();
    }
  }
  if (usable.empty()) {
    fail("every calibration sample holds NaN: {}; check the data and its preprocessing", join_some(with_nan));
  }
  if (!with_nan.empty()) {
    listener.notice(fmt::format("Calibration leaves out {} with NaN: {}.", count_of(std::ssize(with_nan), "sample"),
                                join_some(with_nan)));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(inputs[i], seen[i].numbers, stated, listener);
  }
  if (inputs.empty()) return usable;
  // SQNR cannot show a wrong guess, as float and int8 get the same wrong input.
  if (data.holds_images() && !stated.preprocessing && is_float(inputs.front().type.dtype)) {
    listener.notice(
        "No image flag is given, so pixels are taken as RGB from 0 to 1, and cropped to fit. If the model was trained "
        "otherwise, give --mean and --std, --pixel-scale 1, --bgr or --resize; if not, --pixel-scale 1/255.");
  }
  if (std::ssize(usable) < kFewestSamples) {
    listener.notice(fmt::format("Calibration has only {}, so real data may pass its ranges; give 32 or more.",
                                count_of(std::ssize(usable), "sample")));
  } else if (std::ranges::none_of(seen, &SeenInput::varies)) {
    listener.notice("The calibration samples are all the same, so real data may pass their ranges; give varied ones.");
  }
  return usable;
}

}  // namespace edgewise
