#pragma once

#include "kernels/generic/vectors.hpp"

namespace edgewise::kernels {

/// Four vectors that go through each operation together, so that none waits for its own last result. As codes they
/// fill one register.
template <class Isa>
struct Block {
  static constexpr int64_t kFloats = 4 * kWidth;

  Floats a;
  Floats b;
  Floats c;
  Floats d;

  /// `vector_at` takes the index of a vector's first float.
  template <class VectorAt>
  [[gnu::always_inline]] static Block of(const VectorAt& vector_at) {
    return {vector_at(0), vector_at(kWidth), vector_at(2 * kWidth), vector_at(3 * kWidth)};
  }

  static Block all(float x) { return {splat(x), splat(x), splat(x), splat(x)}; }

  static Block at(const float* address) {
    return of([=](int64_t i) { return load<Floats>(address + i); });
  }

  void write(float* address) const {
    store(address, a);
    store(address + kWidth, b);
    store(address + 2 * kWidth, c);
    store(address + 3 * kWidth, d);
  }

  template <class Function, class... Others>
  [[gnu::always_inline]] Block map(const Function& function, const Others&... others) const {
    return {function(a, others.a...), function(b, others.b...), function(c, others.c...), function(d, others.d...)};
  }

  Block operator+(const Block& other) const { return {a + other.a, b + other.b, c + other.c, d + other.d}; }
  Block operator-(const Block& other) const { return {a - other.a, b - other.b, c - other.c, d - other.d}; }
  Block operator*(const Block& other) const { return {a * other.a, b * other.b, c * other.c, d * other.d}; }
  Block operator/(const Block& other) const { return {a / other.a, b / other.b, c / other.c, d / other.d}; }
  Block operator+(float x) const { return *this + all(x); }
  Block operator*(float x) const { return *this * all(x); }
  Block operator-() const { return {-a, -b, -c, -d}; }

  /// This times `factor` plus `addend`, rounded once.
  [[gnu::always_inline]] Block fma(const Block& factor, const Block& addend) const {
    return map(Isa::fma, factor, addend);
  }

  [[gnu::always_inline]] Block at_least(float low) const { return map(Isa::at_least, all(low)); }
  [[gnu::always_inline]] Block at_most(float high) const { return map(Isa::at_most, all(high)); }
  [[gnu::always_inline]] Block clamp(float low, float high) const { return at_least(low).at_most(high); }
};

/// Calls `visit(read, write)` for blocks that cover rows of `count` floats, however few. `read(row)` gives the block of
/// any such row, and `write(row, block)` stores it. Blocks may overlap, so a row that is read must not be written.
template <class Isa, class Visit>
[[gnu::always_inline]] static inline void for_each_block(int64_t count, const Visit& visit) {
  using Floats4 = Block<Isa>;
  if (count >= Floats4::kFloats) {
    for_each_span(count, Floats4::kFloats, [&](int64_t start) {
      visit([=](const float* row) { return Floats4::at(row + start); },
            [=](float* row, const Floats4& block) { block.write(row + start); });
    });
  } else if (count >= kWidth) {
    const auto start_of = [last = count - kWidth](int64_t i) { return smaller(i, last); };
    visit([=](const float* row) { return Floats4::of([=](int64_t i) { return load<Floats>(row + start_of(i)); }); },
          [=](float* row, const Floats4& block) {
            store(row, block.a);
            store(row + start_of(kWidth), block.b);
            store(row + start_of(2 * kWidth), block.c);
            store(row + start_of(3 * kWidth), block.d);
          });
  } else {
    for (int64_t i = 0; i < count; ++i) {
      visit([=](const float* row) { return Floats4::all(row[i]); },
            [=](float* row, const Floats4& block) { row[i] = block.a[0]; });
    }
  }
}

}  // namespace edgewise::kernels
