#include "tensor/datum.hpp"

#include "base/error.hpp"

namespace edgewise {

const Tensor& Datum::tensor() const {
  if (!is_tensor()) fail("expected a tensor, but got {}", type().to_string());
  return std::get<Tensor>(content_);
}

const Datum::Sequence& Datum::sequence() const {
  if (is_tensor() || is_nothing()) fail("expected a sequence, but got {}", type().to_string());
  return std::get<Sequence>(content_);
}

Type Datum::type() const {
  if (is_nothing()) return {.is_optional = true};
  if (is_tensor()) return tensor().type();
  return {.dtype = sequence().dtype, .is_sequence = true};
}

}  // namespace edgewise
