#include "targets/dataflow/lowering/region_builder.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/inference.hpp"
#include "ops/layers/layer.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/quantization/linear.hpp"
#include "quant/qdq.hpp"
#include "quant/reaches.hpp"
#include "targets/dataflow/lowering/views.hpp"
#include "tensor/rounding.hpp"

namespace edgewise::dataflow {
namespace {

using Kind = Instruction::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Beyond this, a value holds a stand-in for infinity, and its other numbers would vanish.
constexpr double kMostReach = 1e8;

CodeRange codes_of(const Grid& grid) {
  const IntegerRange range = range_of(grid.dtype);
  return {grid.scale, grid.zero_point, range.lowest, range.highest};
}

/// A bit of the 16 is left for what calibration did not see.
std::optional<double> roomy_reach(const Value& value, const Fabric& fabric) {
  const std::optional<float> seen = reach_of(value);
  return seen ? std::optional((fabric.has_16_bits ? 2.0 : 1.0) * *seen) : std::nullopt;
}

double largest_size(const Tensor& tensor) {
  double largest = 0;
  for (const double number : tensor.to_doubles()) {
    largest = std::isnan(number) ? kInfinity : std::max(largest, std::fabs(number));
  }
  return largest;
}

Signal stored_signal(const Tensor& tensor, const CodeRange& codes, int64_t zero_point) {
  std::vector<int16_t> stored;
  for (const double number : tensor.to_doubles()) {
    stored.push_back(
        static_cast<int16_t>(round_and_saturate(number / codes.step, -zero_point, {-INT16_MAX, INT16_MAX})));
  }
  const Tensor list = Tensor::list(stored);
  return {{kStored, dense_view(tensor.extents()), 0, list}, codes.step, static_cast<int64_t>(largest_size(list))};
}

/// A layer that treats its leading axes alike goes through them as its operand's rows arrive. So the heads of an
/// attention stay within the rows of its tokens.
Permutation follow_operand(Draft& draft) {
  Instruction& layer = draft.instruction;
  const bool is_free = layer.kind == Kind::kElementwise || layer.kind == Kind::kProduct ||
                       layer.kind == Kind::kSoftmax || layer.kind == Kind::kLayerNorm;
  const bool moves_last = layer.kind == Kind::kElementwise && draft.formula.channels() == 1;
  const size_t rank = layer.extents.size();
  Permutation order = arrival_order(layer.operands.front().view, !is_free ? 0 : moves_last ? rank : rank - 1);
  for (Operand& operand : layer.operands) {
    operand.view = permuted(operand.view, order);
  }
  for (Formula::Term& term : draft.formula.addends) {
    term.operand.view = permuted(term.operand.view, order);
  }
  layer.extents = permuted(dense_view(layer.extents), order).extents;
  return order;
}

/// A row of a product is for one row of its first factor.
int64_t least_row_axes(const Instruction& layer) {
  int64_t least = 0;
  for (int64_t axis = 0; layer.kind == Kind::kProduct && axis + 1 < std::ssize(layer.extents); ++axis) {
    if (layer.extents[axis] > 1 && layer.operands[1].view.strides[axis] == 0) least = axis + 1;
  }
  return least;
}

}  // namespace

Signal Signal::seen_as(StridedView view) const {
  Signal seen = *this;
  seen.operand.view = std::move(view);
  return seen;
}

Draft Draft::of(Kind kind, const Signal& operand, std::string_view operation) {
  return {
      {.kind = kind, .operation = std::string(operation), .extents = operand.extents(), .operands = {operand.operand}},
      {.core_bounds = {static_cast<double>(operand.magnitude)}, .scales = {operand.step}},
      std::nullopt,
      operand.is_loose};
}

void Draft::multiply_by(const Signal& operand) {
  instruction.operands.push_back(operand.operand);
  formula.core_bounds = times(formula.core_bounds, static_cast<double>(operand.magnitude));
  formula.scales = times(formula.scales, operand.step);
  reads_loose = reads_loose || operand.is_loose;
}

void Draft::add(const Signal& addend, const Reals& scales) {
  formula.addends.push_back({addend.operand, static_cast<double>(addend.magnitude), times(scales, addend.step)});
  reads_loose = reads_loose || addend.is_loose;
}

Signal RegionBuilder::read(Value* value, int64_t zero_point) { return read_within(value, zero_point, kInfinity); }

Signal RegionBuilder::read_addend(Value* value, const Node& node, int64_t zero_point) {
  const Node* reader = node.output()->sole_consumer();
  const bool may_be_mask = reader != nullptr && reader->op().is<ops::Softmax>();
  const std::optional<double> scores = may_be_mask ? roomy_reach(*node.output(), fabric_) : std::nullopt;
  return read_within(value, zero_point, 2 * scores.value_or(kInfinity));
}

Signal RegionBuilder::read_within(Value* value, int64_t zero_point, double most_reach) {
  const bool is_codes = ops::is_8_bit(value->dtype());
  if (!is_codes && value->dtype() != DType::kFloat32) fail("the fabric takes only float32 and 8-bit codes");
  if (const Tensor* constant = value->constant()) {
    if (is_codes) return stored_signal(*constant, {}, zero_point);
    const double reach = std::min(largest_size(*constant), most_reach);
    if (reach > kMostReach) fail("a constant is too large for integers");
    return stored_signal(*constant, {std::max<double>(reach, std::numeric_limits<float>::min()) / INT16_MAX}, 0);
  }
  if (const std::optional<Coded> coded = holds(value) ? std::nullopt : as_coded(value)) {
    Signal signal = read(coded->codes, coded->grid.zero_point);
    signal.step = coded->grid.scale;
    return signal;
  }
  Signal signal = holds(value) ? signals_.at(value->id()).second : from_host(value, most_reach);
  if (!is_codes) return signal;
  signal.operand.zero_point = zero_point;
  signal.step = 1;
  signal.magnitude = codes_of({value->dtype(), 1, zero_point}).magnitude();
  return signal;
}

Signal RegionBuilder::from_host(Value* value, double most_reach) {
  const std::pair key(value->id(), most_reach);
  if (imported_.contains(key)) return imported_.at(key);
  CodeRange codes;
  if (value->dtype() == DType::kFloat32) {
    const std::optional<double> reach = roomy_reach(*value, fabric_);
    if (!reach) fail("an input from the processor has no range, which --calib would give it");
    codes = wide_codes(std::min(*reach, most_reach));
  }
  // An image comes line by line, and anything else token by token, however many of them the model has in a row.
  const Extents extents = edgewise::extents_of(*value->shape());
  const size_t row_axes = extents.size() >= 4 ? 2 : std::max<size_t>(extents.size(), 1) - 1;
  const int64_t rows = count_elements(std::span(extents).first(row_axes));
  const Stream stream = {rows, count_elements(extents) / rows, codes.bits()};
  sources_.push_back({std::nullopt, {{value->dtype(), static_cast<float>(codes.step)}, stream}, value});
  return imported_[key] = {{std::ssize(sources_) - 1, dense_view(extents)}, codes.step, codes.magnitude()};
}

CodeRange RegionBuilder::wide_codes(double reach) const {
  constexpr double kLeastReach = 1e-20;
  if (!(reach <= kMostReach)) fail("its numbers are too large for integers");
  const int64_t highest = fabric_.has_16_bits ? INT16_MAX : INT8_MAX;
  // The host's steps are floats.
  const auto step = static_cast<float>(std::max(reach, kLeastReach) / static_cast<double>(highest));
  return {step, 0, -highest, highest};
}

Signal RegionBuilder::reshaped(const Signal& signal, const Extents& extents, const Node& node) {
  if (const std::optional<StridedView> view = reshaped_view(signal.operand.view, extents)) return signal.seen_as(*view);
  if (signal.operand.stream == kStored) fail("its constant is broadcast in a way that no view gives");
  // The same codes, in the order in which they are now seen.
  Instruction copy{.name = std::string(node.sources().name_or(node.op().name())),
                   .operation = "copy",
                   .extents = signal.extents(),
                   .bits = stream(signal.operand.stream).bits,
                   .operands = {{signal.operand.stream, signal.operand.view}}};
  copy.finish.lows = {copy.bits == 8 ? INT8_MIN : -INT16_MAX};
  copy.finish.highs = {copy.bits == 8 ? UINT8_MAX : INT16_MAX};
  copy.row_axes = choose_row_axes(copy, 0);
  sources_.push_back({std::move(copy)});
  Signal dense = signal.seen_as(dense_view(extents));
  dense.operand.stream = std::ssize(sources_) - 1;
  return dense;
}

void RegionBuilder::compute(const Node& node, Draft draft, const Permutation& back) {
  Value* result = node.output();
  const Node* reader = result->uses().size() == 1 ? result->uses().front().node : nullptr;
  if (!draft.grid && reader != nullptr && reader->op().is<ops::Quantize>() && grid_of(reader)) {
    draft.grid = grid_of(reader);
    result = reader->output();
  }
  const Instruction& layer = draft.instruction;
  const bool multiplies = layer.kind == Kind::kConv || (layer.kind != Kind::kConcat && layer.operands.size() == 2);
  const std::optional<double> reach = roomy_reach(*result, fabric_);
  const bool is_loose = !draft.grid && !reach && !draft.formula.saturates() && (multiplies || draft.reads_loose);
  // One worst case leaves about 10 bits, and the worst case of that none.
  if (is_loose && (!fabric_.has_16_bits || (multiplies && draft.reads_loose) || layer.weight_bits == 16)) {
    fail("its result has no range, which --calib would give it");
  }
  const CodeRange codes =
      draft.grid ? codes_of(*draft.grid) : wide_codes(std::min(reach.value_or(kInfinity), draft.formula.bound()));
  draft.instruction.macs = count_macs(node.op(), node.input_facts(), node.output()->fact()).value();

  const int64_t weight_bytes = layer.weights.count() * layer.weight_bits / 8;
  const int64_t parts =
      layer.groups > 1 ? 1 : std::min(ceil_divide(2 * weight_bytes, fabric_.whole().bytes), layer.extents.back());
  Signal signal = parts > 1 ? add_in_parts(node, draft, codes, parts) : add_layer(node, std::move(draft), codes);
  signal.is_loose = is_loose;
  signal.operand.view = permuted(signal.operand.view, back);
  define(result, reshaped(signal, edgewise::extents_of(*result->shape()), node));
  if (is_loose) loose_nodes.emplace_back(node.sources().name_or(node.op().name()));
}

Signal RegionBuilder::add_layer(const Node& node, Draft draft, const CodeRange& codes) {
  const Permutation order = follow_operand(draft);
  Instruction& layer = draft.instruction;
  layer.name = node.sources().name_or(node.op().name());
  layer.bits = codes.bits();
  layer.finish = integer_finish(draft.formula, codes);
  layer.row_axes = layer.kind == Kind::kConv ? 2 : choose_row_axes(layer, least_row_axes(layer));
  const StridedView view = permuted(dense_view(layer.extents), inverse(order));
  sources_.push_back({std::move(layer)});
  return {{std::ssize(sources_) - 1, view, codes.zero_point}, codes.step, codes.magnitude()};
}

// Pieces share out a layer within one context. Weights that no context holds must become several layers.
Signal RegionBuilder::add_in_parts(const Node& node, const Draft& draft, const CodeRange& codes, int64_t parts) {
  const int64_t channels = draft.instruction.extents.back();
  std::optional<Draft> joined;
  for (int64_t index = 0; index < parts; ++index) {
    const Stretch own = {channels * index / parts, channels * (index + 1) / parts};
    Draft part = {draft.instruction, draft.formula.of_channels(own)};
    part.instruction.extents.back() = own.end - own.begin;
    part.instruction.weights = draft.instruction.weights.rows(own.begin, own.end);
    part.instruction.macs = draft.instruction.macs / channels * (own.end - own.begin);
    const Signal signal = add_layer(node, std::move(part), codes);
    if (joined) joined->instruction.operands.push_back(signal.operand);
    if (!joined) joined = Draft::of(Kind::kConcat, signal, "concat");
  }
  joined->instruction.extents = draft.instruction.extents;
  joined->instruction.axis = 3;
  joined->instruction.gains.assign(parts, 1);
  return add_layer(node, std::move(*joined), codes);
}

Stream RegionBuilder::stream(int64_t index) const {
  return sources_[index].layer ? sources_[index].layer->result() : sources_[index].input.stream;
}

// About as many rows as come in, so that buffers stay small without a row for each pixel.
int64_t RegionBuilder::choose_row_axes(const Instruction& layer, int64_t least) const {
  constexpr int64_t kMostThinning = 4;
  constexpr int64_t kLongestRow = 1 << 16;
  int64_t rows_in = 1;
  for (const Operand* operand : layer.reads()) {
    if (operand->stream != kStored) rows_in = std::max(rows_in, stream(operand->stream).rows);
  }
  const std::span<const int64_t> extents = layer.extents;
  const auto is_too_coarse = [&](int64_t axes) {
    return count_elements(extents.first(axes)) * kMostThinning < rows_in ||
           count_elements(extents.subspan(axes)) > kLongestRow;
  };
  int64_t axes = least;
  while (axes + 1 < std::ssize(extents) && is_too_coarse(axes)) {
    ++axes;
  }
  return axes;
}

BuiltRegion RegionBuilder::finish(FunctionRef<bool(const Value&)> is_needed) && {
  BuiltRegion region;
  std::vector<bool> is_live(sources_.size(), false);
  for (const auto& [id, entry] : signals_) {
    const auto& [value, signal] = entry;
    if (!is_needed(*value)) continue;
    is_live[signal.operand.stream] = true;
    region.outputs.push_back(value);
    region.code.outputs.push_back({{value->dtype(), static_cast<float>(signal.step)}, signal.operand});
  }
  for (size_t index = sources_.size(); index-- > 0;) {
    if (!is_live[index] || !sources_[index].layer) continue;
    for (const Operand* operand : sources_[index].layer->reads()) {
      if (operand->stream != kStored) is_live[operand->stream] = true;
    }
  }

  std::vector<int64_t> numbers(sources_.size());
  for (size_t index = 0; index < sources_.size(); ++index) {
    if (!is_live[index] || sources_[index].layer) continue;
    numbers[index] = std::ssize(region.inputs);
    region.inputs.push_back(sources_[index].value);
    region.code.inputs.push_back(sources_[index].input);
  }
  const auto renumber = [&](Operand& operand) {
    if (operand.stream != kStored) operand.stream = numbers[operand.stream];
  };
  for (size_t index = 0; index < sources_.size(); ++index) {
    if (!is_live[index] || !sources_[index].layer) continue;
    numbers[index] = std::ssize(region.inputs) + std::ssize(region.code.instructions);
    Instruction& layer = region.code.instructions.emplace_back(std::move(*sources_[index].layer));
    std::ranges::for_each(layer.operands, renumber);
    std::ranges::for_each(layer.finish.addends, renumber, &Addend::operand);
  }
  std::ranges::for_each(region.code.outputs, renumber, &Output::source);
  return region;
}

}  // namespace edgewise::dataflow
