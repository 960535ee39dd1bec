#include "ops/op.hpp"

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/composite.hpp"
#include "ops/exchange.hpp"
#include "ops/registry.hpp"
#include "ops/relayout.hpp"

namespace edgewise {
namespace {

uint64_t hash_of(const FieldValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  if (const auto* number = std::get_if<float>(&value)) return std::bit_cast<uint32_t>(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return checksum(std::as_bytes(std::span(*text)));
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) return checksum(std::as_bytes(std::span(*list)));
  if (const auto* list = std::get_if<std::vector<float>>(&value)) return checksum(std::as_bytes(std::span(*list)));
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) return texts->size();
  return std::get<Tensor>(value).hash();
}

}  // namespace

Op::Op(const OpDefinition& definition, const void* attributes)
    : definition_(&definition), attributes_(definition.clone(attributes)) {}

void Op::visit_fields(Fields::Visitor visitor) const {
  if (definition_->fields == nullptr) return;
  Fields fields(visitor);
  definition_->fields(attributes_.get(), fields);
}

std::vector<Field> Op::fields() const {
  std::vector<Field> list;
  // On a copy, because visiting writes enumerations back, and other threads may be reading this operator.
  clone().visit_fields([&](std::string_view name, const FieldValue& value) -> std::optional<FieldValue> {
    list.push_back({std::string(name), value});
    return std::nullopt;
  });
  return list;
}

std::vector<Field> Op::changed_fields() const {
  const Op* registered = find_operator(name());
  if (registered == nullptr) fail_internal("the operator {} is missing from the registry", name());
  const std::vector<Field> defaults = registered->fields();
  std::vector<Field> changed = fields();
  std::erase_if(changed, [&](const Field& field) {
    return std::find(defaults.begin(), defaults.end(), field) != defaults.end();
  });
  return changed;
}

Op Op::with_fields(std::span<const Field> fields) const {
  std::vector<Field> unused(fields.begin(), fields.end());
  Op result = clone();
  result.visit_fields([&](std::string_view name, const FieldValue&) -> std::optional<FieldValue> {
    const auto found =
        std::find_if(unused.begin(), unused.end(), [&](const Field& field) { return field.name == name; });
    if (found == unused.end()) return std::nullopt;
    FieldValue value = std::move(found->value);
    unused.erase(found);
    return value;
  });
  if (!unused.empty()) fail("{} has no attribute '{}'", name(), unused.front().name);
  return result;
}

bool Op::operator==(const Op& other) const {
  return definition_ == other.definition_ && name() == other.name() && fields() == other.fields();
}

uint64_t Op::hash() const {
  uint64_t hash = checksum(std::as_bytes(std::span(name())));
  for (const Field& field : fields()) {
    hash = combine_hashes(hash, hash_of(field.value));
  }
  return hash;
}

Op Op::read(NodeReader& node) const {
  Op result = clone();
  std::vector<Field> given;
  result.visit_fields([&](std::string_view name, const FieldValue&) {
    std::optional<FieldValue> value = node.take(name);
    if (value) given.push_back({std::string(name), *value});
    return value;
  });
  if (definition_->read == nullptr) return result;
  // Defaults changed between opsets, so `read` gets to see which fields the node spelled out.
  node.attributes.insert(node.attributes.end(), given.begin(), given.end());
  definition_->read(result.attributes_.get(), node);
  for (const Field& field : given) {
    node.take(field.name);
  }
  return result;
}

void Op::write(NodeWriter& node) const {
  const size_t dot = name().rfind('.');
  node.domain = dot == std::string_view::npos ? "" : name().substr(0, dot);
  node.op_type = name().substr(dot + 1);
  node.attributes = changed_fields();
  node.require_opset(traits().since_opset == 0 ? NodeWriter::kNoOpset : traits().since_opset);
  if (definition_->write != nullptr) definition_->write(attributes_.get(), node);
}

std::vector<Operand*> Op::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  if (definition_->expand == nullptr) return {};
  return definition_->expand(attributes_.get(), builder, inputs);
}

std::optional<Op> Op::relayout(Relayout& layout) const {
  if (definition_->relayout == nullptr) {
    if (!traits().elementwise) return std::nullopt;
    layout.transpose_all_inputs();
    return *this;
  }
  Op result = clone();
  if (!definition_->relayout(result.attributes_.get(), layout)) return std::nullopt;
  return result;
}

void Op::infer(Inference& node) const {
  if (definition_->infer == nullptr) return infer_by_expansion(*this, node);
  definition_->infer(attributes_.get(), node);
}

void Op::eval(Evaluation& node) const {
  if (is_composite()) return eval_by_expansion(*this, node);
  definition_->eval(attributes_.get(), node);
}

Dim Op::macs(const Inference& node) const {
  if (definition_->macs != nullptr) return definition_->macs(attributes_.get(), node);
  return is_composite() ? macs_by_expansion(*this, node) : 0;
}

int64_t Op::work(const Inference& node) const {
  return definition_->work != nullptr ? definition_->work(attributes_.get(), node) : 0;
}

}  // namespace edgewise
