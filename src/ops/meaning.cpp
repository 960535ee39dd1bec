#include "ops/meaning.hpp"

#include "base/error.hpp"
#include "tensor/movement.hpp"
#include "tensor/rounding.hpp"

namespace edgewise {
namespace {

void expect_fit(const Meaning& meaning, const Tensor& tensor) {
  if (meaning.permutation.empty()) return;
  if (meaning.permutation.size() != tensor.rank() || !is_permutation(meaning.permutation)) {
    fail("the stored layout of '{}' does not fit its {} axes", meaning.value, tensor.rank());
  }
}

/// One for each element, or none at all.
std::vector<float> spread_factors(const Meaning& meaning, const Extents& extents) {
  if (!meaning.factors) return {};
  const Shape shape = shape_of(extents);
  if (broadcast(shape, shape_of(meaning.factors->extents())) != shape) {
    fail("the channel factors of '{}' do not fit its shape {}", meaning.value, format_extents(extents));
  }
  return broadcast_to(*meaning.factors, extents).to_floats();
}

}  // namespace

Meaning Meaning::transposed(const Permutation& further) const {
  Meaning result = *this;
  result.permutation = permutation.empty() ? further : permute(permutation, further);
  return result;
}

Tensor Meaning::decode(const Tensor& stored) const {
  expect_fit(*this, stored);
  const Tensor upright = permutation.empty() ? stored : edgewise::transposed(stored, inverse(permutation));
  std::vector<float> numbers = upright.to_floats();
  const std::vector<float> spread = spread_factors(*this, upright.extents());
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = (numbers[i] - static_cast<float>(zero_point)) * scale * (spread.empty() ? 1 : spread[i]);
  }
  return Tensor::of(upright.extents(), numbers);
}

Tensor Meaning::encode(const Tensor& original, DType dtype) const {
  expect_fit(*this, original);
  std::vector<float> numbers = original.to_floats();
  const std::vector<float> spread = spread_factors(*this, original.extents());
  const std::optional<IntegerRange> codes = is_integer(dtype) ? std::optional(range_of(dtype)) : std::nullopt;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const float steps = numbers[i] / (spread.empty() ? 1 : spread[i]) / scale;
    numbers[i] = codes ? static_cast<float>(round_and_saturate(steps, zero_point, *codes)) : steps;
  }
  const Tensor upright = Tensor::of(original.extents(), numbers).cast(dtype);
  return permutation.empty() ? upright : edgewise::transposed(upright, permutation);
}

}  // namespace edgewise
