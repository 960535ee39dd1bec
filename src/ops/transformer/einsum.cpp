#include "ops/transformer/einsum.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "ops/exchange.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/inference.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/gather.hpp"
#include "ops/transformer/equation.hpp"
#include "ops/transformer/operands.hpp"

namespace edgewise::ops {
namespace {

size_t index_in(const Labels& labels, int label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

bool contains(const Labels& labels, int label) { return index_in(labels, label) < labels.size(); }

// These two keep the order of `labels`.
Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int label) { return !contains(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int label) { return contains(others, label); });
  return labels;
}

Labels joined(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

std::vector<int64_t> axes_in(const Labels& labels, const Labels& wanted) {
  std::vector<int64_t> axes;
  for (const int label : wanted) {
    axes.push_back(static_cast<int64_t>(index_in(labels, label)));
  }
  return axes;
}

/// A tensor with a label on each axis.
struct Factor {
  Term value;
  Labels labels;

  const Dim& dim(int label) const { return dim_of(value, index_in(labels, label)); }
  Term size(int label) const { return size_along(value, index_in(labels, label)); }

  bool is_constant() const { return value->fact().constant.has_value(); }

  /// Its axes as they stand in `order`, which may hold other labels too.
  Factor ordered_as(const Labels& order) const {
    const Labels own = among(order, labels);
    return {own == labels ? value : value.transpose(axes_in(labels, own)), own};
  }

  /// With an axis for each group, which merges those of its labels that the factor has.
  Term grouped(const std::vector<Labels>& groups) const {
    Labels order;
    std::vector<Term> sizes;
    for (const Labels& group : groups) {
      std::optional<Term> merged;
      for (const int label : among(group, labels)) {
        order.push_back(label);
        merged = merged ? *merged * size(label) : size(label);
      }
      sizes.push_back(merged ? *merged : value.list({1}));
    }
    return with_sizes(ordered_as(order).value, sizes);
  }

  /// Sums over the axes that are not `needed`.
  Factor summed_to(const Labels& needed) const {
    const std::vector<int64_t> axes = axes_in(labels, without(labels, needed));
    return {axes.empty() ? value : value.reduce(Reduce::Kind::kSum, axes, false), among(labels, needed)};
  }
};

std::vector<Labels> one_by_one(const Labels& labels) {
  std::vector<Labels> groups;
  for (const int label : labels) {
    groups.push_back({label});
  }
  return groups;
}

/// Two axes of size n, merged, have their diagonal at every (n + 1)th entry.
Factor diagonal_of(const Factor& factor, size_t first, size_t second) {
  const Term& x = factor.value;
  Inference::expect_equal(dim_of(x, first), dim_of(x, second),
                          fmt::format("the sizes of '{}' within one input", static_cast<char>(factor.labels[first])));
  const Term side = size_along(x, first);
  Labels labels;
  Permutation order;
  std::vector<Term> sizes;
  for (size_t axis = 0; axis < rank_of(x); ++axis) {
    if (axis == second) continue;
    labels.push_back(factor.labels[axis]);
    order.push_back(static_cast<int64_t>(axis));
    if (axis == first) order.push_back(static_cast<int64_t>(second));
    sizes.push_back(axis == first ? side * side : size_along(x, axis));
  }
  const Term merged = with_sizes(is_identity(order) ? x : x.transpose(order), sizes);
  const auto along = static_cast<int64_t>(first);
  return {merged.apply(Gather{along}, {positions_along(x, along) * (side + 1)}), labels};
}

Factor without_repeats(Factor factor) {
  for (size_t axis = factor.labels.size(); axis-- > 0;) {
    const size_t first = index_in(factor.labels, factor.labels[axis]);
    if (first != axis) factor = diagonal_of(factor, first, axis);
  }
  return factor;
}

/// A factor is the same all along an axis that it broadcasts, and so needs none.
void drop_broadcast_axes(std::vector<Factor>& factors) {
  std::map<int, Dim> sizes;
  for (const Factor& factor : factors) {
    for (const int label : factor.labels) {
      Dim& size = sizes.try_emplace(label, 1).first->second;
      if (differs(size, 1) && differs(factor.dim(label), 1)) {
        const std::string name = label < 0 ? "..." : std::string(1, static_cast<char>(label));
        Inference::expect_equal(size, factor.dim(label), fmt::format("the sizes of '{}'", name));
      }
      size = broadcast(size, factor.dim(label));
    }
  }
  for (Factor& factor : factors) {
    Labels units = factor.labels;
    std::erase_if(units, [&](int label) { return factor.dim(label) != 1 || sizes.at(label) == 1; });
    if (!units.empty()) factor = {factor.value.squeeze(axes_in(factor.labels, units)), without(factor.labels, units)};
  }
}

/// MatMul does not broadcast what it sums over, but an open size may turn out to be 1.
Factor stretched_to(Factor factor, const Factor& other, const Labels& summed) {
  std::vector<Term> sizes;
  bool may_stretch = false;
  for (const int label : factor.labels) {
    const bool is_open =
        contains(summed, label) && !factor.dim(label).is_static() && factor.dim(label) != other.dim(label);
    sizes.push_back(is_open ? other.size(label) : factor.value.list({1}));
    may_stretch = may_stretch || is_open;
  }
  if (may_stretch) factor.value = factor.value.apply(Expand{}, {concat(sizes, 0)});
  return factor;
}

/// A way to see a product as [batch..., rows, depth] times [batch..., depth, columns].
struct Arrangement {
  const Factor* left;
  const Factor* right;
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;

  /// The labels that both factors have go in the order that they have in `leader`.
  static Arrangement of(const Factor& left, const Factor& right, const Labels& leader, const Labels& summed) {
    const Labels shared = among(left.labels, right.labels);
    Arrangement plan{&left,
                     &right,
                     without(among(leader, shared), summed),
                     without(left.labels, shared),
                     among(leader, summed),
                     without(right.labels, shared)};
    // Axes before the depth would cost a transpose as columns, and none as a batch that the left factor broadcasts.
    const Labels before_depth(right.labels.begin(),
                              right.labels.begin() + static_cast<ptrdiff_t>(index_in(right.labels, plan.depth[0])));
    const Labels later_columns = without(plan.columns, before_depth);
    if (!right.is_constant() && !later_columns.empty() && later_columns != plan.columns) {
      plan.columns = later_columns;
      plan.batch = without(right.labels, joined({plan.depth, plan.columns}));
    }
    return plan;
  }

  Labels result() const { return joined({batch, rows, columns}); }

  /// Those of constants are free.
  int transposes(const Labels& output) const {
    const auto needs_one = [](const Factor& factor, const Labels& order) {
      return !factor.is_constant() && among(order, factor.labels) != factor.labels;
    };
    return static_cast<int>(needs_one(*left, joined({batch, rows, depth}))) +
           static_cast<int>(needs_one(*right, joined({batch, depth, columns}))) +
           static_cast<int>(among(result(), output) != among(output, result()));
  }

  Factor multiply() const {
    // Against a single matrix, the rows can stay on axes of their own.
    const bool keeps_rows = batch.empty() && !rows.empty();
    std::vector<Labels> left_groups = one_by_one(keeps_rows ? rows : batch);
    if (!keeps_rows) left_groups.push_back(rows);
    left_groups.push_back(depth);
    std::vector<Labels> right_groups = one_by_one(batch);
    right_groups.insert(right_groups.end(), {depth, columns});
    const Term product = left->grouped(left_groups).matmul(right->grouped(right_groups));

    std::vector<Term> sizes;
    for (const int label : result()) {
      const Factor& owner = contains(rows, label) ? *left : *right;
      sizes.push_back(contains(batch, label) ? size_along(product, sizes.size()) : owner.size(label));
    }
    return {with_sizes(product, sizes), result()};
  }
};

/// A sole constant goes on the right, where it is packed once and can be quantized as weights.
Arrangement best_arrangement(const Factor& a, const Factor& b, const Labels& summed, const Labels& output) {
  std::vector<Arrangement> plans;
  for (const auto& [left, right] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (left->is_constant() && !right->is_constant()) continue;
    plans.push_back(Arrangement::of(*left, *right, left->labels, summed));
    plans.push_back(Arrangement::of(*left, *right, right->labels, summed));
  }
  return *std::min_element(plans.begin(), plans.end(), [&](const Arrangement& x, const Arrangement& y) {
    return x.transposes(output) < y.transposes(output);
  });
}

/// The product of two factors, summed over all that is not `needed`.
Factor contract(Factor a, Factor b, const Labels& needed, const Labels& output) {
  a = a.summed_to(joined({needed, b.labels}));
  b = b.summed_to(joined({needed, a.labels}));
  const Labels all = joined({a.labels, without(b.labels, a.labels)});
  const Labels summed = without(all, needed);
  if (summed.empty()) {
    const Labels order = joined({among(output, all), without(all, output)});
    return {a.grouped(one_by_one(order)) * b.grouped(one_by_one(order)), order};
  }
  a = stretched_to(a, b, summed);
  b = stretched_to(b, a, summed);
  return best_arrangement(a, b, summed, output).multiply();
}

/// Takes the first factor that shares a label with `labels`, which puts off outer products, or else the first of all.
Factor take_next(std::vector<Factor>& factors, const Labels& labels) {
  const auto shares = [&](const Factor& factor) { return !among(factor.labels, labels).empty(); };
  auto next = std::find_if(factors.begin(), factors.end(), shares);
  if (next == factors.end()) next = factors.begin();
  Factor taken = *next;
  factors.erase(next);
  return taken;
}

}  // namespace

void Einsum::fields(Fields& field) { field("equation", equation); }

Traits Einsum::traits() { return {.inputs = {1, kAnyNumber}, .since_opset = 12}; }

void Einsum::write(NodeWriter& node) const {
  node.set("equation", equation);  // even an empty one
  if (node.inputs[0].operand->dtype() == DType::kBfloat16) node.require_opset(NodeWriter::kNoOpset);
}

std::vector<Operand*> Einsum::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  constexpr size_t kMostInputs = 256;  // ordering the products takes quadratic time
  if (inputs.size() > kMostInputs) {
    fail("it has {} inputs, but the limit is {}; split the equation in several", inputs.size(), kMostInputs);
  }
  const Operands operands(builder, inputs);
  if (!operands.have_ranks()) return {};
  const DType dtype = operands[0]->dtype();
  if (dtype == DType::kBool) fail("input 0 must hold numbers, but is bool");
  std::vector<size_t> ranks;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (operands[i]->dtype() != dtype) {
      fail("input {} must be {}, but is {}", i, name_of(dtype), name_of(operands[i]->dtype()));
    }
    ranks.push_back(rank_of(operands[i]));
  }
  const Equation parsed = Equation::parse(equation, ranks);
  std::vector<Factor> factors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    factors.push_back(without_repeats({operands[i], parsed.inputs[i]}));
  }
  drop_broadcast_axes(factors);

  Factor product = take_next(factors, {});
  while (!factors.empty()) {
    const Factor next = take_next(factors, product.labels);
    Labels needed = parsed.output;
    for (const Factor& later : factors) {
      needed = joined({needed, without(later.labels, needed)});
    }
    product = contract(product, next, needed, parsed.output);
  }
  return {product.summed_to(parsed.output).ordered_as(parsed.output).value};
}

}  // namespace edgewise::ops
