#include "targets/vta/partition.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/layers/shift_layer.hpp"
#include "ops/movement/concat.hpp"
#include "targets/vta/region.hpp"
#include "targets/vta/tiling.hpp"

namespace edgewise::vta {
namespace {

/// Host and device take turns, and each does all that it can in its turn.
class Partitioner {
 public:
  Partitioner(const Config& config, const Graph& graph) : config_(config), turns_(graph.value_id_limit()) {
    for (const Node* node : graph.sorted_nodes()) {
      const bool is_on_device = node->op().is<ops::ShiftLayer>() || continues_on_device(*node);
      size_t turn = 0;
      for (const Value* input : node->inputs()) {
        if (input == nullptr) continue;
        const Turn& source = turns_[input->id()];
        turn = std::max(turn, source.number + (source.is_on_device && !is_on_device ? 1 : 0));
      }
      for (const Value* output : node->outputs()) {
        turns_[output->id()] = {turn, is_on_device};
      }
      // The earlier parts of a chain go wherever its end does.
      if (is_on_device && node->output()->dtype() != DType::kInt32) regions[turn].push_back(node);
    }
  }

  std::map<size_t, std::vector<const Node*>> regions;

 private:
  struct Turn {
    size_t number = 0;
    bool is_on_device = false;

    bool operator==(const Turn&) const = default;
  };

  /// These are worth no journey of their own.
  bool continues_on_device(const Node& node) const {
    if (node.input(0) == nullptr || !turns_[node.input(0)->id()].is_on_device) return false;
    return ends_layer(node) ? fits_device(config_, layer_of(node)) : joins_in_place(node);
  }

  /// Whether the layers before a Concat can store straight into its result.
  bool joins_in_place(const Node& node) const {
    const auto* concat = node.as<ops::Concat>();
    if (concat == nullptr || node.output()->dtype() != DType::kInt8) return false;
    const auto is_part = [&](const Value* input) {
      return turns_[input->id()] == turns_[node.input(0)->id()] && input->uses().size() == 1 &&
             (input == node.inputs().back() || image_shape_of(*input).channels % config_.block() == 0);
    };
    return normalize_axis(concat->axis, 4) == 3 && std::ranges::all_of(node.inputs(), is_part) &&
           bytes_of(config_, OutputPort{0, image_shape_of(*node.output())}) <= kUsableSegmentBytes;
  }

  const Config& config_;
  std::vector<Turn> turns_;  // by value
};

}  // namespace

void compile_regions(const Config& config, Graph& graph) {
  const Partitioner partitioner(config, graph);
  for (const auto& [turn, nodes] : partitioner.regions) {
    const std::string place = nodes.front()->describe();
    try {
      compile_region(config, graph, nodes);
    } catch (const Error& error) {
      throw error.within(fmt::format("the layers from {} on", place));
    }
  }
}

}  // namespace edgewise::vta
