#include "targets/vta/folding.hpp"

#include "base/arithmetic.hpp"
#include "targets/vta/tiling.hpp"

namespace edgewise::vta {
namespace {

ops::WindowAxis folded(const ops::WindowAxis& axis) {
  const int64_t kernel = ceil_divide(axis.kernel, axis.stride);
  return {.input = axis.output + kernel - 1, .output = axis.output, .kernel = kernel};
}

Tensor folded_weights(const Term& term, const Term& result) {
  const Extents& extents = term.weights.extents();
  TensorDraft draft(DType::kInt8, {extents[0], result.input.shape.channels, result.y.kernel, result.x.kernel});
  Extents index(extents.size(), 0);
  for (const int8_t weight : term.weights.values<int8_t>()) {
    const int64_t place = index[2] % term.y.stride * term.x.stride + index[3] % term.x.stride;
    const int64_t filter = index[0] * result.input.shape.channels + place * extents[1] + index[1];
    const int64_t tap = index[2] / term.y.stride * result.x.kernel + index[3] / term.x.stride;
    draft.values<int8_t>()[filter * result.y.kernel * result.x.kernel + tap] = weight;
    next_index(index, extents);
  }
  return draft.finish();
}

int64_t steps_per_result(const Config& config, const Term& term) {
  return term.y.kernel * term.x.kernel * ceil_divide(term.input.shape.channels, config.block());
}

}  // namespace

Fold fold_if_faster(const Config& config, Layer& layer, size_t term) {
  const Term plain = layer.terms[term];
  if (plain.groups > 1 || plain.shares_taps || plain.y.dilation > 1 || plain.x.dilation > 1) return {};
  // With more places than this it cannot pay, and the count of its channels might overflow.
  if (plain.y.stride * plain.x.stride > steps_per_result(config, plain) * config.block()) return {};
  Term result = plain;
  result.y = folded(plain.y);
  result.x = folded(plain.x);
  const ImageShape& shape = plain.input.shape;
  result.input.shape = {shape.batch, result.y.input, result.x.input, shape.channels * plain.y.stride * plain.x.stride};
  if (steps_per_result(config, result) >= steps_per_result(config, plain)) return {};
  result.weights = folded_weights(plain, result);
  layer.terms[term] = result;
  if (fits_device(config, layer)) return {plain.y.stride, plain.x.stride, plain.y.pad_begin, plain.x.pad_begin};
  layer.terms[term] = plain;
  return {};
}

}  // namespace edgewise::vta
