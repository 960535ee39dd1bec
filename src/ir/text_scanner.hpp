#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The words and punctuation of the text form, shared by its printer and its parser only.

namespace edgewise {

/// In double quotes, with escapes that TextScanner reads back.
std::string quote_text(std::string_view text);

/// A value's name: as it is, if it is a plain word and no keyword, and otherwise in quotes.
std::string format_name(const std::string& name);

/// Every method first skips spaces and comments. A copy is a way to look ahead.
class TextScanner {
 public:
  explicit TextScanner(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  /// The next character, or 0 at the end.
  char peek();
  bool accept(char punctuation);
  void expect(char punctuation);

  /// Empty unless a word comes next.
  std::string_view word();
  bool accept_word(std::string_view keyword);
  bool at_word_before(std::string_view keyword, char punctuation) const;

  /// A word, or a string in double quotes.
  std::string name();

  /// The characters of a number, `inf` and `nan` included.
  std::string_view number();

  /// The characters of one size in a shape, for Dim::parse.
  std::string_view size();

  [[noreturn]] void fail_expecting(std::string_view what);

 private:
  std::string_view take(size_t count);
  std::string quoted();

  std::string_view rest_;
  int line_ = 1;
};

}  // namespace edgewise
