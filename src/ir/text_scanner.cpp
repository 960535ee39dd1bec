#include "ir/text_scanner.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"

namespace edgewise {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_number_character(char c) { return is_word_character(c) || c == '.' || c == '+' || c == '-'; }

size_t word_length(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) != 0) return 0;
  return std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin();
}

}  // namespace

std::string quote_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

std::string format_name(const std::string& name) {
  const bool is_keyword = name == "_" || name == "return";
  return !name.empty() && word_length(name) == name.size() && !is_keyword ? name : quote_text(name);
}

std::string_view TextScanner::take(size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  line_ += static_cast<int>(std::count(taken.begin(), taken.end(), '\n'));
  rest_.remove_prefix(taken.size());
  return taken;
}

char TextScanner::peek() {
  take(rest_.find_first_not_of(" \t\r\n"));
  while (rest_.starts_with('#')) {
    take(rest_.find('\n'));
    take(rest_.find_first_not_of(" \t\r\n"));
  }
  return rest_.empty() ? '\0' : rest_.front();
}

bool TextScanner::accept(char punctuation) {
  if (peek() != punctuation) return false;
  take(1);
  return true;
}

void TextScanner::expect(char punctuation) {
  if (!accept(punctuation)) fail_expecting(fmt::format("'{}'", punctuation));
}

std::string_view TextScanner::word() {
  peek();
  return take(word_length(rest_));
}

bool TextScanner::accept_word(std::string_view keyword) {
  TextScanner ahead = *this;
  if (ahead.word() != keyword) return false;
  *this = ahead;
  return true;
}

bool TextScanner::at_word_before(std::string_view keyword, char punctuation) const {
  TextScanner ahead = *this;
  return ahead.word() == keyword && ahead.peek() == punctuation;
}

std::string TextScanner::quoted() {
  std::string text;
  while (true) {
    text += take(rest_.find_first_of("\"\\\n"));
    if (rest_.empty() || rest_.front() == '\n') fail("a string lacks its closing quote");
    if (take(1) == "\"") return text;
    const std::string_view escaped = take(1);
    text += escaped == "n" ? "\n" : escaped;
  }
}

std::string TextScanner::name() {
  if (accept('"')) return quoted();
  const std::string_view plain = word();
  if (plain.empty()) fail_expecting("a name");
  return std::string(plain);
}

std::string_view TextScanner::number() {
  if (!is_number_character(peek())) fail_expecting("a number");
  return take(std::find_if_not(rest_.begin(), rest_.end(), is_number_character) - rest_.begin());
}

std::string_view TextScanner::size() {
  peek();
  int depth = 0;
  bool in_quotes = false;
  for (size_t end = 0; end < rest_.size(); ++end) {
    const char c = rest_[end];
    if (c == '\'') in_quotes = !in_quotes;
    if (in_quotes) continue;
    if (c == '(') ++depth;
    if (c == ')') --depth;
    if (c == ']' || c == '\n' || (c == ',' && depth == 0)) return take(end);
  }
  fail_expecting("a size");
}

void TextScanner::fail_expecting(std::string_view what) {
  constexpr size_t kShownCharacters = 24;
  peek();
  if (rest_.empty()) fail("expected {}, but the text ends", what);
  fail("expected {} before '{}'", what, rest_.substr(0, std::min(rest_.find('\n'), kShownCharacters)));
}

}  // namespace edgewise
