#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace edgewise::cli {

/// Text in aligned columns. Every cell is made printable.
class Table {
 public:
  /// One letter for each column: 'l' aligns it left, and 'r' right.
  explicit Table(std::string_view alignments, size_t indent = 2) : alignments_(alignments), indent_(indent) {}

  /// A row may have fewer cells than there are columns.
  void add(std::vector<std::string> cells);

  std::string to_string() const;

 private:
  std::string alignments_;
  size_t indent_;
  std::vector<std::vector<std::string>> rows_;
};

/// Keeps both ends of a long name, as exporters put what tells nodes apart at either.
std::string shorten(std::string_view name);

}  // namespace edgewise::cli
