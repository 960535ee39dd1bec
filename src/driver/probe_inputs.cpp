#include "driver/probe_inputs.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "data/dataset.hpp"

namespace edgewise {
namespace {

using ShapeRanges = std::map<std::string, ShapeRange>;

/// A batch of 1 hides mistakes about axes, but 2 is not worth the time in a model with more MACs than this.
constexpr int64_t kMostMacsForBatch = 1'000'000'000;

constexpr int64_t kShortLength = 16;
constexpr int64_t kLongLength = 512;  // a frame of audio

/// A volume with that length on each side would take gigabytes.
constexpr int64_t kMostGuessedElements = int64_t{1} << 24;

/// What stands for the open sizes that the user did not choose.
struct Sizes {
  int64_t batch;
  int64_t length;  // of anything but an image
};

int64_t choose_size(const ShapeRange& range, size_t axis, Sizes sizes) {
  // The sides of an image differ, and both survive five halvings.
  constexpr int64_t kHeight = 64;
  constexpr int64_t kWidth = 96;
  const int64_t usual = range.opt[axis];
  if (is_chosen(range, axis)) return usual;
  if (axis == 0) return sizes.batch;
  return range.opt.size() == 4 ? std::min(usual, axis == 2 ? kHeight : kWidth) : sizes.length;
}

NamedExtents shapes_with(const Graph& graph, const ShapeRanges& ranges, Sizes sizes) {
  NamedExtents shapes;
  std::map<std::string, int64_t> by_symbol;  // inputs may share one
  for (const Port& port : graph.input_ports()) {
    const auto range = ranges.find(port.name);
    if (range == ranges.end()) continue;
    for (size_t axis = 0; axis < port.type.shape->size(); ++axis) {
      const std::string symbol = (*port.type.shape)[axis].to_string();
      shapes[port.name].push_back(by_symbol.emplace(symbol, choose_size(range->second, axis, sizes)).first->second);
    }
  }
  return shapes;
}

int64_t macs_at(const Graph& graph, const NamedExtents& shapes) {
  std::vector<Type> types;
  for (const Port& port : graph.input_ports()) {
    types.push_back(port.type);
    if (shapes.contains(port.name)) types.back().shape = shape_of(shapes.at(port.name));
  }
  return estimate_graph_macs(graph, types);
}

Tensor spread_over_range(const Tensor& tensor, Random& random) {
  const IntegerRange range = range_of(tensor.dtype());
  std::vector<int64_t> values(tensor.count());
  for (int64_t& value : values) {
    value = random.integer(range.lowest, range.highest);
  }
  return Tensor::from_integers(tensor.dtype(), tensor.extents(), values);
}

}  // namespace

std::vector<NamedExtents> probe_shapes(const Graph& graph, const ShapeRanges& ranges) {
  NamedExtents usual;
  for (const auto& [name, range] : ranges) {
    usual[name] = range.opt;
  }
  const NamedExtents smallest = shapes_with(graph, ranges, {1, kShortLength});
  const NamedExtents batched = shapes_with(graph, ranges, {2, kShortLength});
  const bool tries_batch = batched != smallest && macs_at(graph, smallest) <= kMostMacsForBatch;
  std::vector<NamedExtents> choices;
  for (const NamedExtents& choice :
       {tries_batch ? batched : smallest, smallest, usual, shapes_with(graph, ranges, {1, kLongLength})}) {
    const auto is_huge = [](const auto& input) { return count_elements(input.second) > kMostGuessedElements; };
    if (choice != usual && !choices.empty() && std::ranges::any_of(choice, is_huge)) continue;
    if (std::find(choices.begin(), choices.end(), choice) == choices.end()) choices.push_back(choice);
  }
  return choices;
}

std::vector<Datum> probe_inputs(const Graph& graph, const NamedExtents& shapes) {
  DatasetOptions options;
  options.preferred_shapes = shapes;
  std::vector<Datum> inputs = open_dataset("random", graph.input_ports(), options)->data(0);
  Random random(1);
  for (Datum& input : inputs) {
    if (input.is_tensor() && is_integer(input.tensor().dtype()) && size_of(input.tensor().dtype()) == 1) {
      input = spread_over_range(input.tensor(), random);
    }
  }
  return inputs;
}

}  // namespace edgewise
