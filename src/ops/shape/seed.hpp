#pragma once

#include "ops/exchange.hpp"

namespace edgewise::ops {

/// The attribute `seed`. With one, a node gives the same numbers in every run; without, new ones.
template <class Number>
struct Seed {
  Number value = 0;
  bool is_given = false;  // tells a seed of 0 from none

  bool exists() const { return is_given || value != 0; }

  void fields(Fields& field) {
    field("seed", value);
    field("has_seed", is_given);
  }

  void read(NodeReader& node) { is_given = node.take("seed").has_value(); }

  void write(NodeWriter& node) const {
    node.remove("has_seed");
    if (is_given) node.set("seed", value);
  }
};

}  // namespace edgewise::ops
