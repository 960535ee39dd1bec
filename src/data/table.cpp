#include "data/table.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/error.hpp"

namespace edgewise {
namespace {

constexpr std::string_view kBlanks = " \t";

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (size_t offset = 0; offset + 1 < bytes.size(); offset += 2) {
    const auto first = static_cast<uint8_t>(bytes[offset]);
    const auto second = static_cast<uint8_t>(bytes[offset + 1]);
    units += static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first);
  }
  try {
    // The standard library's one conversion that is neither deprecated nor bound to a locale.
    return std::filesystem::path(units).string();
  } catch (const std::system_error&) {
    fail("the text is damaged UTF-16; save it again as UTF-8");
  }
}

/// Takes a cell from its opening quote to its closing one, between which two quotes stand for one.
std::string take_quoted(std::string_view& line) {
  std::string cell;
  size_t position = 1;
  for (; position < line.size(); ++position) {
    if (line[position] == '"') {
      ++position;
      if (position == line.size() || line[position] != '"') break;
    }
    cell += line[position];
  }
  line.remove_prefix(position);
  return cell;
}

std::vector<std::string> split_line(std::string_view line, char delimiter) {
  const std::string_view delimiters = delimiter == ' ' ? kBlanks : std::string_view(&delimiter, 1);
  const std::string_view padding = delimiter == '\t' ? " " : kBlanks;
  std::vector<std::string> cells;
  while (!line.empty()) {
    line.remove_prefix(std::min(line.find_first_not_of(padding), line.size()));
    std::string cell = line.starts_with('"') ? take_quoted(line) : "";
    const std::string_view rest = line.substr(0, line.find_first_of(delimiters));
    cell += rest.substr(0, rest.find_last_not_of(kBlanks) + 1);
    cells.push_back(std::move(cell));
    line.remove_prefix(std::min(rest.size() + 1, line.size()));
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
  return cells;
}

}  // namespace

std::string decode_text(std::string_view contents) {
  if (contents.starts_with("\xff\xfe")) return from_utf16(contents.substr(2), false);
  if (contents.starts_with("\xfe\xff")) return from_utf16(contents.substr(2), true);
  if (contents.starts_with("\xef\xbb\xbf")) contents.remove_prefix(3);
  return std::string(contents);
}

std::vector<TableRow> parse_table(std::string_view text, char delimiter) {
  std::vector<TableRow> rows;
  for (int64_t line = 1; !text.empty(); ++line) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::vector<std::string> cells = split_line(text.substr(0, end), delimiter);
    if (!cells.empty()) rows.push_back({line, std::move(cells)});
    text.remove_prefix(end);
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return rows;
}

}  // namespace edgewise
