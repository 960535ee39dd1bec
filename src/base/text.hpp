#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
std::string join(std::span<const int64_t> numbers, std::string_view separator = ", ");

/// At each of the characters in `separators`. Empty parts are kept.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Changes only ASCII letters, in any locale.
std::string lower_case(std::string_view text);

/// "a, b, c and 4 more": a list that stays readable however long it is.
std::string join_some(std::span<const std::string> parts, size_t most = 3);

/// The same for names, in quotes. One that comes twice in a row counts once.
std::string quoted_list(std::vector<std::string> names, size_t most = 3);

/// "1 layer", "1,054 layers".
std::string count_of(int64_t count, std::string_view noun);

/// "1,054".
std::string with_commas(int64_t number);

/// "11.7 MB", in powers of 1000.
std::string format_bytes(int64_t bytes);

/// "1.81 G".
std::string format_magnitude(int64_t number);

}  // namespace edgewise
