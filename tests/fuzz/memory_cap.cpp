#include "memory_cap.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

constexpr size_t kLargestBlock = size_t{16} << 20;

std::atomic<int> living_caps = 0;

bool is_refused(size_t count, size_t size) { return living_caps > 0 && size != 0 && count > kLargestBlock / size; }

}  // namespace

edgewise::fuzz::MemoryCap::MemoryCap() { ++living_caps; }
edgewise::fuzz::MemoryCap::~MemoryCap() { --living_caps; }

extern "C" void* __real_calloc(size_t count, size_t size);

extern "C" void* __wrap_calloc(size_t count, size_t size) {
  return is_refused(count, size) ? nullptr : __real_calloc(count, size);
}

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return is_refused(1, size) ? nullptr : std::malloc(size);
}

void* operator new(size_t size) {
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
