#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"

namespace edgewise {

/// A size: an integer, or an expression of sizes that are known only at run time, such as `floordiv(height + 1, 2)`.
///
/// Expressions are kept in a canonical form, a polynomial over symbols and a few functions, so `==` means "provably
/// equal". Its negation only means "not known to be equal"; see `differs`. Symbols stand for sizes and are never
/// negative.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}

  static Dim symbol(std::string name);

  /// A size that depends on data. It equals only its own copies.
  static Dim unknown();

  /// Reads what `to_string` writes.
  static Dim parse(std::string_view text);

  bool is_static() const { return terms_ == nullptr; }

  /// Fails unless static.
  int64_t value() const;

  /// The name, if this is exactly one named symbol.
  std::optional<std::string> symbol_name() const;

  /// Whether an `unknown()` appears in it: any at all, or one made after `unknowns_made()` returned `since`.
  bool has_unknown(uint64_t since = 0) const;
  static uint64_t unknowns_made();

  /// Whether it is provably at least zero.
  bool is_non_negative() const;

  /// Replaces each symbol for which `lookup` has an answer.
  Dim substitute(FunctionRef<std::optional<Dim>(const std::string& name)> lookup) const;

  std::string to_string() const;

  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);

 private:
  friend class DimAlgebra;
  struct Terms;

  int64_t constant_;
  std::shared_ptr<const Terms> terms_;
};

/// Whether the two are provably unequal.
bool differs(const Dim& a, const Dim& b);

/// The divisor is positive.
Dim floor_div(const Dim& a, const Dim& divisor);
Dim ceil_div(const Dim& a, const Dim& divisor);

Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

/// The size that the two broadcast to. Fails when they provably cannot.
Dim broadcast(const Dim& a, const Dim& b);

}  // namespace edgewise
