#include "ops/elementwise/symbolic.hpp"

#include <numeric>

#include "base/error.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

/// Open sizes are taken to be small enough for 32 bits, but for no narrower type.
bool fits(const Dim& element, DType dtype) {
  if (!element.is_static() && (size_of(dtype) < 4 || (!is_signed(dtype) && !element.is_non_negative()))) return false;
  const Dim sample = element.substitute([](const std::string&) { return std::optional<Dim>(1); });
  const IntegerRange range = range_of(dtype);
  return !sample.is_static() || (sample.value() >= range.lowest && sample.value() <= range.highest);
}

std::optional<Shape> broadcast_elements(const Fact& input, const Extents& extents) {
  const std::optional<Shape> elements = input.dims();
  if (!elements) return std::nullopt;
  for (const Dim& element : *elements) {
    if (!fits(element, input.type.dtype)) return std::nullopt;  // a large uint64 reads as negative
  }
  std::vector<int64_t> indices(elements->size());
  std::iota(indices.begin(), indices.end(), 0);
  const Tensor sources = broadcast_to(Tensor::of(extents_of(*input.type.shape), indices), extents);
  return permute(*elements, sources.values<int64_t>());
}

std::optional<Shape> apply_rule(const Inference& node, size_t input_count, ElementRule rule) {
  const Type& type = node.output().type;
  const Extents extents = extents_of(*type.shape);
  if (count_elements(extents) > kSmallTensor) return std::nullopt;
  std::vector<Shape> operands(count_elements(extents));
  for (size_t input = 0; input < input_count; ++input) {
    const std::optional<Shape> elements = broadcast_elements(node.input(input), extents);
    if (!elements) return std::nullopt;
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i].push_back((*elements)[i]);
    }
  }
  // An expression that grows too large turns into an unknown, which would wrongly count as not negative.
  const uint64_t unknowns_before = Dim::unknowns_made();
  Shape results;
  for (const Shape& arguments : operands) {
    const std::optional<Dim> result = rule(arguments);
    if (!result || result->has_unknown(unknowns_before) || !fits(*result, type.dtype)) return std::nullopt;
    results.push_back(*result);
  }
  return results;
}

}  // namespace

void propagate_elements(const Inference& node, size_t input_count, ElementRule rule) {
  bool any_symbolic = false;
  for (size_t i = 0; i < input_count; ++i) {
    any_symbolic = any_symbolic || node.input(i).elements;
  }
  if (!any_symbolic || is_float(node.output().type.dtype) || !node.output().type.is_static()) return;
  try {
    node.output().elements = apply_rule(node, input_count, rule);
  } catch (const Error& error) {
    // Sizes fail on overflow where tensors wrap around. The node is still valid, so leave its result to run time.
    if (error.kind() != ErrorKind::kBadInput) throw;
  }
}

}  // namespace edgewise::ops
