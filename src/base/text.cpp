#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/core.h>

namespace edgewise {
namespace {

std::string with_prefix(int64_t number, std::string_view unit) {
  if (number < 1000) return unit.empty() ? std::to_string(number) : fmt::format("{} {}", number, unit);
  constexpr std::array kPrefixes = {'k', 'M', 'G', 'T', 'P', 'E'};
  double scaled = static_cast<double>(number) / 1000;
  size_t prefix = 0;
  for (; scaled >= 999.5; ++prefix) {
    scaled /= 1000;
  }
  return fmt::format("{:.3g} {}{}", scaled, kPrefixes.at(prefix), unit);
}

}  // namespace

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::string join(std::span<const int64_t> numbers, std::string_view separator) {
  std::vector<std::string> parts;
  for (const int64_t number : numbers) {
    parts.push_back(std::to_string(number));
  }
  return join(parts, separator);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (true) {
    const size_t end = text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string join_some(std::span<const std::string> parts, size_t most) {
  if (parts.size() <= most) return join(parts);
  return fmt::format("{} and {} more", join(parts.first(most)), parts.size() - most);
}

std::string quoted_list(std::vector<std::string> names, size_t most) {
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (std::string& name : names) {
    name = fmt::format("'{}'", name);
  }
  return join_some(names, most);
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  const size_t first_digit = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > first_digit + 3; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  return text;
}

std::string format_bytes(int64_t bytes) { return with_prefix(bytes, "B"); }

std::string format_magnitude(int64_t number) { return with_prefix(number, ""); }

}  // namespace edgewise
