#include "ops/reduction/cumulative.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "ops/reduction/lanes.hpp"

namespace edgewise::ops {
namespace {

/// Sums are of type Total, which for integers is unsigned, so that they wrap.
template <class Total, class Element>
std::vector<Element> accumulated(const Cumulative& op, std::vector<Element> values, const Lanes& lanes) {
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    const int64_t first = lanes.offset(lane, 0);
    Total total = op.multiplies ? 1 : 0;
    for (int64_t i = 0; i < lanes.length; ++i) {
      Element& value = values[first + (op.reverse ? lanes.length - 1 - i : i) * lanes.inner];
      const Total next = op.multiplies ? total * static_cast<Total>(value) : total + static_cast<Total>(value);
      value = static_cast<Element>(op.exclusive ? total : next);
      total = next;
    }
  }
  return values;
}

}  // namespace

void Cumulative::fields(Fields& field) {
  field("exclusive", exclusive);
  field("reverse", reverse);
}

Traits Cumulative::traits() const { return {.inputs = {2, 2}, .since_opset = multiplies ? 26 : 11}; }

void Cumulative::infer(Inference& node) const {
  if (node.dtype(0) == DType::kBool) fail("{} is not defined for bool", name());
  expect_indices(node, 1);
  expect_one_number(node, 1, "the axis");
  node.set_shape(node.shape(0));
  if (const std::optional<std::vector<int64_t>> axis = node.integers(1)) normalize_axis(axis->front(), node.rank(0));
}

void Cumulative::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  if (x.count() == 0) return node.set_output(x);
  const size_t along = normalize_axis(node.input(1).to_integers().front(), x.rank());
  const Lanes lanes(x.extents(), along, along + 1);
  if (is_float(x.dtype())) return node.set_doubles(accumulated<double>(*this, x.to_doubles(), lanes));
  node.set_integers(accumulated<uint64_t>(*this, x.to_integers(), lanes));
}

void Cumulative::write(NodeWriter& node) {
  if (is_small_float(input_type(node, 0).dtype)) node.require_opset(14);
}

bool Cumulative::relayout(Relayout& layout) {
  if (layout.constant(1) == nullptr) return false;
  layout.transpose_input(0);
  layout.replace_input(1, moved_axes(layout, *layout.constant(1)));
  return true;
}

}  // namespace edgewise::ops
