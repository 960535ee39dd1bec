#include "ops/elementwise/binary.hpp"

#include <array>
#include <numeric>

#include "base/error.hpp"
#include "ops/elementwise/binary_math.hpp"
#include "ops/elementwise/symbolic.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/evaluation.hpp"
#include "ops/movement/old_opsets.hpp"
#include "ops/movement/reshape.hpp"
#include "ops/term.hpp"
#include "tensor/movement.hpp"

namespace edgewise::ops {
namespace {

using Kind = Binary::Kind;

enum class Family { kArithmetic, kBitwise, kComparison, kLogic, kVariadic };

/// Stands for the opset that first allows a type, where none does.
constexpr int kNever = NodeWriter::kNoOpset;

struct Description {
  std::string_view name;
  Family family;
  int since_opset;
  int wide_integers_since;    // 32 and 64 bits
  int narrow_integers_since;  // 8 and 16 bits
  int bfloat16_since;
};

/// In the order of Kind.
constexpr std::array<Description, kBinaryKinds> kDescriptions = {{
    {"Add", Family::kArithmetic, 1, 6, 14, 13},          {"And", Family::kLogic, 1, kNever, kNever, kNever},
    {"BitShift", Family::kBitwise, 11, 11, 11, kNever},  {"BitwiseAnd", Family::kBitwise, 18, 18, 18, kNever},
    {"BitwiseOr", Family::kBitwise, 18, 18, 18, kNever}, {"BitwiseXor", Family::kBitwise, 18, 18, 18, kNever},
    {"Div", Family::kArithmetic, 1, 6, 14, 13},          {"Equal", Family::kComparison, 1, 1, 11, 13},
    {"Greater", Family::kComparison, 1, 9, 9, 13},       {"GreaterOrEqual", Family::kComparison, 12, 12, 12, 16},
    {"Less", Family::kComparison, 1, 9, 9, 13},          {"LessOrEqual", Family::kComparison, 12, 12, 12, 16},
    {"Max", Family::kVariadic, 1, 12, 12, 13},           {"Mean", Family::kVariadic, 1, kNever, kNever, 13},
    {"Min", Family::kVariadic, 1, 12, 12, 13},           {"Mod", Family::kArithmetic, 10, 10, 10, 13},
    {"Mul", Family::kArithmetic, 1, 6, 14, 13},          {"Or", Family::kLogic, 1, kNever, kNever, kNever},
    {"Pow", Family::kArithmetic, 1, 12, kNever, 13},     {"PRelu", Family::kArithmetic, 1, 9, kNever, 16},
    {"Sub", Family::kArithmetic, 1, 6, 14, 13},          {"Sum", Family::kVariadic, 1, kNever, kNever, 13},
    {"Xor", Family::kLogic, 1, kNever, kNever, kNever},
}};

constexpr std::array<std::string_view, 2> kDirectionNames = {"LEFT", "RIGHT"};

const Description& describe(Kind kind) { return kDescriptions.at(static_cast<size_t>(kind)); }

/// The first opset in which input 0 may have this type.
int first_opset_for(Kind kind, DType dtype) {
  const Description& description = describe(kind);
  if (dtype == DType::kUnknown) return description.since_opset;
  if (dtype == DType::kBool) return description.family == Family::kLogic || kind == Kind::kEqual ? 1 : kNever;
  if (description.family == Family::kLogic) return kNever;
  if (description.family == Family::kBitwise && is_float(dtype)) return kNever;
  if (kind == Kind::kBitShift && is_signed(dtype)) return kNever;
  if (dtype == DType::kBfloat16) return description.bfloat16_since;
  if (kind == Kind::kEqual && dtype != DType::kInt32 && dtype != DType::kInt64) return 11;
  if (is_float(dtype)) return description.since_opset;
  if (kind == Kind::kPow && !is_signed(dtype)) return kNever;
  return size_of(dtype) >= 4 ? description.wide_integers_since : description.narrow_integers_since;
}

void check_dtypes(const Binary& op, const Inference& node) {
  const DType dtype = node.dtype(0);
  if (first_opset_for(op.kind, dtype) == kNever) fail("{} is not defined for {}", op.name(), name_of(dtype));
  if (op.kind == Kind::kMod && is_float(dtype) && !op.fmod) fail("Mod of floats needs the attribute fmod = 1");
  for (size_t i = 1; i < node.input_count(); ++i) {
    const bool is_exponent = op.kind == Kind::kPow && node.dtype(i) != DType::kBool;
    if (!is_exponent) node.expect_dtype(i, dtype);
  }
}

/// PRelu's slope broadcasts to the data, but not the other way round.
void check_slope(const Shape& data, const Shape& slope) {
  bool fits = slope.size() <= data.size();
  for (size_t back = 1; fits && back <= slope.size(); ++back) {
    const Dim& size = slope[slope.size() - back];
    fits = !differs(size, 1) || !differs(size, data[data.size() - back]);
  }
  if (!fits) fail("a slope of shape {} does not fit data of shape {}", format_shape(slope), format_shape(data));
}

void eval_floats(const Binary& op, const Evaluation& node) {
  const Extents extents = node.output_extents();
  std::vector<double> results = broadcast_to(node.input(0), extents).to_doubles();
  for (size_t input = 1; input < node.inputs().size(); ++input) {
    const std::vector<double> operands = broadcast_to(node.input(input), extents).to_doubles();
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = combine_floats(op, results[i], operands[i]);
    }
  }
  if (op.kind == Kind::kMean) {
    for (double& result : results) {
      result /= static_cast<double>(node.inputs().size());
    }
  }
  node.set_doubles(results);
}

void eval_integers(const Binary& op, const Evaluation& node) {
  const Extents extents = node.output_extents();
  std::vector<int64_t> results = broadcast_to(node.input(0), extents).to_integers();
  for (size_t input = 1; input < node.inputs().size(); ++input) {
    const bool is_unsigned = !is_signed(node.input(input).dtype());
    const std::vector<int64_t> operands = broadcast_to(node.input(input), extents).to_integers();
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = combine_integers(op, results[i], operands[i], is_unsigned);
    }
  }
  node.set_integers(results);
}

/// Before opset 7, input 1 could line up with any axis of input 0. Trailing unit axes make NumPy's rule do the same.
void align_with_axis(NodeReader& node, int64_t axis) {
  const Shape* data = node.input(0).shape();
  const Shape* operand = node.input(1).shape();
  if (operand != nullptr && product(*operand) == 1) return;
  if (data == nullptr || operand == nullptr) {
    fail("broadcasting along axis {} needs inputs of known rank; give the model's shapes with --shape", axis);
  }
  const size_t end = normalize_axis(axis, data->size()) + operand->size();
  if (end > data->size()) {
    fail("the shape {} does not fit into {} from axis {}", format_shape(*operand), format_shape(*data), axis);
  }
  if (end == data->size()) return;
  std::vector<int64_t> axes(data->size() - end);
  std::iota(axes.begin(), axes.end(), std::ssize(*operand));
  node.set_input(1, node.builder.build(Unsqueeze{}, {node.inputs[1], node.builder.constant(Tensor::list(axes))}));
}

bool may_broadcast(const NodeWriter& node) {
  const std::optional<Shape> first = input_type(node, 0).shape;
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (!first || input_type(node, i).shape != first) return true;
  }
  return false;
}

/// Before opset 11 floats could only be ordered.
Term spell_equal_floats(const Term& a, const Term& b) {
  const Term is_ordered = a.apply(Kind::kLess, b).apply(Kind::kOr, a.apply(Kind::kGreater, b));
  const Term has_nan = a.apply(Unary::Kind::kIsNaN).apply(Kind::kOr, b.apply(Unary::Kind::kIsNaN));
  return is_ordered.apply(Kind::kOr, has_nan).apply(Unary::Kind::kNot);
}

}  // namespace

std::string_view Binary::name() const { return describe(kind).name; }

void Binary::fields(Fields& field) {
  if (kind == Kind::kMod) field("fmod", fmod);
  if (kind == Kind::kBitShift) field("direction", direction, kDirectionNames);
}

Traits Binary::traits() const {
  const Arity inputs = describe(kind).family == Family::kVariadic ? Arity{1, kAnyNumber} : Arity{2, 2};
  return {.inputs = inputs, .since_opset = describe(kind).since_opset, .elementwise = true};
}

void Binary::infer(Inference& node) const {
  check_dtypes(*this, node);
  if (describe(kind).family == Family::kComparison) node.set_dtype(DType::kBool);
  Shape shape = node.shape(0);
  if (kind == Kind::kPRelu) {
    node.set_shape(shape);
    return check_slope(shape, node.shape(1));
  }
  for (size_t i = 1; i < node.input_count(); ++i) {
    shape = broadcast(shape, node.shape(i));
  }
  node.set_shape(shape);
  propagate_elements(node, node.input_count(), [&](std::span<const Dim> operands) {
    std::optional<Dim> result = operands[0];
    for (size_t i = 1; result && i < operands.size(); ++i) {
      result = combine_sizes(*this, *result, operands[i]);
    }
    return result;
  });
}

void Binary::eval(Evaluation& node) const {
  // Only Pow mixes types, and a float on either side makes it a float computation.
  const bool has_float = is_float(node.input(0).dtype()) || is_float(node.inputs().back().tensor().dtype());
  if (has_float) return eval_floats(*this, node);
  eval_integers(*this, node);
}

void Binary::read(NodeReader& node) {
  ignore_consumed_inputs(node);
  if (kind == Kind::kBitShift && !node.take("direction")) fail("the attribute 'direction' is missing");
  if (node.opset >= 7 || describe(kind).family == Family::kVariadic) return;
  if (kind == Kind::kPRelu) {
    // A list of slopes had one for each channel.
    const Shape* data = node.input(0).shape();
    const Shape* slope = node.input(1).shape();
    if (slope != nullptr && slope->size() == 1 && (data == nullptr || data->size() > 2)) align_with_axis(node, 1);
    return;
  }
  const std::optional<FieldValue> broadcasts = node.take("broadcast");
  const std::optional<FieldValue> axis = node.take("axis");
  if (axis && broadcasts && as_integer(*broadcasts, "broadcast") != 0) align_with_axis(node, as_integer(*axis, "axis"));
}

void Binary::write(NodeWriter& node) const {
  const DType dtype = input_type(node, 0).dtype;
  node.require_opset(first_opset_for(kind, dtype));
  if (describe(kind).family == Family::kVariadic && may_broadcast(node)) node.require_opset(8);
  if (kind == Kind::kBitShift) node.set("direction", std::string(kDirectionNames[static_cast<size_t>(direction)]));
  if (kind == Kind::kPow) {
    const DType exponent = input_type(node, 1).dtype;
    if (exponent != dtype && exponent != DType::kUnknown && dtype != DType::kUnknown) node.require_opset(12);
    if (exponent == DType::kBfloat16) node.require_opset(15);
  }
}

std::vector<Operand*> Binary::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (inputs.size() != 2) return {};
  const Term a(builder, inputs[0]);
  const Term b(builder, inputs[1]);
  const DType dtype = a->dtype();
  if (kind == Kind::kPow && is_float(dtype) && is_integer(b->dtype())) return {a.apply(kind, b.cast(dtype))};
  if (kind == Kind::kSum) return {a + b};
  if (kind == Kind::kMean) return {(a + b) / 2};
  if (kind == Kind::kEqual && is_float(dtype)) return {spell_equal_floats(a, b)};
  const bool is_narrow = is_integer(dtype) && size_of(dtype) < 4;
  if (is_narrow && describe(kind).wide_integers_since < describe(kind).narrow_integers_since) {
    const Term wide = a.cast(DType::kInt32).apply(*this, {b.cast(DType::kInt32)});
    return {kind == Kind::kEqual ? wide : wide.cast(dtype)};
  }
  if ((kind == Kind::kMin || kind == Kind::kMax) && is_integer(dtype)) {
    if (is_narrow) return {a.cast(DType::kInt32).apply(kind, b.cast(DType::kInt32)).cast(dtype)};
    return {a.apply(kind == Kind::kMin ? Kind::kLess : Kind::kGreater, b).select(a, b)};
  }
  if (kind != Kind::kGreaterOrEqual && kind != Kind::kLessOrEqual) return {};
  const Kind strict = kind == Kind::kGreaterOrEqual ? Kind::kGreater : Kind::kLess;
  if (is_integer(dtype)) return {b.apply(strict, a).apply(Unary::Kind::kNot)};
  // Negating the opposite comparison would make it true for NaN.
  return {a.apply(strict, b).apply(Kind::kOr, a.apply(Kind::kEqual, b))};
}

}  // namespace edgewise::ops
