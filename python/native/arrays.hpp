#pragma once

#include <array>
#include <deque>

#include <nanobind/ndarray.h>

#include "bridge.hpp"
#include "tensor/datum.hpp"

namespace edgewise::python {

/// Keeps the memory of some arrays where it is, while Tensors lie in it.
class Borrowings {
 public:
  Borrowings() = default;
  Borrowings(const Borrowings&) = delete;
  Borrowings& operator=(const Borrowings&) = delete;
  ~Borrowings();

  /// Nothing unless the array is dense and row-major. Its elements are of that type.
  std::optional<Tensor> borrow(nb::handle array, DType dtype);

  /// Nothing unless it speaks DLPack, and is a dense array of that type in the processor's memory.
  std::optional<Tensor> borrow_foreign(nb::handle object, DType dtype);

 private:
  using Foreign = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  std::deque<Py_buffer> buffers_;
  std::vector<Foreign> foreign_;
};

/// NumPy, through its Python interface. That costs a fraction of a microsecond, and ties us to no version of it.
class Numpy {
 public:
  Numpy();

  bool is_array_of(nb::handle object, DType dtype);

  /// A new array, a list of those, or None.
  nb::object copy_of(const Datum& datum);

 private:
  nb::handle dtype_object(DType dtype);
  nb::object copy_of(const Tensor& tensor);

  nb::object array_type_;
  nb::object empty_;
  nb::object dtype_key_;
  std::array<nb::object, UINT8_MAX + 1> dtypes_;  // by code, as they are needed
};

}  // namespace edgewise::python
