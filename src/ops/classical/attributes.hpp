#pragma once

#include <initializer_list>

#include "ops/exchange.hpp"

// Checks on the long lists in which classical models keep their parameters.

namespace edgewise::ops {

/// Fails if the node has one of these attributes, which hold its labels or keys as strings.
void refuse_strings(NodeReader& node, std::initializer_list<std::string_view> names);

struct ListLength {
  std::string_view name;
  size_t length;
};

/// Fails unless all are as long as the first.
void expect_same_lengths(std::initializer_list<ListLength> lists);

/// Fails unless `index`, an entry of the attribute `name`, is from 0 to below `count`.
size_t checked_index(int64_t index, size_t count, std::string_view name);

}  // namespace edgewise::ops
