#include "driver/shapes.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "ir/patch.hpp"
#include "ops/control/if.hpp"
#include "ops/inference.hpp"
#include "quant/placement.hpp"

namespace edgewise {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

/// One size that a flag gives.
struct Request {
  int64_t size = 0;
  std::string origin;  // "--min-shape gives 4 for axis 0 of 'x'"
};

/// A size that the model leaves open, in one input or several, and what the options say of it.
struct OpenSize {
  Dim dim;
  int64_t usual = 1;  // its `opt` when nothing is said
  std::optional<Request> min = std::nullopt;
  std::optional<Request> opt = std::nullopt;
  std::optional<Request> max = std::nullopt;

  bool is_mentioned() const { return min || opt || max; }

  int64_t lowest() const {
    if (min) return min->size;
    return is_mentioned() ? std::min<int64_t>(1, typical()) : 0;
  }

  int64_t typical() const {
    if (opt) return opt->size;
    if (max) return max->size;
    return min && min->size > 0 ? min->size : usual;
  }

  int64_t highest() const { return max ? max->size : kUnlimited; }
};

using Bound = std::optional<Request> OpenSize::*;

struct Flag {
  std::string_view name;
  const NamedExtents& shapes;
  std::vector<Bound> bounds;
};

std::vector<Flag> flags_of(const ShapeOptions& options) {
  return {{"--shape", options.fixed, {&OpenSize::min, &OpenSize::opt, &OpenSize::max}},
          {"--min-shape", options.min, {&OpenSize::min}},
          {"--opt-shape", options.opt, {&OpenSize::opt}},
          {"--max-shape", options.max, {&OpenSize::max}}};
}

/// An empty name stands for the only input.
Port& find_input(std::vector<Port>& inputs, const std::string& name, std::string_view flag) {
  std::vector<std::string> names;
  for (Port& input : inputs) {
    if (input.name == name || (name.empty() && inputs.size() == 1)) return input;
    names.push_back(fmt::format("'{}'", input.name));
  }
  if (inputs.empty()) fail_usage("{} is given, but the model has no input; leave it out", flag);
  constexpr size_t kMostNames = 20;
  const std::string choices = join_some(names, kMostNames);
  if (name.empty()) fail_usage("{0} must name its input, as in {0} NAME=1x3; the inputs are {1}", flag, choices);
  fail_usage("{} names '{}', which is no input; give {}{}", flag, name, inputs.size() > 1 ? "one of " : "", choices);
}

void check_fit(const Port& input, const Extents& given, std::string_view flag) {
  const auto refuse = [&](std::string_view advice) {
    fail_usage("{} gives {} for the input '{}', which takes {}; {}", flag, format_extents(given), input.name,
               input.type.to_string(), advice);
  };
  if (!input.type.is_tensor()) refuse("only a tensor's shape can be set");
  const Shape& shape = *input.type.shape;
  if (shape.size() != given.size()) refuse(fmt::format("give {}", count_of(std::ssize(shape), "size")));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (given[axis] < 0) refuse("a size cannot be negative");
    if (shape[axis].is_static() && shape[axis].value() != given[axis]) {
      refuse(fmt::format("axis {} is fixed at {}", axis, shape[axis].value()));
    }
  }
  try {
    count_bytes(DType::kFloat64, given);
  } catch (const Error&) {
    refuse("no tensor can be that large");
  }
}

/// Gives each input of unknown rank that a flag mentions that rank, and checks every flag against its input.
void check_flags(std::vector<Port>& inputs, const std::vector<Flag>& flags) {
  for (const Flag& flag : flags) {
    for (const auto& [name, extents] : flag.shapes) {
      Port& input = find_input(inputs, name, flag.name);
      if (!input.type.shape) {
        input.type.shape.emplace();
        for (size_t axis = 0; axis < extents.size(); ++axis) {
          input.type.shape->push_back(Dim::symbol(fmt::format("{}_axis{}", input.name, axis)));
        }
      }
      check_fit(input, extents, flag.name);
    }
  }
}

/// An input of rank 4 is taken for a batch of images. Some exporters leave even their channels open.
int64_t usual_size(const Shape& shape, size_t axis) {
  constexpr int64_t kImageSide = 224;
  constexpr int64_t kOtherSize = 64;
  constexpr int64_t kColourChannels = 3;
  constexpr int64_t kMostImageChannels = 4;
  if (axis == 0) return 1;
  if (shape.size() != 4) return kOtherSize;
  const bool channels_last = shape[3].is_static() && shape[3].value() <= kMostImageChannels;
  return axis == 1 && !channels_last ? kColourChannels : kImageSide;
}

void check_order(const std::optional<Request>& lower, const std::optional<Request>& upper) {
  if (!lower || !upper || lower->size <= upper->size) return;
  fail_usage("{}, but {}; min, opt and max must not decrease", lower->origin, upper->origin);
}

/// The open sizes of all inputs, each once however many inputs share it.
class OpenSizes {
 public:
  explicit OpenSizes(const std::vector<Port>& inputs) {
    for (const Port& input : inputs) {
      if (!input.type.is_tensor() || !input.type.shape) continue;
      const Shape& shape = *input.type.shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].is_static()) continue;
        const int64_t usual = usual_size(shape, axis);
        if (find(shape[axis]) == nullptr) sizes_.push_back({shape[axis], usual});
        if (axis == 0) find(shape[axis])->usual = usual;
      }
    }
  }

  /// Null for a static size.
  OpenSize* find(const Dim& dim) {
    const auto found = std::find_if(sizes_.begin(), sizes_.end(), [&](const OpenSize& s) { return s.dim == dim; });
    return found == sizes_.end() ? nullptr : &*found;
  }

  void record(const Flag& flag, const Port& input, const Extents& extents) {
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      OpenSize* size = find(input.type.shape->at(axis));
      if (size == nullptr) continue;
      const Request request{extents[axis],
                            fmt::format("{} gives {} for axis {} of '{}'", flag.name, extents[axis], axis, input.name)};
      for (const Bound bound : flag.bounds) {
        std::optional<Request>& known = size->*bound;
        if (known && known->size != request.size) {
          fail_usage("{}, but {}, and both set the size {}; make them agree", known->origin, request.origin,
                     size->dim.to_string());
        }
        known = request;
      }
      check_order(size->min, size->max);
      check_order(size->min, size->opt);
      check_order(size->opt, size->max);
    }
  }

  bool all_mentioned() const {
    return std::all_of(sizes_.begin(), sizes_.end(), [](const OpenSize& size) { return size.is_mentioned(); });
  }

  /// Makes static what has one possible value, and returns the range.
  ShapeRange settle(Shape& shape) {
    ShapeRange range;
    for (Dim& dim : shape) {
      const OpenSize* size = find(dim);
      range.min.push_back(size != nullptr ? size->lowest() : dim.value());
      range.opt.push_back(size != nullptr ? size->typical() : dim.value());
      range.max.push_back(size != nullptr ? size->highest() : dim.value());
      if (range.min.back() == range.max.back()) dim = range.min.back();
    }
    return range;
  }

 private:
  std::vector<OpenSize> sizes_;
};

void set_input_types(Graph& graph, const std::vector<Type>& types) {
  if (types.size() != graph.inputs().size()) fail_internal("a graph is given the wrong number of input types");
  Patch patch(graph);
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i] != graph.inputs()[i]->type()) patch.set_input_fact(graph.inputs()[i], {types[i]});
  }
  patch.commit();
}

Graph with_input_types(const Graph& graph, const std::vector<Type>& types) {
  Graph copy = graph.clone();
  set_input_types(copy, types);
  return copy;
}

int64_t macs_of(const Node& node, const SymbolSizes& sizes) {
  if (node.outputs().empty()) return 0;
  return count_at(count_macs(node.op(), node.input_facts(), node.output()->fact()), sizes);
}

}  // namespace

int64_t count_macs_at(const Graph& graph, const SymbolSizes& sizes) {
  int64_t total = 0;
  for (const Node* node : graph.sorted_nodes()) {
    int64_t in_bodies = 0;
    for (const std::unique_ptr<Graph>& body : node->bodies()) {
      const int64_t macs = count_macs_at(*body, sizes);
      in_bodies = node->op().is<ops::If>() ? std::max(in_bodies, macs) : checked_add(in_bodies, macs);
    }
    total = checked_add(total, checked_add(in_bodies, macs_of(*node, sizes)));
  }
  return total;
}

std::map<std::string, ShapeRange> apply_shapes(Graph& graph, const ShapeOptions& options) {
  std::vector<Port> inputs = graph.input_ports();
  const std::vector<Flag> flags = flags_of(options);
  check_flags(inputs, flags);

  OpenSizes sizes(inputs);
  for (const Flag& flag : flags) {
    for (const auto& [name, extents] : flag.shapes) {
      sizes.record(flag, find_input(inputs, name, flag.name), extents);
    }
  }

  std::map<std::string, ShapeRange> ranges;
  std::vector<Type> types;
  for (Port& input : inputs) {
    if (input.type.is_tensor() && input.type.shape) {
      ShapeRange range = sizes.settle(*input.type.shape);
      if (!input.type.is_static()) ranges.emplace(input.name, std::move(range));
    }
    types.push_back(input.type);
  }
  try {
    set_input_types(graph, types);
    // Sizes of our own choosing need not suit the model, but those that the user chose must.
    if (!ranges.empty() && sizes.all_mentioned()) with_input_types(graph, types_at_opt(inputs, ranges));
  } catch (const Error& error) {
    throw error.within("the model cannot run at the given shapes");
  }
  return ranges;
}

bool is_chosen(const ShapeRange& range, size_t axis) {
  return range.min.at(axis) > 0 || range.max.at(axis) < kUnlimited;
}

bool has_limits(const ShapeRange& range) {
  for (size_t axis = 0; axis < range.min.size(); ++axis) {
    if (is_chosen(range, axis) && range.min[axis] != range.max[axis]) return true;
  }
  return false;
}

std::vector<Type> types_at_opt(const std::vector<Port>& inputs, const std::map<std::string, ShapeRange>& ranges) {
  std::vector<Type> types;
  for (const Port& input : inputs) {
    types.push_back(input.type);
    const auto found = ranges.find(input.name);
    if (found != ranges.end()) types.back().shape = shape_of(found->second.opt);
  }
  return types;
}

SymbolSizes bind_symbols(const std::vector<Port>& ports, const std::vector<Type>& inputs) {
  SymbolSizes sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Shape>& open = ports[i].type.shape;
    if (!open || !inputs[i].shape) continue;
    for (size_t axis = 0; axis < std::min(open->size(), inputs[i].shape->size()); ++axis) {
      if (const auto name = (*open)[axis].symbol_name()) sizes.emplace(*name, (*inputs[i].shape)[axis]);
    }
  }
  return sizes;
}

int64_t count_at(const Dim& count, const SymbolSizes& sizes) {
  try {
    const Dim result = count.substitute([&](const std::string& name) -> std::optional<Dim> {
      const auto found = sizes.find(name);
      return found == sizes.end() ? std::nullopt : std::optional(found->second);
    });
    return result.is_static() ? std::max<int64_t>(result.value(), 0) : 0;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    return 0;  // guessed sizes need not fit each other
  }
}

int64_t estimate_graph_macs(const Graph& graph, const std::vector<Type>& inputs) {
  return count_macs_at(graph, bind_symbols(graph.input_ports(), inputs));
}

int64_t count_graph_macs(const Graph& graph, const std::vector<Type>& inputs) {
  try {
    return count_macs_at(with_input_types(graph, inputs), {});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    // A default `opt` may be a size that some node refuses. That must not stop a model which runs at other sizes.
    return estimate_graph_macs(graph, inputs);
  }
}

std::map<std::string, int64_t> count_layer_macs(const Graph& graph, const std::vector<Type>& inputs) {
  std::map<std::string, int64_t> layers;
  const SymbolSizes sizes = bind_symbols(graph.input_ports(), inputs);
  const auto count = [&](const Node& node) {
    if (!is_weighted(node)) return;
    int64_t& macs = layers[layer_name(node)];
    macs = checked_add(macs, macs_of(node, sizes));
  };
  try {
    for_each_node(with_input_types(graph, inputs), count);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    for_each_node(graph, count);
  }
  return layers;
}

}  // namespace edgewise
