#include "ops/classical/attributes.hpp"

#include "base/error.hpp"

namespace edgewise::ops {

void refuse_strings(NodeReader& node, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const std::optional<FieldValue> value = node.take(name);
    if (!value || as_strings(*value, name).empty()) continue;
    fail("'{}' holds strings, which are not supported; give each string a number, and export the model with those",
         name);
  }
}

void expect_same_lengths(std::initializer_list<ListLength> lists) {
  const ListLength& first = *lists.begin();
  for (const ListLength& list : lists) {
    if (list.length == first.length) continue;
    fail("'{}' and '{}' must be equally long, but have {} and {} entries", first.name, list.name, first.length,
         list.length);
  }
}

size_t checked_index(int64_t index, size_t count, std::string_view name) {
  if (index < 0 || static_cast<size_t>(index) >= count) {
    fail("'{}' holds {}, but must count from 0 to below {}", name, index, count);
  }
  return static_cast<size_t>(index);
}

}  // namespace edgewise::ops
