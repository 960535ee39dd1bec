#include "targets/vta/image_view.hpp"

#include <numeric>

#include "rewrite/rules/operands.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise::vta {
namespace {

constexpr size_t kRank = 4;

Value* viewed(Patch& patch, Value* value, const Extents& extents) {
  const Shape shape = shape_of(extents);
  while (*value->shape() != shape && rules::is_reshaping(value->producer()) &&
         value->producer()->input(0)->type().is_static()) {
    value = value->producer()->input(0);
  }
  return rules::reshaped(patch, value, shape);
}

}  // namespace

Value* to_image(Patch& patch, Value* value, size_t axis, int64_t samples) {
  Extents extents = extents_of(*value->shape());
  if (axis + 1 == extents.size()) {
    if (extents.size() == kRank) return value;
    const int64_t rows = count_elements(extents) / extents.back();
    const int64_t images = std::gcd(rows, samples);
    return viewed(patch, value, {images, 1, rows / images, extents.back()});
  }
  extents.insert(extents.begin() + 2, kRank - extents.size(), 1);
  if (extents[2] * extents[3] == 1) return viewed(patch, value, {extents[0], 1, 1, extents[1]});
  return transposed(patch, viewed(patch, value, extents), channels_to_last(kRank));
}

Value* from_image(Patch& patch, Value* image, const Value& original, size_t axis) {
  const Extents extents = extents_of(*original.shape());
  if (axis + 1 == extents.size()) return viewed(patch, image, extents);
  if (extents.size() == kRank && image->dtype() == DType::kInt8 && original.meaning() != nullptr) {
    patch.set_meaning(image, std::make_shared<Meaning>(original.meaning()->transposed(channels_to_last(kRank))));
  }
  const bool is_one_pixel = count_elements(extents) == extents[0] * extents[1];
  return viewed(patch, is_one_pixel ? image : transposed(patch, image, inverse(channels_to_last(kRank))), extents);
}

}  // namespace edgewise::vta
