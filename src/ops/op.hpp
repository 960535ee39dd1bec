#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/fact.hpp"
#include "ops/fields.hpp"

namespace edgewise {

class Builder;
class Evaluation;
class Inference;
class NodeReader;
class NodeWriter;
class Relayout;

inline constexpr size_t kAnyNumber = std::numeric_limits<size_t>::max();

struct Arity {
  size_t least = 1;
  size_t most = 1;
};

enum class QuantRole {
  kFloat,        // computes in float
  kWeighted,     // a dot product of input 0 with the weights in input 1
  kTransparent,  // gives the same result on codes as on the numbers that they stand for
  kBoundary,     // converts to or from codes. It is never folded, so that quantized weights stay quantized
};

/// What generic passes ask of an operator, instead of its name.
struct Traits {
  Arity inputs = {1, 1};
  Arity outputs = {1, 1};
  size_t bodies = 0;

  /// The oldest opset in which it can be written, or 0 for an operator of our own.
  int since_opset = 1;

  /// Each result depends only on the same position of the inputs, after broadcasting.
  bool elementwise = false;

  /// For an operator that only copies elements: how many leading inputs it copies from. The rest steer it.
  size_t moved_inputs = 0;

  /// Its result is input 0, byte for byte, perhaps in another shape.
  bool is_view = false;

  /// It runs even when nothing reads its results.
  bool has_effect = false;

  /// Its results do not follow from its inputs, so it is neither folded nor merged with a twin.
  bool is_unpredictable = false;

  QuantRole quant_role = QuantRole::kFloat;

  /// It holds an accelerator's code, which only an engine runs.
  bool runs_on_device = false;
};

/// What an operator struct can do, with its type erased. Entries for members that it does not have are null.
struct OpDefinition {
  std::shared_ptr<void> (*clone)(const void*) = nullptr;
  std::string_view (*name)(const void*) = nullptr;
  Traits (*traits)(const void*) = nullptr;
  void (*infer)(const void*, Inference&) = nullptr;
  void (*eval)(const void*, Evaluation&) = nullptr;
  void (*fields)(void*, Fields&) = nullptr;
  void (*read)(void*, NodeReader&) = nullptr;
  void (*write)(const void*, NodeWriter&) = nullptr;
  std::vector<Operand*> (*expand)(const void*, Builder&, const std::vector<Operand*>&) = nullptr;
  bool (*relayout)(void*, Relayout&) = nullptr;
  Dim (*macs)(const void*, const Inference&) = nullptr;
  int64_t (*work)(const void*, const Inference&) = nullptr;
};

/// An operator is a struct with a name, traits, `infer` and `eval`. Any of these may follow, and CONTRIBUTING.md shows
/// an example:
///
///     void fields(Fields&);              its attributes
///     void read(NodeReader&);            what older opsets spell differently, on import
///     void write(NodeWriter&) const;     and on export
///     bool relayout(Relayout&);          itself for transposed inputs; elementwise operators need none
///     Dim macs(const Inference&) const;  its multiply-accumulates
///     int64_t work(const Inference&) const;  a bound on its other operations, if they can far outnumber its elements
///     std::vector<Operand*> expand(Builder&, const std::vector<Operand*>& inputs) const;  itself in older operators
///
/// A composite has an `expand` in place of `eval`, and of `infer` if it likes. Back ends expand it, so it runs on the
/// kernels of its parts. The name of an operator from another domain is such as "com.microsoft.Gelu".
template <class T>
concept Operator = requires(const T& op) {
  std::string_view(op.name());
  Traits(op.traits());
};

template <Operator T>
constexpr OpDefinition define_operator() {
  OpDefinition definition;
  definition.clone = [](const void* op) -> std::shared_ptr<void> {
    return {new T(*static_cast<const T*>(op)), +[](void* copy) { delete static_cast<T*>(copy); }};
  };
  definition.name = [](const void* op) -> std::string_view { return static_cast<const T*>(op)->name(); };
  definition.traits = [](const void* op) -> Traits { return static_cast<const T*>(op)->traits(); };
  static_assert(
      requires { &T::expand; } ||
          requires {
            &T::infer;
            &T::eval;
          },
      "it needs infer and eval, or expand");
  if constexpr (requires { &T::infer; }) {
    definition.infer = [](const void* op, Inference& node) { static_cast<const T*>(op)->infer(node); };
  }
  if constexpr (requires { &T::eval; }) {
    definition.eval = [](const void* op, Evaluation& node) { static_cast<const T*>(op)->eval(node); };
  }
  if constexpr (requires { &T::fields; }) {
    definition.fields = [](void* op, Fields& field) { static_cast<T*>(op)->fields(field); };
  }
  if constexpr (requires { &T::read; }) {
    definition.read = [](void* op, NodeReader& node) { static_cast<T*>(op)->read(node); };
  }
  if constexpr (requires { &T::write; }) {
    definition.write = [](const void* op, NodeWriter& node) { static_cast<const T*>(op)->write(node); };
  }
  if constexpr (requires { &T::expand; }) {
    definition.expand = [](const void* op, Builder& builder, const std::vector<Operand*>& inputs) {
      return static_cast<const T*>(op)->expand(builder, inputs);
    };
  }
  if constexpr (requires { &T::relayout; }) {
    definition.relayout = [](void* op, Relayout& layout) { return static_cast<T*>(op)->relayout(layout); };
  }
  if constexpr (requires { &T::macs; }) {
    definition.macs = [](const void* op, const Inference& node) { return static_cast<const T*>(op)->macs(node); };
  }
  if constexpr (requires { &T::work; }) {
    definition.work = [](const void* op, const Inference& node) { return static_cast<const T*>(op)->work(node); };
  }
  return definition;
}

template <Operator T>
inline constexpr OpDefinition kDefinitionOf = define_operator<T>();

/// An operator with its attributes: any Operator struct, held by value and immutable.
class Op {
 public:
  template <class T, class = std::enable_if_t<!std::is_same_v<T, Op> && Operator<T>>>
  Op(const T& attributes) : Op(kDefinitionOf<T>, &attributes) {}

  /// The struct, or null for another operator.
  template <class T>
  const T* as() const {
    return definition_ == &kDefinitionOf<T> ? static_cast<const T*>(attributes_.get()) : nullptr;
  }

  template <class T>
  bool is() const {
    return as<T>() != nullptr;
  }

  std::string_view name() const { return definition_->name(attributes_.get()); }
  Traits traits() const { return definition_->traits(attributes_.get()); }

  bool is_composite() const { return definition_->eval == nullptr; }

  std::vector<Field> fields() const;

  /// Those that differ from the registered operator of this name.
  std::vector<Field> changed_fields() const;

  /// Fails on a name that is no field.
  Op with_fields(std::span<const Field> fields) const;

  bool operator==(const Op& other) const;
  uint64_t hash() const;

  /// Takes the node's attributes that are fields, then lets the operator read the rest.
  Op read(NodeReader& node) const;

  /// Writes the changed fields as attributes, then lets the operator adapt them to the opset.
  void write(NodeWriter& node) const;

  /// Builds the same function from other operators, and returns its results: none where it cannot.
  std::vector<Operand*> expand(Builder& builder, const std::vector<Operand*>& inputs) const;

  /// The operator that does the same on transposed data, if there is one.
  std::optional<Op> relayout(Relayout& layout) const;

  // Callers use infer_outputs, count_macs, count_work and evaluate, which do what all operators share.
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  Dim macs(const Inference& node) const;
  int64_t work(const Inference& node) const;

 private:
  Op(const OpDefinition& definition, const void* attributes);

  /// A copy that shares nothing, and so may still be changed.
  Op clone() const { return {*definition_, attributes_.get()}; }
  void visit_fields(Fields::Visitor visitor) const;

  const OpDefinition* definition_;
  std::shared_ptr<void> attributes_;
};

}  // namespace edgewise
