// Replaces every form of operator new and delete. Left alone, a sanitizer's own forms would meet blocks of these.

#include "runtime/allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

using std::align_val_t;
using std::nothrow_t;

std::atomic<int64_t> allocations = 0;

void* try_to_allocate(size_t size, align_val_t alignment = {}) noexcept {
  ++allocations;
  void* block = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
  return ::posix_memalign(&block, boundary, std::max<size_t>(size, 1)) == 0 ? block : nullptr;
}

void* allocate(size_t size, align_val_t alignment = {}) {
  void* block = try_to_allocate(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

int64_t edgewise::testing::allocations_so_far() { return allocations; }

// NOLINTBEGIN(readability-named-parameter): the unnamed ones only choose the overload
void* operator new(size_t size) { return allocate(size); }
void* operator new[](size_t size) { return allocate(size); }
void* operator new(size_t size, align_val_t to) { return allocate(size, to); }
void* operator new[](size_t size, align_val_t to) { return allocate(size, to); }
void* operator new(size_t size, const nothrow_t&) noexcept { return try_to_allocate(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return try_to_allocate(size); }
void* operator new(size_t size, align_val_t to, const nothrow_t&) noexcept { return try_to_allocate(size, to); }
void* operator new[](size_t size, align_val_t to, const nothrow_t&) noexcept { return try_to_allocate(size, to); }

void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t) noexcept { std::free(block); }
void operator delete(void* block, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, const nothrow_t&) noexcept { std::free(block); }
void operator delete[](void* block, const nothrow_t&) noexcept { std::free(block); }
void operator delete(void* block, align_val_t, const nothrow_t&) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t, const nothrow_t&) noexcept { std::free(block); }
// NOLINTEND(readability-named-parameter)
