#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "tensor/dtype.hpp"
#include "tensor/extents.hpp"
#include "tensor/type.hpp"

namespace edgewise {

/// An immutable, dense, row-major array. Copies share storage, which may be a mapped file.
class Tensor {
 public:
  /// An empty float32 vector.
  Tensor() = default;

  /// Shares `storage`, or copies it when it is not aligned for `dtype`. Fails unless its size fits exactly.
  Tensor(DType dtype, Extents extents, SharedBytes storage);

  static Tensor zeros(DType dtype, Extents extents);
  static Tensor copy_of(DType dtype, Extents extents, std::span<const std::byte> bytes);

  template <class T>
  static Tensor of(Extents extents, const std::vector<T>& values) {
    return copy_of(dtype_of<T>(), std::move(extents), std::as_bytes(std::span(values)));
  }

  template <class T>
  static Tensor list(const std::vector<T>& values) {
    return of({static_cast<int64_t>(values.size())}, values);
  }

  template <class T>
  static Tensor scalar(T value) {
    return copy_of(dtype_of<T>(), {}, std::as_bytes(std::span(&value, 1)));
  }

  /// These round or narrow each value to `dtype`, as `cast` does.
  static Tensor from_doubles(DType dtype, Extents extents, std::span<const double> values);
  static Tensor from_integers(DType dtype, Extents extents, std::span<const int64_t> values);

  DType dtype() const { return dtype_; }
  const Extents& extents() const { return extents_; }
  size_t rank() const { return extents_.size(); }
  int64_t count() const { return count_; }
  Type type() const { return {dtype_, shape_of(extents_)}; }

  std::span<const std::byte> bytes() const { return storage_.bytes; }

  /// The elements in place. Fails unless T is their type.
  template <class T>
  std::span<const T> values() const {
    expect_dtype(dtype_of<T>());
    return {reinterpret_cast<const T*>(storage_.bytes.data()), static_cast<size_t>(count_)};
  }

  /// The elements of any type, converted as `cast` does. Every integer type survives the trip through int64.
  std::vector<float> to_floats() const;
  std::vector<double> to_doubles() const;
  std::vector<int64_t> to_integers() const;

  /// ONNX's Cast: integers wrap, floats round to nearest, and floats become integers by truncating and saturating.
  Tensor cast(DType dtype) const;

  Tensor reshaped(Extents extents) const;

  /// Entries `begin` to `end` along axis 0, in the same storage.
  Tensor rows(int64_t begin, int64_t end) const;

  /// Equal in type, shape and every bit.
  bool operator==(const Tensor& other) const;
  uint64_t hash() const;

 private:
  void expect_dtype(DType dtype) const;

  DType dtype_ = DType::kFloat32;
  Extents extents_ = {0};
  int64_t count_ = 0;
  SharedBytes storage_;
};

/// A tensor while it is being filled. It starts as zeros.
class TensorDraft {
 public:
  TensorDraft(DType dtype, Extents extents);

  std::span<std::byte> bytes() { return {storage_.get(), size_}; }

  template <class T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(storage_.get()), size_ / sizeof(T)};
  }

  /// The draft must not be written afterwards.
  Tensor finish() const { return {dtype_, extents_, {{storage_.get(), size_}, storage_}}; }

 private:
  DType dtype_;
  Extents extents_;
  size_t size_;
  std::shared_ptr<std::byte> storage_;
};

/// Fails on overflow.
size_t count_bytes(DType dtype, std::span<const int64_t> extents);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace edgewise
