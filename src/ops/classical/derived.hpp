#pragma once

#include <mutex>
#include <optional>

namespace edgewise::ops {

/// A table that an operator works out from its attributes on first use, so that `infer` and `eval` need not on every
/// run. Attributes change only in a copy of an operator, so a copy starts without the table.
template <class Table>
class Derived {
 public:
  Derived() = default;
  Derived(const Derived& /*other*/) {}
  Derived& operator=(const Derived&) = delete;

  template <class Make>
  const Table& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!table_) table_.emplace(make());
    return *table_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Table> table_;
};

}  // namespace edgewise::ops
