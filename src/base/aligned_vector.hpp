#pragma once

#include <new>
#include <vector>

#include "base/bytes.hpp"

namespace edgewise {

template <class T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <class Other>
  explicit CacheLineAllocator(const CacheLineAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    return static_cast<T*>(::operator new (count * sizeof(T), std::align_val_t{kAlignment}));
  }
  void deallocate(T* address, size_t /*count*/) { ::operator delete (address, std::align_val_t{kAlignment}); }
  bool operator==(const CacheLineAllocator&) const = default;
};

/// For what a kernel reads in its innermost loop, where a load across two cache lines costs as much as two.
template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace edgewise
