#include "ops/transformer/operands.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/movement/reshape.hpp"

namespace edgewise::ops {
namespace {

/// Reshape's way to say `target` with 0 and -1, if it has one.
std::optional<std::vector<int64_t>> constant_target(const Shape& input, const Shape& target) {
  std::vector<int64_t> entries;
  for (const Dim& size : target) {
    const size_t axis = entries.size();
    const bool is_copied = axis < input.size() && input[axis] == size;
    if (size == 0 && !is_copied) return std::nullopt;
    entries.push_back(size.is_static() ? size.value() : is_copied ? 0 : -1);
  }
  const auto open_entries = std::count(entries.begin(), entries.end(), -1);
  // A -1 takes whatever is left, and so would hide sizes that do not fit.
  if (open_entries > 1 || (open_entries == 1 && product(input) != product(target))) return std::nullopt;
  return entries;
}

}  // namespace

Operands::Operands(Builder& builder, const std::vector<Operand*>& inputs) : builder_(&builder), inputs_(inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (has(i) && !inputs[i]->type().is_tensor()) {
      fail("input {} must be a tensor, but is {}", i, inputs[i]->type().to_string());
    }
  }
}

Term Operands::operator[](size_t index) const {
  if (!has(index)) fail("input {} is missing", index);
  return {*builder_, inputs_[index]};
}

bool Operands::have_ranks() const {
  return std::all_of(inputs_.begin(), inputs_.end(),
                     [](const Operand* input) { return input == nullptr || input->shape() != nullptr; });
}

Term Operands::of_rank(size_t index, std::string_view name, size_t least, size_t most) const {
  const Term input = (*this)[index];
  if (rank_of(input) < least || rank_of(input) > most) {
    const std::string ranks = least == most ? std::to_string(least) : fmt::format("{} to {}", least, most);
    fail("'{}' must have {} axes, but has the shape {}", name, ranks, format_shape(*input->shape()));
  }
  return input;
}

Term size_along(const Term& x, size_t axis) {
  const Dim& size = dim_of(x, axis);
  return size.is_static() ? x.list({size.value()}) : x.size(static_cast<int64_t>(axis));
}

Term with_sizes(const Term& x, const std::vector<Term>& sizes) {
  Shape target;
  for (const Term& size : sizes) {
    const std::optional<Shape> known = size->fact().dims();
    target.push_back(known ? known->front() : Dim::unknown());
  }
  if (target == *x->shape()) return x;
  if (const auto entries = constant_target(*x->shape(), target)) return x.reshape(*entries);
  return x.apply(Reshape{.allowzero = true}, {concat(sizes, 0)});
}

}  // namespace edgewise::ops
