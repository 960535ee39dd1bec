#include "base/arithmetic.hpp"

#include "base/error.hpp"

namespace edgewise {

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("the size {} + {} does not fit in 64 bits", a, b);
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("the size {} x {} does not fit in 64 bits", a, b);
  return product;
}

}  // namespace edgewise
