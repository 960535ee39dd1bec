#include "driver/reduce/failure.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

#include <fmt/core.h>

#include "base/text.hpp"

namespace edgewise {
namespace {

using Lines = std::vector<std::string_view>;

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_of_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

Lines lines_of(std::string_view text) {
  Lines lines = split(text, "\r\n");
  std::erase_if(lines, [](std::string_view line) { return std::ranges::none_of(line, is_of_word); });
  return lines;
}

bool tells_of_fault(std::string_view line) {
  constexpr std::array<std::string_view, 8> kSigns = {"error", "fail",      "assert",     "fatal",
                                                      "[e]",   "exception", "obstacle '", "is below"};
  const std::string lower = lower_case(line);
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return lower.find(sign) != lower.npos; });
}

/// The first that tells of a fault, with the lines that it introduces by a colon. In a traceback, that is Python's
/// message and none of the code that it quotes.
Lines telling_lines(const Lines& lines) {
  auto line = std::ranges::find_if(lines, [](std::string_view text) { return text.starts_with("Traceback ("); });
  if (line != lines.end()) {
    line = std::find_if(line + 1, lines.end(), [](std::string_view text) { return !text.starts_with(' '); });
  } else {
    line = std::ranges::find_if(lines, tells_of_fault);
  }
  Lines telling;
  while (line != lines.end() && (telling.empty() || telling.back().ends_with(':'))) {
    telling.push_back(*line++);
  }
  return telling;
}

}  // namespace

Failure::Failure(const CommandResult& first, std::set<std::string> names, std::optional<std::string> text)
    : ending_(first.ending), names_(names.begin(), names.end()), text_(std::move(text)) {
  for (const std::string& name : names_) {
    longest_name_ = std::max(longest_name_, name.size());
  }
  if (text_ || ending_.kind == Ending::Kind::kTimeout) return;
  const Lines errors = lines_of(first.errors);
  Lines telling = telling_lines(errors);
  if (telling.empty()) telling = telling_lines(lines_of(first.output));
  // What a program last said before it crashed is only where it had got to.
  if (telling.empty() && !errors.empty() && ending_.kind == Ending::Kind::kExit) telling = {errors.back()};
  lines_.assign(telling.begin(), telling.end());
}

size_t Failure::length_of_name(std::string_view text) const {
  for (size_t length = std::min(longest_name_, text.size()); length > 0; --length) {
    const bool splits_word = length < text.size() && is_of_word(text[length - 1]) && is_of_word(text[length]);
    if (!splits_word && names_.contains(text.substr(0, length))) return length;
  }
  return 0;
}

std::vector<std::string> Failure::gist(std::string_view line) const {
  // A bracket that only lists names, as in "(5 nodes: a, b and 3 more)", shrinks with the model.
  constexpr size_t kMostWordsOfList = 3;
  std::vector<std::string> words;
  size_t bracket = 0;
  bool has_names = false;
  while (!line.empty()) {
    size_t length = length_of_name(line);
    if (length > 0) {
      has_names = true;
    } else if (is_of_word(line.front())) {
      length = std::ranges::find_if_not(line, is_of_word) - line.begin();
      std::string_view word = line.substr(0, length);
      if (word.ends_with('s')) word.remove_suffix(1);  // "1 node", "2 nodes"
      if (!is_digit(line.front())) words.emplace_back(word);
    } else if (line.front() == '(') {
      bracket = words.size();
      has_names = false;
    } else if (line.front() == ')' && has_names && words.size() - bracket <= kMostWordsOfList) {
      words.resize(bracket);
    }
    line.remove_prefix(std::max<size_t>(length, 1));
  }
  return words;
}

bool Failure::recurs_in(const CommandResult& result) const {
  if (result.ending != ending_) return false;
  const std::string all = result.errors + "\n" + result.output;
  if (text_) return all.find(*text_) != std::string::npos;
  std::set<std::vector<std::string>> said;
  for (const std::string_view line : lines_of(all)) {
    said.insert(gist(line));
  }
  return std::ranges::all_of(lines_, [&](const std::string& line) { return said.contains(gist(line)); });
}

std::string Failure::describe() const {
  std::string ending = fmt::format("exits with status {}", ending_.code);
  if (ending_.kind == Ending::Kind::kSignal) {
    ending = fmt::format("dies of signal {} ({})", ending_.code, ::strsignal(ending_.code));
  }
  if (ending_.kind == Ending::Kind::kTimeout) ending = "does not end in time";
  if (text_) return fmt::format("{} and prints \"{}\"", ending, *text_);
  return lines_.empty() ? ending : fmt::format("{} and says \"{}\"", ending, join(lines_, " "));
}

}  // namespace edgewise
