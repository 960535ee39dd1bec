// Refuses large blocks, as a small board would. A sound file may ask for gigabytes, and filling them finds nothing.

#include <cstdlib>
#include <new>

namespace {

constexpr size_t kLargestBlock = size_t{16} << 20;

}  // namespace

extern "C" void* __real_calloc(size_t count, size_t size);

extern "C" void* __wrap_calloc(size_t count, size_t size) {
  return size != 0 && count > kLargestBlock / size ? nullptr : __real_calloc(count, size);
}

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return size > kLargestBlock ? nullptr : std::malloc(size);
}

void* operator new(size_t size) {
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
