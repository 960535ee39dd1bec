#include "cli/table.hpp"

#include <algorithm>

#include "cli/console.hpp"

namespace edgewise::cli {
namespace {

constexpr size_t kGap = 2;

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

size_t width_of(std::string_view text) { return std::count_if(text.begin(), text.end(), starts_character); }

size_t character_start(std::string_view text, size_t position) {
  while (position < text.size() && !starts_character(text[position])) {
    ++position;
  }
  return position;
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    cell = printable(cell);
  }
  rows_.push_back(std::move(cells));
}

std::string Table::to_string() const {
  std::vector<size_t> widths(alignments_.size(), 0);
  for (const std::vector<std::string>& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), width_of(row[column]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line(indent_, ' ');
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - width_of(row[column]), ' ');
      line += alignments_[column] == 'r' ? padding + row[column] : row[column] + padding;
      line.append(kGap, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string shorten(std::string_view name) {
  constexpr size_t kMostWidth = 48;
  constexpr std::string_view kEllipsis = "...";
  if (width_of(name) <= kMostWidth) return std::string(name);
  const size_t head = (kMostWidth - kEllipsis.size()) / 3;
  const size_t tail = kMostWidth - kEllipsis.size() - head;
  std::string shortened(name.substr(0, character_start(name, head)));
  return shortened.append(kEllipsis).append(name.substr(character_start(name, name.size() - tail)));
}

}  // namespace edgewise::cli
