#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/error.hpp"
#include "tensor/dim_algebra.hpp"

namespace edgewise {
namespace {

using Kind = DimAtom::Kind;

constexpr std::array<std::pair<Kind, std::string_view>, 4> kFunctions = {
    {{Kind::kFloorDiv, "floordiv"}, {Kind::kMin, "min"}, {Kind::kMax, "max"}, {Kind::kBroadcast, "broadcast"}}};

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Exporters put any text in a symbol's name. Names that are no plain word go in quotes, with quotes doubled.
std::string format_symbol(const std::string& name) {
  if (!name.empty() && !is_digit(name[0]) && std::all_of(name.begin(), name.end(), is_word_character)) return name;
  std::string quoted = "'";
  for (const char c : name) {
    quoted.append(c == '\'' ? 2 : 1, c);
  }
  return quoted + "'";
}

std::string format_atom(const DimAtom& atom) {
  for (const auto& [kind, name] : kFunctions) {
    if (atom.kind == kind) return fmt::format("{}({}, {})", name, atom.left.to_string(), atom.right.to_string());
  }
  return atom.kind == Kind::kSymbol ? format_symbol(atom.name) : "?";
}

void append_term(std::string& text, int64_t coefficient, const std::vector<DimAtom>& factors) {
  std::string product = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
  if (product == "1" && !factors.empty()) product.clear();
  for (const DimAtom& atom : factors) {
    product += product.empty() ? "" : "*";
    product += format_atom(atom);
  }
  if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
  if (text.empty() && coefficient < 0) text += "-";
  text += product;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Dim parse() {
    Dim dim = sum(0);
    if (!rest_.empty()) reject();
    return dim;
  }

 private:
  static constexpr int kMostDepth = 300;

  [[noreturn]] void reject() const { fail("cannot read '{}' as a size", whole_); }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool accept(char c) {
    skip_spaces();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char c) {
    if (!accept(c)) reject();
  }

  Dim sum(int depth) {
    if (depth > kMostDepth) reject();
    Dim total = accept('-') ? 0 - product(depth) : product(depth);
    while (true) {
      if (accept('+')) {
        total = total + product(depth);
      } else if (accept('-')) {
        total = total - product(depth);
      } else {
        return total;
      }
    }
  }

  Dim product(int depth) {
    Dim total = factor(depth);
    while (accept('*')) {
      total = total * factor(depth);
    }
    return total;
  }

  Dim quoted_symbol() {
    std::string name;
    while (true) {
      const size_t quote = rest_.find('\'');
      if (quote == std::string_view::npos) reject();
      const bool doubled = rest_.substr(quote).starts_with("''");
      name += rest_.substr(0, quote + (doubled ? 1 : 0));
      rest_.remove_prefix(quote + (doubled ? 2 : 1));
      if (!doubled) return Dim::symbol(name);
    }
  }

  Dim call(std::string_view function, int depth) {
    const Dim left = sum(depth + 1);
    expect(',');
    const Dim right = sum(depth + 1);
    expect(')');
    for (const auto& [kind, name] : kFunctions) {
      if (name == function) return DimAlgebra::apply(kind, left, right);
    }
    reject();
  }

  Dim factor(int depth) {
    if (accept('?')) return Dim::unknown();
    if (accept('\'')) return quoted_symbol();
    const std::string_view word(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_word_character));
    rest_.remove_prefix(word.size());
    if (word.empty()) reject();
    if (!is_digit(word[0])) return accept('(') ? call(word, depth) : Dim::symbol(std::string(word));
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error != std::errc() || end != word.data() + word.size()) reject();
    return number;
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Dim Dim::parse(std::string_view text) { return Parser(text).parse(); }

std::string Dim::to_string() const {
  std::string text;
  for (const DimTerm& term : DimAlgebra::terms(*this)) {
    append_term(text, term.coefficient, term.factors);
  }
  if (constant_ != 0 || text.empty()) append_term(text, constant_, {});
  return text;
}

}  // namespace edgewise
