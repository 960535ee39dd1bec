#include "cli/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise::cli {
namespace {

/// In the order of ResizeMode.
constexpr std::array<std::string_view, 3> kResizeModes = {"crop", "stretch", "letterbox"};

/// Nothing unless all of the text, but for spaces around it, is one finite number.
template <class Number>
std::optional<Number> read_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  Number number = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

Extents parse_extents(std::string_view text) {
  Extents extents;
  if (text == "scalar") return extents;
  for (const std::string_view part : split(text, "xX,")) {
    const std::optional<int64_t> size = read_number<int64_t>(part);
    if (!size) fail_usage("give a name and whole sizes, as in input=1x3x224x224");
    if (*size < 0) fail_usage("a size cannot be negative; to leave one open, give --min-shape and --max-shape");
    extents.push_back(*size);
  }
  return extents;
}

}  // namespace

int64_t parse_integer(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> number = read_number<int64_t>(text);
  if (!number || *number < least || *number > most) fail_usage("give a whole number from {} to {}", least, most);
  return *number;
}

double parse_number(std::string_view text, double least, double most) {
  const std::optional<double> number = read_number<double>(text);
  if (!number || *number < least || *number > most) fail_usage("give a number from {} to {}", least, most);
  return *number;
}

std::vector<float> parse_floats(std::string_view text) {
  std::vector<float> numbers;
  for (const std::string_view part : split(text, ",")) {
    const std::optional<float> number = read_number<float>(part);
    if (!number) fail_usage("give one number, or one for each channel, as in 0.485,0.456,0.406");
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<float> parse_divisors(std::string_view text) {
  std::vector<float> numbers = parse_floats(text);
  if (std::find(numbers.begin(), numbers.end(), 0.0F) != numbers.end()) {
    fail_usage("pixels are divided by it, so it cannot be zero; 1 leaves them as they are");
  }
  return numbers;
}

float parse_scale(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<float> numerator = read_number<float>(text.substr(0, slash));
  const std::optional<float> denominator = slash == text.npos ? 1.0F : read_number<float>(text.substr(slash + 1));
  const float scale = numerator && denominator && *denominator != 0 ? *numerator / *denominator : 0;
  if (scale <= 0 || !std::isfinite(scale)) fail_usage("give a number or a fraction above zero, such as 1 or 1/255");
  return scale;
}

InputRange parse_input_range(std::string_view text) {
  const std::vector<float> ends = parse_floats(text);
  if (ends.size() != 2 || ends[0] >= ends[1]) fail_usage("give the least and the greatest number, as in 0,255");
  return {ends[0], ends[1]};
}

RangeMethod parse_range_method(std::string_view text) {
  const auto* const found = std::ranges::find(kRangeMethodNames, text);
  if (found == kRangeMethodNames.end()) fail_usage("give headroom, minmax, percentile, entropy or mse");
  return static_cast<RangeMethod>(found - kRangeMethodNames.begin());
}

ResizeMode parse_resize_mode(std::string_view text) {
  const auto* const found = std::find(kResizeModes.begin(), kResizeModes.end(), text);
  if (found == kResizeModes.end()) fail_usage("give crop, stretch or letterbox");
  return static_cast<ResizeMode>(found - kResizeModes.begin());
}

std::string_view resize_mode_name(ResizeMode mode) { return kResizeModes.at(static_cast<size_t>(mode)); }

void add_named_shape(std::string_view text, NamedExtents& shapes) {
  const size_t equals = text.rfind('=');
  const bool has_name = equals != std::string_view::npos;
  const std::string name(has_name ? text.substr(0, equals) : "");
  if (!shapes.emplace(name, parse_extents(has_name ? text.substr(equals + 1) : text)).second) {
    fail_usage("that input has such a shape already; give one for each input, as NAME=SHAPE");
  }
}

}  // namespace edgewise::cli
