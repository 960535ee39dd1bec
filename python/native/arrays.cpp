#include "arrays.hpp"

#include <algorithm>

namespace edgewise::python {
namespace {

/// Copying more than this takes longer than handing over the GIL.
constexpr size_t kLongCopyBytes = 1 << 20;

std::optional<nb::dlpack::dtype_code> dlpack_code(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  if (dtype == DType::kBool) return Code::Bool;
  if (dtype == DType::kBfloat16) return Code::Bfloat;
  if (is_float(dtype)) return size_of(dtype) > 1 ? std::optional(Code::Float) : std::nullopt;
  return is_signed(dtype) ? Code::Int : Code::UInt;
}

}  // namespace

Borrowings::~Borrowings() {
  for (Py_buffer& buffer : buffers_) {
    PyBuffer_Release(&buffer);
  }
}

std::optional<Tensor> Borrowings::borrow(nb::handle array, DType dtype) {
  Py_buffer& buffer = buffers_.emplace_back();
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_ND) != 0) {
    PyErr_Clear();
    buffers_.pop_back();
    return std::nullopt;
  }
  const std::span bytes(static_cast<const std::byte*>(buffer.buf), static_cast<size_t>(buffer.len));
  return Tensor(dtype, Extents(buffer.shape, buffer.shape + buffer.ndim), {bytes, nullptr});
}

std::optional<Tensor> Borrowings::borrow_foreign(nb::handle object, DType dtype) {
  const std::optional<nb::dlpack::dtype_code> code = dlpack_code(dtype);
  Foreign array;
  if (!code || object.is_none() || !nb::try_cast(object, array, /*convert=*/false)) return std::nullopt;
  const nb::dlpack::dtype wanted{static_cast<uint8_t>(*code), static_cast<uint8_t>(bits_of(dtype)), 1};
  if (array.dtype() != wanted) return std::nullopt;
  foreign_.push_back(array);
  const std::span bytes(static_cast<const std::byte*>(array.data()), array.nbytes());
  return Tensor(dtype, Extents(array.shape_ptr(), array.shape_ptr() + array.ndim()), {bytes, nullptr});
}

Numpy::Numpy()
    : array_type_(nb::module_::import_("numpy").attr("ndarray")),
      empty_(nb::module_::import_("numpy").attr("empty")),
      dtype_key_(nb::steal(PyUnicode_InternFromString("dtype"))) {}

nb::handle Numpy::dtype_object(DType dtype) {
  nb::object& known = dtypes_[static_cast<size_t>(dtype)];
  if (!known.is_valid()) known = nb::module_::import_("edgewise.arrays").attr("dtype_named")(to_text(name_of(dtype)));
  return known;
}

bool Numpy::is_array_of(nb::handle object, DType dtype) {
  if (!object.type().is(array_type_)) return false;
  const nb::object own = nb::getattr(object, dtype_key_);
  return own.is(dtype_object(dtype)) || own.equal(dtype_object(dtype));
}

nb::object Numpy::copy_of(const Tensor& tensor) {
  nb::list shape;
  for (const int64_t size : tensor.extents()) {
    shape.append(size);
  }
  nb::object array = empty_(shape, dtype_object(tensor.dtype()));
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  {
    std::optional<Working> working;
    if (tensor.bytes().size() > kLongCopyBytes) working.emplace();
    std::ranges::copy(tensor.bytes(), static_cast<std::byte*>(buffer.buf));
  }
  PyBuffer_Release(&buffer);
  return array;
}

nb::object Numpy::copy_of(const Datum& datum) {
  if (datum.is_tensor()) return copy_of(datum.tensor());
  if (datum.is_nothing()) return nb::none();
  nb::list items;
  for (const Tensor& item : datum.sequence().items) {
    items.append(copy_of(item));
  }
  return items;
}

}  // namespace edgewise::python
