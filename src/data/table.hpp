#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

struct TableRow {
  int64_t line = 0;
  std::vector<std::string> cells;  // unquoted and trimmed; the last is not empty
};

/// UTF-8 without a byte order mark, from that or from the UTF-16 that Windows programs write.
std::string decode_text(std::string_view contents);

/// Splits lines into cells, with CSV's quotes, and leaves out blank ones. A space as the delimiter stands for any run
/// of spaces and tabs.
std::vector<TableRow> parse_table(std::string_view text, char delimiter);

}  // namespace edgewise
