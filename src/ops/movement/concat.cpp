#include "ops/movement/concat.hpp"

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/steering.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

void append_along(Shape& joined, const Shape& part, size_t axis) {
  bool fits = part.size() == joined.size();
  for (size_t i = 0; fits && i < part.size(); ++i) {
    fits = i == axis || !differs(joined[i], part[i]);
  }
  if (!fits) {
    fail("the shapes {} and {} cannot be joined along axis {}", format_shape(joined), format_shape(part), axis);
  }

  for (size_t i = 0; i < part.size(); ++i) {
    if (i == axis) {
      joined[i] = joined[i] + part[i];
    } else if (part[i].is_static() || (joined[i].has_unknown() && !part[i].has_unknown())) {
      joined[i] = part[i];  // they must be equal, so keep the one that says more
    }
  }
}

bool divides(size_t parts, const Dim& size) {
  const auto divisor = static_cast<int64_t>(parts);
  return floor_div(size, divisor) * divisor == size;
}

Shape equal_parts(const Dim& size, size_t count, bool must_divide) {
  const auto parts = static_cast<int64_t>(count);
  Shape sizes(count, must_divide ? floor_div(size, parts) : ceil_div(size, parts));
  if (!must_divide) sizes.back() = size - sizes.front() * (parts - 1);
  if (size.is_static() && (sizes.back().value() < 0 || (must_divide && !divides(count, size)))) {
    fail("a size of {} cannot be split into {} equal parts", size.value(), count);
  }
  return sizes;
}

Shape given_parts(const Inference& node, const Dim& size) {
  const std::optional<Shape> sizes = list_sizes(node, 1);
  if (!sizes) return unknown_shape(node.output_count());
  if (sizes->size() != node.output_count()) {
    fail("there are {} sizes for {} outputs", sizes->size(), node.output_count());
  }
  Dim total = 0;
  for (const Dim& part : *sizes) {
    total = total + part;
  }
  Inference::expect_equal(total, size, "the sum of the parts and the size of the axis");
  return *sizes;
}

/// Before opset 18 a Split without sizes has no shorter last part, so spell them out where it has one.
void write_uneven_parts(NodeWriter& node, int64_t axis) {
  const std::optional<Shape> shape = input_type(node, 0).shape;
  if (!shape) return node.require_opset(18);
  const Dim& size = (*shape)[normalize_axis(axis, shape->size())];
  if (divides(node.output_count, size)) return;
  if (!size.is_static()) return node.require_opset(18);
  node.inputs.resize(2);
  node.inputs[1] = {.constant = Tensor::list(extents_of(equal_parts(size, node.output_count, false)))};
}

}  // namespace

void Concat::fields(Fields& field) { field("axis", axis); }

Traits Concat::traits() {
  return {.inputs = {1, kAnyNumber}, .moved_inputs = kAnyNumber, .quant_role = QuantRole::kTransparent};
}

void Concat::infer(Inference& node) const {
  for (size_t i = 1; i < node.input_count(); ++i) {
    node.expect_dtype(i, node.dtype(0));
  }
  Shape joined = node.shape(0);
  const size_t along = normalize_axis(axis, joined.size());
  for (size_t i = 1; i < node.input_count(); ++i) {
    append_along(joined, node.shape(i), along);
  }
  node.set_shape(joined);
}

void Concat::eval(Evaluation& node) const {
  std::vector<Tensor> parts;
  for (const Datum& input : node.inputs()) {
    parts.push_back(input.tensor());
  }
  node.set_output(concatenated(parts, normalize_axis(axis, parts.front().rank())));
}

void Concat::read(NodeReader& node) {
  if (node.opset < 4 && !node.take("axis")) axis = 1;
}

void Concat::write(NodeWriter& node) const {
  bfloat16_needs(node);
  node.set("axis", axis);
  write_axis_from_front(node, axis);
}

bool Concat::relayout(Relayout& layout) {
  axis = layout.moved_axis(axis);
  layout.transpose_all_inputs();
  return true;
}

void Split::fields(Fields& field) {
  field("axis", axis);
  field("must_divide", must_divide);
}

Traits Split::traits() {
  return {.inputs = {1, 2}, .outputs = {1, kAnyNumber}, .moved_inputs = 1, .quant_role = QuantRole::kTransparent};
}

void Split::infer(Inference& node) const {
  Shape shape = node.shape(0);
  const size_t along = normalize_axis(axis, shape.size());
  const Shape sizes =
      node.has(1) ? given_parts(node, shape[along]) : equal_parts(shape[along], node.output_count(), must_divide);
  for (size_t i = 0; i < sizes.size(); ++i) {
    shape[along] = sizes[i];
    node.set_shape(shape, i);
  }
}

void Split::eval(Evaluation& node) const {
  const Tensor& data = node.input(0);
  const size_t along = normalize_axis(axis, data.rank());
  StridedView view = {.strides = strides_of(data.extents())};
  for (size_t i = 0; i < node.output_count(); ++i) {
    view.extents = node.output_extents(i);
    node.set_output(materialize(data, view), i);
    view.offset += view.extents[along] * view.strides[along];
  }
}

void Split::read(NodeReader& node) {
  if (node.opset < 2 && node.has(1) && node.input(1).fact().constant) {
    // Opset 1 gave the sizes the type of the data.
    node.set_input(1, node.builder.constant(node.input(1).fact().constant->cast(DType::kInt64)));
  }
  if (node.opset < 13) node.move_to_input("split", 1);
  if (node.opset < 18) {
    const Shape* shape = node.input(0).shape();
    must_divide = !node.has(1) && (shape == nullptr || !(*shape)[normalize_axis(axis, shape->size())].is_static());
  } else if (const std::optional<FieldValue> declared = node.take("num_outputs")) {
    const int64_t count = as_integer(*declared, "num_outputs");
    if (count != static_cast<int64_t>(node.output_count)) {
      fail("num_outputs is {}, but there are {} outputs", count, node.output_count);
    }
  }
}

void Split::write(NodeWriter& node) const {
  bfloat16_needs(node);
  node.remove("must_divide");
  write_axis_from_front(node, axis);
  if (!node.has(1) && node.opset >= 18) node.set("num_outputs", static_cast<int64_t>(node.output_count));
  if (!node.has(1) && node.opset < 18 && !must_divide) write_uneven_parts(node, axis);
  node.move_to_attribute(1, "split", 13);
}

bool Split::relayout(Relayout& layout) {
  axis = layout.moved_axis(axis);
  layout.transpose_input(0);
  return true;
}

}  // namespace edgewise::ops
