#include "cli/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise::cli {
namespace {

constexpr std::string_view kNameSigns = "=:";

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
  if (text == "scalar" || text == "[]") return extents;
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  for (const std::string_view part : split(text, "xX,")) {
    const std::optional<int64_t> size = read_number<int64_t>(part);
    if (!size) fail_usage("give a name and whole sizes, as in input=1x3x224x224");
    if (*size < 0) fail_usage("a size cannot be negative; to leave one open, give --min-shape and --max-shape");
    extents.push_back(*size);
  }
  return extents;
}

std::string_view unquoted(std::string_view name) {
  const bool is_quoted = name.size() > 1 && name.front() == '\'' && name.back() == '\'';
  return is_quoted ? name.substr(1, name.size() - 2) : name;
}

bool looks_like_sizes(std::string_view text) {
  return text == "scalar" || (!text.empty() && text.find_first_not_of("0123456789xX,[]- ") == std::string_view::npos);
}

/// A comma ends a shape where that is complete, and where what follows is no further size.
size_t length_of_first_shape(std::string_view text) {
  for (size_t comma = text.find(','); comma != std::string_view::npos; comma = text.find(',', comma + 1)) {
    const size_t sign = text.substr(0, comma).find_last_of(kNameSigns);
    if (sign == std::string_view::npos || !looks_like_sizes(text.substr(sign + 1, comma - sign - 1))) continue;
    const std::string_view rest = text.substr(comma + 1);
    const bool has_more_names = rest.find_first_of(kNameSigns) != std::string_view::npos;
    if (has_more_names && !looks_like_sizes(rest.substr(0, rest.find(',')))) return comma;
  }
  return text.size();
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
  const auto* const found = std::find(kResizeModeNames.begin(), kResizeModeNames.end(), text);
  if (found == kResizeModeNames.end()) fail_usage("give crop, stretch or letterbox");
  return static_cast<ResizeMode>(found - kResizeModeNames.begin());
}

std::string_view resize_mode_name(ResizeMode mode) { return kResizeModeNames.at(static_cast<size_t>(mode)); }

void add_named_shapes(std::string_view text, NamedExtents& shapes) {
  while (!text.empty()) {
    const std::string_view entry = text.substr(0, length_of_first_shape(text));
    const size_t sign = entry.find_last_of(kNameSigns);
    const bool has_name = sign != std::string_view::npos;
    std::string name(has_name ? unquoted(entry.substr(0, sign)) : "");
    if (name == "*") name.clear();  // as trtexec has it
    if (!shapes.emplace(name, parse_extents(has_name ? entry.substr(sign + 1) : entry)).second) {
      fail_usage("that input has such a shape already; give one for each input, as NAME=SHAPE");
    }
    text.remove_prefix(std::min(entry.size() + 1, text.size()));
  }
}

void add_named_files(std::string_view text, std::map<std::string, std::string>& files) {
  for (const std::string_view entry : split(text, ",")) {
    const size_t quote = entry.starts_with('\'') ? entry.find("':") : entry.npos;
    const size_t colon = quote != entry.npos ? quote + 1 : entry.rfind(':');
    if (colon == entry.npos || colon + 1 == entry.size()) fail_usage("give a name and a file, as in input:input.bin");
    if (!files.emplace(unquoted(entry.substr(0, colon)), entry.substr(colon + 1)).second) {
      fail_usage("that input has a file already; give one for each input");
    }
  }
}

}  // namespace edgewise::cli
