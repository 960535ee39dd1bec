#include "data/labels.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <map>

#include "base/file.hpp"
#include "base/text.hpp"
#include "data/in_file.hpp"
#include "data/npy.hpp"
#include "data/other_data.hpp"
#include "data/table.hpp"

namespace edgewise {
namespace {

using Rows = std::vector<TableRow>;

/// NumPy and spreadsheets write class 3 as "3.0" or "3.000e+00" too.
std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) return std::nullopt;
  return number;
}

bool is_class(double number) { return number >= 0 && number <= INT32_MAX && number == std::floor(number); }

std::string_view cell_of(const TableRow& row, size_t column) {
  return column < row.cells.size() ? std::string_view(row.cells[column]) : std::string_view();
}

int64_t label_of(const TableRow& row, size_t column) {
  const std::optional<double> number = parse_number(cell_of(row, column));
  if (!number || !is_class(*number)) {
    fail("line {}: '{}' is not a label; give the class's number, counted from 0", row.line, cell_of(row, column));
  }
  return static_cast<int64_t>(*number);
}

std::vector<int64_t> in_sample_order(std::vector<int64_t> labels, const Dataset& dataset, const Notice& notice) {
  if (std::ssize(labels) < dataset.size()) {
    fail("there is no label for '{}': the file has {} for {}", dataset.name(std::ssize(labels)),
         count_of(std::ssize(labels), "label"), count_of(dataset.size(), "sample"));
  }
  if (std::ssize(labels) > dataset.size() && notice) {
    notice(fmt::format("There are {} labels for {}, so the first are taken. If a sample is missing, they are shifted.",
                       labels.size(), count_of(dataset.size(), "sample")));
  }
  labels.resize(dataset.size());
  return labels;
}

std::vector<int64_t> labels_of_array(const Tensor& array) {
  if (array.rank() > 0 && array.count() != array.extents()[0]) {
    fail("the labels have the shape {}; give one class number for each sample", format_extents(array.extents()));
  }
  for (const double number : array.to_doubles()) {
    if (!is_class(number)) fail("{} is not a label; give the class's number, counted from 0", number);
  }
  return array.to_integers();
}

std::string normal_path(std::string_view text) {
  std::string path(text.starts_with("./") || text.starts_with(".\\") ? text.substr(2) : text);
  std::replace(path.begin(), path.end(), '\\', '/');
  return path;
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// Finds the sample that a table's cell names.
class SampleIndex {
 public:
  struct Match {
    int64_t sample = 0;
    int closeness = 0;  // 3 for the same path, 2 for a path that ends in the sample's, 1 for the same file name
  };

  explicit SampleIndex(const Dataset& dataset) {
    for (int64_t sample = 0; sample < dataset.size(); ++sample) {
      const std::string path = normal_path(dataset.name(sample));
      by_path_.emplace(path, sample);
      by_file_name_.emplace(file_name(path), sample);
    }
  }

  std::optional<Match> find(std::string_view cell) const {
    const std::string whole = normal_path(cell);
    std::string_view path = whole;
    for (int closeness = 3;; closeness = 2) {
      if (const auto found = by_path_.find(path); found != by_path_.end()) return Match{found->second, closeness};
      const size_t slash = path.find('/');
      if (slash == std::string_view::npos) break;
      path.remove_prefix(slash + 1);
    }
    if (by_file_name_.count(path) != 1) return std::nullopt;
    return Match{by_file_name_.find(path)->second, 1};
  }

 private:
  std::map<std::string, int64_t, std::less<>> by_path_;
  std::multimap<std::string, int64_t, std::less<>> by_file_name_;
};

struct Table {
  Rows rows;
  size_t file_column = 0;
  int64_t matches = 0;
};

/// Where spaces divide the cells, a file's name may hold spaces too: all but a final number is then the name.
void rejoin_names(Rows& rows, const SampleIndex& samples) {
  for (TableRow& row : rows) {
    if (row.cells.size() <= 2) continue;
    const std::string name = join(std::span(row.cells).first(row.cells.size() - 1), " ");
    if (samples.find(name)) row.cells = {name, row.cells.back()};
  }
}

/// Takes the delimiter and the column under which the most samples are named.
Table find_table(std::string_view text, const SampleIndex& samples) {
  Table best;
  for (const char delimiter : {',', '\t', ';', '|', ' '}) {
    Rows rows = parse_table(text, delimiter);
    if (delimiter == ' ') rejoin_names(rows, samples);
    std::vector<int64_t> matches;
    for (const TableRow& row : rows) {
      if (row.cells.size() < 2) continue;
      matches.resize(std::max(matches.size(), row.cells.size()));
      for (size_t column = 0; column < row.cells.size(); ++column) {
        if (samples.find(row.cells[column])) ++matches[column];
      }
    }
    const auto most = std::max_element(matches.begin(), matches.end());
    if (most == matches.end() || *most <= best.matches) continue;
    best = {std::move(rows), static_cast<size_t>(most - matches.begin()), *most};
  }
  return best;
}

bool is_label_heading(const std::string& heading) {
  constexpr std::array<std::string_view, 6> kHeadings = {"label", "labels", "label_id", "class", "class_id", "target"};
  return std::find(kHeadings.begin(), kHeadings.end(), lower_case(heading)) != kHeadings.end();
}

/// Of the columns where the first sample's row has a number: the only one, or the only one headed as a label.
size_t find_label_column(const Table& table, const SampleIndex& samples) {
  const auto names_sample = [&](const TableRow& row) { return samples.find(cell_of(row, table.file_column)); };
  const auto first = std::find_if(table.rows.begin(), table.rows.end(), names_sample);
  std::vector<size_t> numeric;
  std::vector<size_t> headed;
  for (size_t column = 0; column < first->cells.size(); ++column) {
    if (column == table.file_column || !parse_number(first->cells[column])) continue;
    numeric.push_back(column);
    const auto heads = [&](const TableRow& row) { return is_label_heading(std::string(cell_of(row, column))); };
    if (std::any_of(table.rows.begin(), first, heads)) headed.push_back(column);
  }
  if (headed.size() == 1) return headed[0];
  if (numeric.size() > 1) fail("line {} has several numbers; head just one column 'label'", first->line);
  // A lone number before the file's name may be a row number, so it needs a heading unless nothing follows.
  const size_t next = table.file_column + 1;
  return numeric.empty() || (numeric[0] < next && next < first->cells.size()) ? next : numeric[0];
}

/// Names are compared byte by byte, so two that look the same may differ.
std::string_view encoding_hint(std::string_view name) {
  const auto is_ascii = [](char letter) { return static_cast<unsigned char>(letter) < 0x80; };
  if (std::all_of(name.begin(), name.end(), is_ascii)) return "";
  return ". If that row seems to be there, save the file as UTF-8, with accents composed (NFC) or apart (NFD) as they "
         "are in the sample's name";
}

std::vector<int64_t> labels_of_table(const Table& table, const SampleIndex& samples, const Dataset& dataset) {
  struct Claim {
    int closeness = 0;
    std::vector<const TableRow*> rows;
  };
  std::vector<Claim> claims(dataset.size());
  for (const TableRow& row : table.rows) {
    const auto match = samples.find(cell_of(row, table.file_column));
    if (!match) continue;
    Claim& claim = claims[match->sample];
    if (match->closeness > claim.closeness) claim = {match->closeness};
    if (match->closeness == claim.closeness) claim.rows.push_back(&row);
  }

  const size_t column = find_label_column(table, samples);
  std::vector<int64_t> labels;
  for (const Claim& claim : claims) {
    const std::string name = dataset.name(std::ssize(labels));
    if (claim.rows.empty()) {
      fail("there is no label for '{0}'; add the row '{0},LABEL', or remove the sample{1}", name, encoding_hint(name));
    }
    labels.push_back(label_of(*claim.rows[0], column));
    for (const TableRow* row : claim.rows) {
      if (label_of(*row, column) == labels.back()) continue;
      fail("lines {} and {} give '{}' different labels; keep one of them", claim.rows[0]->line, row->line, name);
    }
  }
  return labels;
}

bool is_lone_number(const TableRow& row) { return row.cells.size() == 1 && parse_number(row.cells[0]); }

/// Titles end at a heading such as "label". Without one only the first row may go, or a missing label would pass for
/// a title and shift all the others.
std::span<const TableRow> below_heading(std::span<const TableRow> rows) {
  const auto first_number = std::find_if(rows.begin(), rows.end(), is_lone_number);
  const auto is_heading = [](const TableRow& row) { return row.cells.size() == 1 && is_label_heading(row.cells[0]); };
  const auto heading = std::find_if(rows.begin(), first_number, is_heading);
  if (heading != first_number) return {heading + 1, rows.end()};
  return rows.empty() || parse_number(rows[0].cells[0]) ? rows : rows.subspan(1);
}

bool is_column_of_numbers(std::span<const TableRow> rows) {
  const auto is_single = [](const TableRow& row) { return row.cells.size() == 1; };
  return std::any_of(rows.begin(), rows.end(), is_lone_number) && std::all_of(rows.begin(), rows.end(), is_single);
}

bool is_json(std::string_view text) {
  const size_t last = text.find_last_not_of(" \t\r\n");
  return (text.starts_with('{') && text[last] == '}') || (text.starts_with('[') && text[last] == ']');
}

std::vector<int64_t> labels_of_text(const std::string& text, const Dataset& dataset, const Notice& notice) {
  if (is_json(text)) {
    fail("labels are not read from JSON; give rows such as '{},3', or one class number a line", dataset.name(0));
  }
  const SampleIndex samples(dataset);
  const Table table = find_table(text, samples);
  if (table.matches > 0) return labels_of_table(table, samples, dataset);

  const Rows rows = parse_table(text, ',');
  const std::span<const TableRow> column = below_heading(rows);
  if (!is_column_of_numbers(column)) {
    refuse_other_data(text);
    fail("there is no label for '{0}' or any other sample; give rows such as '{0},3', or one class number a line{1}",
         dataset.name(0), encoding_hint(dataset.name(0)));
  }
  std::vector<int64_t> labels;
  for (const TableRow& row : column) {
    labels.push_back(label_of(row, 0));
  }
  if (column.size() == rows.size() && rows[0].cells[0] == "0" && std::ssize(labels) == dataset.size() + 1) {
    fail(
        "there is one label more than there are samples, so the '0' of line {} may be the heading that pandas writes; "
        "remove that line if it is, and otherwise the last",
        rows[0].line);
  }
  return in_sample_order(std::move(labels), dataset, notice);
}

}  // namespace

std::vector<int64_t> read_labels(const std::string& path, const Dataset& dataset, const Notice& notice) {
  const SharedBytes contents = map_file(path);
  return in_file(path, [&] {
    if (is_npy(contents.text())) return in_sample_order(labels_of_array(open_npy(contents).load()), dataset, notice);
    return labels_of_text(decode_text(contents.text()), dataset, notice);
  });
}

}  // namespace edgewise
