#pragma once

#include <vector>

#include "tensor/dim.hpp"

// The representation of Dim, shared by its arithmetic and its text form only.

namespace edgewise {

/// A factor that polynomial arithmetic cannot look into.
struct DimAtom {
  enum class Kind { kSymbol, kUnknown, kFloorDiv, kMin, kMax, kBroadcast };

  Kind kind = Kind::kSymbol;
  std::string name;     // of a symbol
  uint64_t serial = 0;  // of an unknown
  Dim left = 0;         // the arguments of a function
  Dim right = 0;
};

struct DimTerm {
  int64_t coefficient = 1;       // never zero
  std::vector<DimAtom> factors;  // sorted, never empty
};

class DimAlgebra {
 public:
  static int64_t constant(const Dim& dim) { return dim.constant_; }

  /// Sorted by their factors, which are distinct.
  static const std::vector<DimTerm>& terms(const Dim& dim);

  /// Sorts and merges the terms. One with no factors joins the constant.
  static Dim sum(int64_t constant, std::vector<DimTerm> terms);

  /// The canonical form of one of the functions of two arguments.
  static Dim apply(DimAtom::Kind function, const Dim& left, const Dim& right);
};

}  // namespace edgewise
