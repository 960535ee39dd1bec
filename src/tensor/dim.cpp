#include "tensor/dim.hpp"

#include <algorithm>
#include <atomic>
#include <compare>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "tensor/dim_algebra.hpp"

namespace edgewise {

struct Dim::Terms {
  std::vector<DimTerm> list;
  int64_t weight = 0;         // atoms, counted through nested expressions
  uint64_t last_unknown = 0;  // the highest serial among them
};

namespace {

using Kind = DimAtom::Kind;

/// Heavier expressions become unknowns, which bounds the cost and the recursion depth of everything here.
constexpr int64_t kMostAtoms = 256;

std::atomic<uint64_t> unknown_count = 0;

std::strong_ordering compare(const Dim& a, const Dim& b);

std::strong_ordering compare(const DimAtom& a, const DimAtom& b) {
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.kind == Kind::kSymbol) return a.name <=> b.name;
  if (a.kind == Kind::kUnknown) return a.serial <=> b.serial;
  const std::strong_ordering order = compare(a.left, b.left);
  return std::is_neq(order) ? order : compare(a.right, b.right);
}

std::strong_ordering compare(const std::vector<DimAtom>& a, const std::vector<DimAtom>& b) {
  if (a.size() != b.size()) return a.size() <=> b.size();
  for (size_t i = 0; i < a.size(); ++i) {
    if (const auto order = compare(a[i], b[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

std::strong_ordering compare(const Dim& a, const Dim& b) {
  const std::vector<DimTerm>& left = DimAlgebra::terms(a);
  const std::vector<DimTerm>& right = DimAlgebra::terms(b);
  if (left.size() != right.size()) return left.size() <=> right.size();
  for (size_t i = 0; i < left.size() && &left != &right; ++i) {
    if (left[i].coefficient != right[i].coefficient) return left[i].coefficient <=> right[i].coefficient;
    if (const auto order = compare(left[i].factors, right[i].factors); std::is_neq(order)) return order;
  }
  return DimAlgebra::constant(a) <=> DimAlgebra::constant(b);
}

Dim of_atom(DimAtom atom) { return DimAlgebra::sum(0, {DimTerm{1, {std::move(atom)}}}); }

Dim of_commutative(Kind kind, const Dim& a, const Dim& b) {
  const bool in_order = std::is_lt(compare(a, b));
  return of_atom({.kind = kind, .left = in_order ? a : b, .right = in_order ? b : a});
}

/// The terms, with the constant as one that has no factors.
std::vector<DimTerm> all_terms(const Dim& dim) {
  std::vector<DimTerm> terms = DimAlgebra::terms(dim);
  if (DimAlgebra::constant(dim) != 0) terms.push_back({DimAlgebra::constant(dim), {}});
  return terms;
}

/// The atom, if `dim` is that atom plus a constant.
const DimAtom* sole_atom(const Dim& dim) {
  const std::vector<DimTerm>& terms = DimAlgebra::terms(dim);
  const bool is_sole = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return is_sole ? terms[0].factors.data() : nullptr;
}

bool is_non_negative(const DimAtom& atom) {
  switch (atom.kind) {
    case Kind::kFloorDiv:
      return atom.left.is_non_negative();
    case Kind::kMin:
      return atom.left.is_non_negative() && atom.right.is_non_negative();
    case Kind::kMax:
      return atom.left.is_non_negative() || atom.right.is_non_negative();
    default:
      return true;
  }
}

/// Whether a <= b provably. Slices end at the largest int64, so the difference must not be taken blindly.
bool at_most(const Dim& a, const Dim& b) {
  constexpr int64_t kBeyondAnySize = int64_t{1} << 61;
  if (a.is_static() && b.is_static()) return a.value() <= b.value();
  if (DimAlgebra::constant(b) > kBeyondAnySize || DimAlgebra::constant(a) < -kBeyondAnySize) return true;
  if (DimAlgebra::constant(a) > kBeyondAnySize || DimAlgebra::constant(b) < -kBeyondAnySize) return false;
  return (b - a).is_non_negative();
}

Dim divide_by_integer(const Dim& a, int64_t divisor) {
  if (divisor <= 0) fail("a size is divided by {}", divisor);
  // Whole multiples of the divisor come out of the floor.
  std::vector<DimTerm> whole;
  std::vector<DimTerm> rest;
  int64_t common_factor = divisor;
  for (const DimTerm& term : all_terms(a)) {
    const int64_t signed_remainder = term.coefficient % divisor;
    const int64_t remainder = signed_remainder < 0 ? signed_remainder + divisor : signed_remainder;
    whole.push_back({floor_divide(term.coefficient, divisor), term.factors});
    rest.push_back({remainder, term.factors});
    if (!term.factors.empty()) common_factor = std::gcd(common_factor, remainder);
  }
  Dim quotient = DimAlgebra::sum(0, std::move(whole));
  if (common_factor == divisor) return quotient;

  for (DimTerm& term : rest) {
    term.coefficient /= common_factor;
  }
  divisor /= common_factor;
  const Dim numerator = DimAlgebra::sum(0, std::move(rest));
  const DimAtom* inner = sole_atom(numerator);
  if (inner != nullptr && inner->kind == Kind::kFloorDiv && inner->right.is_static()) {
    // Strided layers nest their floors: floor((floor(x / c) + k) / d) = floor((x + k c) / (c d)).
    return quotient + floor_div(inner->left + inner->right * DimAlgebra::constant(numerator), inner->right * divisor);
  }
  return quotient + of_atom({.kind = Kind::kFloorDiv, .left = numerator, .right = divisor});
}

/// Removes `factors` from every term of `dim`, if every term has them.
std::optional<Dim> without_factors(const Dim& dim, const std::vector<DimAtom>& factors) {
  std::vector<DimTerm> terms = all_terms(dim);
  for (DimTerm& term : terms) {
    for (const DimAtom& factor : factors) {
      const auto found = std::find_if(term.factors.begin(), term.factors.end(),
                                      [&](const DimAtom& other) { return std::is_eq(compare(other, factor)); });
      if (found == term.factors.end()) return std::nullopt;
      term.factors.erase(found);
    }
  }
  return DimAlgebra::sum(0, std::move(terms));
}

/// a / divisor where that is a polynomial, by long division on the leading terms.
std::optional<Dim> divide_exactly(Dim a, const Dim& divisor) {
  const DimTerm& leading = DimAlgebra::terms(divisor).back();
  Dim quotient = 0;
  for (int step = 0; step < kMostAtoms && !a.is_static(); ++step) {
    const DimTerm& top = DimAlgebra::terms(a).back();
    if (leading.coefficient <= 0 || top.coefficient % leading.coefficient != 0) return std::nullopt;
    const Dim scaled = DimAlgebra::sum(0, {DimTerm{top.coefficient / leading.coefficient, top.factors}});
    const std::optional<Dim> part = without_factors(scaled, leading.factors);
    if (!part) return std::nullopt;
    quotient = quotient + *part;
    a = a - *part * divisor;
  }
  return a == 0 ? std::optional(quotient) : std::nullopt;
}

}  // namespace

const std::vector<DimTerm>& DimAlgebra::terms(const Dim& dim) {
  static const std::vector<DimTerm> none;
  return dim.terms_ ? dim.terms_->list : none;
}

Dim DimAlgebra::sum(int64_t constant, std::vector<DimTerm> terms) {
  std::sort(terms.begin(), terms.end(),
            [](const DimTerm& a, const DimTerm& b) { return std::is_lt(compare(a.factors, b.factors)); });
  Dim::Terms merged;
  for (DimTerm& term : terms) {
    if (term.factors.empty()) {
      constant = checked_add(constant, term.coefficient);
    } else if (!merged.list.empty() && std::is_eq(compare(merged.list.back().factors, term.factors))) {
      merged.list.back().coefficient = checked_add(merged.list.back().coefficient, term.coefficient);
    } else {
      merged.list.push_back(std::move(term));
    }
  }
  std::erase_if(merged.list, [](const DimTerm& term) { return term.coefficient == 0; });

  for (const DimTerm& term : merged.list) {
    for (const DimAtom& atom : term.factors) {
      merged.weight += 1;
      merged.last_unknown = std::max(merged.last_unknown, atom.serial);
      for (const Dim* argument : {&atom.left, &atom.right}) {
        if (argument->is_static()) continue;
        merged.weight += argument->terms_->weight;
        merged.last_unknown = std::max(merged.last_unknown, argument->terms_->last_unknown);
      }
    }
  }
  if (merged.weight > kMostAtoms) return Dim::unknown();
  Dim result = constant;
  if (!merged.list.empty()) result.terms_ = std::make_shared<const Dim::Terms>(std::move(merged));
  return result;
}

Dim DimAlgebra::apply(Kind function, const Dim& left, const Dim& right) {
  switch (function) {
    case Kind::kFloorDiv:
      return floor_div(left, right);
    case Kind::kMin:
      return min(left, right);
    case Kind::kMax:
      return max(left, right);
    default:
      return broadcast(left, right);
  }
}

Dim Dim::symbol(std::string name) { return of_atom({.kind = Kind::kSymbol, .name = std::move(name)}); }

Dim Dim::unknown() { return of_atom({.kind = Kind::kUnknown, .serial = ++unknown_count}); }

uint64_t Dim::unknowns_made() { return unknown_count; }

bool Dim::has_unknown(uint64_t since) const { return terms_ && terms_->last_unknown > since; }

int64_t Dim::value() const {
  if (!is_static()) fail("the size {} must be fixed here; give the input's shape with --shape", to_string());
  return constant_;
}

std::optional<std::string> Dim::symbol_name() const {
  const DimAtom* atom = sole_atom(*this);
  if (atom == nullptr || atom->kind != Kind::kSymbol || constant_ != 0) return std::nullopt;
  return atom->name;
}

bool Dim::is_non_negative() const {
  for (const DimTerm& term : DimAlgebra::terms(*this)) {
    if (term.coefficient < 0) return false;
    if (!std::all_of(term.factors.begin(), term.factors.end(), edgewise::is_non_negative)) return false;
  }
  return constant_ >= 0;
}

Dim Dim::substitute(FunctionRef<std::optional<Dim>(const std::string&)> lookup) const {
  Dim result = constant_;
  for (const DimTerm& term : DimAlgebra::terms(*this)) {
    Dim product = term.coefficient;
    for (const DimAtom& atom : term.factors) {
      if (atom.kind == Kind::kSymbol) {
        product = product * lookup(atom.name).value_or(of_atom(atom));
      } else if (atom.kind == Kind::kUnknown) {
        product = product * of_atom(atom);
      } else {
        product = product * DimAlgebra::apply(atom.kind, atom.left.substitute(lookup), atom.right.substitute(lookup));
      }
    }
    result = result + product;
  }
  return result;
}

bool operator==(const Dim& a, const Dim& b) {
  return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || std::is_eq(compare(a, b)));
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_static() || b.is_static()) {
    Dim sum = a.is_static() ? b : a;
    sum.constant_ = checked_add(a.constant_, b.constant_);
    return sum;
  }
  std::vector<DimTerm> terms = a.terms_->list;
  terms.insert(terms.end(), b.terms_->list.begin(), b.terms_->list.end());
  return DimAlgebra::sum(checked_add(a.constant_, b.constant_), std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return checked_multiply(a.constant_, b.constant_);
  if (a == 1 || b == 1) return a == 1 ? b : a;
  std::vector<DimTerm> products;
  const std::vector<DimTerm> right_terms = all_terms(b);
  for (const DimTerm& left : all_terms(a)) {
    for (const DimTerm& right : right_terms) {
      DimTerm& product = products.emplace_back();
      product.coefficient = checked_multiply(left.coefficient, right.coefficient);
      std::merge(left.factors.begin(), left.factors.end(), right.factors.begin(), right.factors.end(),
                 std::back_inserter(product.factors),
                 [](const DimAtom& x, const DimAtom& y) { return std::is_lt(compare(x, y)); });
    }
  }
  return DimAlgebra::sum(0, std::move(products));
}

bool differs(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return a != b;
  const Dim difference = a - b;
  return (difference - 1).is_non_negative() || (-1 - difference).is_non_negative();
}

Dim floor_div(const Dim& a, const Dim& divisor) {
  if (divisor.is_static()) {
    if (a.is_static() && divisor.value() > 0) return floor_divide(a.value(), divisor.value());
    return divide_by_integer(a, divisor.value());
  }
  if (const std::optional<Dim> quotient = divide_exactly(a, divisor)) return *quotient;
  const std::vector<DimTerm> divisor_terms = all_terms(divisor);
  if (divisor_terms.size() == 1 && divisor_terms[0].coefficient > 0) {
    const std::optional<Dim> reduced = without_factors(a, divisor_terms[0].factors);
    if (reduced) return floor_div(*reduced, divisor_terms[0].coefficient);
  }
  return of_atom({.kind = Kind::kFloorDiv, .left = a, .right = divisor});
}

Dim ceil_div(const Dim& a, const Dim& divisor) { return floor_div(a + (divisor - 1), divisor); }

Dim min(const Dim& a, const Dim& b) {
  if (at_most(a, b)) return a;
  return at_most(b, a) ? b : of_commutative(Kind::kMin, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (at_most(a, b)) return b;
  return at_most(b, a) ? a : of_commutative(Kind::kMax, a, b);
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_static() && b.is_static()) fail("sizes {} and {} cannot be broadcast together", a.value(), b.value());
  if (differs(a, 1) && !b.is_static()) return a;
  if (differs(b, 1)) return b;
  if (a.is_static()) return a;
  const auto already_holds = [](const Dim& whole, const Dim& part) {
    const DimAtom* atom = DimAlgebra::constant(whole) == 0 ? sole_atom(whole) : nullptr;
    return atom != nullptr && atom->kind == Kind::kBroadcast && (atom->left == part || atom->right == part);
  };
  if (already_holds(a, b)) return a;
  return already_holds(b, a) ? b : of_commutative(Kind::kBroadcast, a, b);
}

}  // namespace edgewise
