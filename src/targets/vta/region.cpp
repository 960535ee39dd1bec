#include "targets/vta/region.hpp"

#include <algorithm>
#include <set>

#include "base/arithmetic.hpp"
#include "ir/patch.hpp"
#include "ops/inference.hpp"
#include "ops/layers/shift_layer.hpp"
#include "ops/layers/vta_region.hpp"
#include "targets/vta/emitter.hpp"
#include "targets/vta/folding.hpp"
#include "targets/vta/scratch_plan.hpp"
#include "targets/vta/search.hpp"

namespace edgewise::vta {
namespace {

/// "Conv+add", as users know the layer.
std::string describe(const Layer& layer) {
  if (layer.takes_maximum) return "MaxPool";
  const auto weights_of = [](const Term& term) { return term.weights.count(); };
  const Term main = std::ranges::max(layer.terms, {}, weights_of);
  const bool is_plain = main.weights.count() == layer.output.shape.channels && main.groups > 1;
  const std::string kind = main.shares_taps ? "AveragePool" : is_plain ? "Affine" : "Conv";
  const bool rectifies = !layer.lows.empty() && std::ranges::min(layer.lows) >= 0;
  return kind + (layer.terms.size() > 1 ? "+add" : "") + (rectifies ? "+relu" : "") +
         (layer.planes > 0 ? ", sums" : "");
}

void append(std::vector<int64_t>& numbers, const ImageShape& shape) {
  numbers.insert(numbers.end(), {shape.batch, shape.height, shape.width, shape.channels});
}

Tensor tensor_of(std::span<const std::byte> bytes) {
  return Tensor::copy_of(DType::kUint8, {std::ssize(bytes)}, bytes);
}

class RegionCompiler {
 public:
  RegionCompiler(const Config& config, std::span<const Node* const> nodes) : config_(config), nodes_(nodes) {
    for (const Node* node : nodes) {
      const std::vector<const Node*> chain = ends_layer(*node) ? chain_of(*node) : std::vector{node};
      members_.insert(chain.begin(), chain.end());
    }
    // From the last, so that the parts of a Concat find its room.
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if (!ends_layer(**node)) join_parts(**node);
    }
    for (const Node* node : nodes) {
      if (ends_layer(*node)) add_layer(*node);
    }
  }

  void replace_nodes(Graph& graph) {
    std::vector<Value*> outputs;
    for (const Node* node : nodes_) {
      const auto is_outside = [&](const Use& use) { return !members_.contains(use.node); };
      if (std::ranges::none_of(node->output()->uses(), is_outside)) continue;
      outputs.push_back(node->output());
      leases_[places_.at(node->output()).lease].layers.end = std::ssize(layers_);
    }
    region_.config = to_text(config_);
    region_.scratch_sizes = plan_scratch(leases_);
    Emitter emitter(config_, Constants::Content::kKept);
    const std::vector<std::byte> stream = encode(config_, emit(emitter));
    region_.constant_sizes = emitter.constants().sizes();

    Patch patch(graph, nodes_.back());
    std::vector<Value*> inputs = {patch.constant(tensor_of(stream)),
                                  patch.constant(tensor_of(emitter.constants().bytes()))};
    for (const Input& input : inputs_) {
      inputs.push_back(input.value);
      describe_port(input);
    }
    for (const Value* output : outputs) {
      const Place& place = places_.at(output);
      append(region_.output_ports, image_shape_of(*output));
      region_.output_ports.insert(region_.output_ports.end(), {leases_[place.lease].address, place.planes});
    }
    const Node* node = patch.add_node({region_, inputs, outputs.size(), {}, sources_});
    for (size_t i = 0; i < outputs.size(); ++i) {
      patch.replace(outputs[i], node->output(i));
    }
    patch.commit();
  }

 private:
  /// Where a tensor lies within a lease, which may hold others beside it.
  struct Place {
    size_t lease;
    int64_t first;
    int64_t group_stride;
    int64_t planes = 0;
  };

  struct Input {
    Value* value;
    Fold fold;
    ImageShape folded;
    Place place;
  };

  struct PlacedLayer {
    Layer layer;
    std::vector<Place> inputs;  // by term
    Place output;
  };

  Place add_lease(const ImageShape& shape, int64_t planes, int64_t first_layer) {
    leases_.push_back({bytes_of(config_, OutputPort{0, shape, planes}), {first_layer, 0}});
    return {leases_.size() - 1, 0, elements_of(config_, shape) / ceil_divide(shape.batch, config_.batch()), planes};
  }

  const Place& place_of(const Value& result, int64_t planes) {
    if (!places_.contains(&result)) places_[&result] = add_lease(image_shape_of(result), planes, std::ssize(nodes_));
    return places_.at(&result);
  }

  void join_parts(const Node& concat) {
    Place place = place_of(*concat.output(), 0);
    for (const Value* part : concat.inputs()) {
      places_[part] = place;
      const ImageShape shape = image_shape_of(*part);
      place.first += shape.channels / config_.block() * shape.height * shape.width;
    }
  }

  Place place_of_input(Value* value, Layer& layer, size_t term) {
    const Fold fold = fold_if_faster(config_, layer, term);
    const ImageShape& folded = layer.terms[term].input.shape;
    for (const Input& input : inputs_) {
      if (input.value == value && input.fold == fold && input.folded == folded) return input.place;
    }
    return inputs_.emplace_back(Input{value, fold, folded, add_lease(folded, 0, 0)}).place;
  }

  void add_layer(const Node& last) {
    const int64_t number = std::ssize(layers_);
    PlacedLayer& placed = layers_.emplace_back(PlacedLayer{layer_of(last)});
    region_.layer_names.emplace_back(last.sources().name_or(last.op().name()));
    region_.layer_operators.push_back(describe(placed.layer));
    region_.layer_macs.push_back(0);
    sources_.add(region_.layer_names.back());
    for (const Node* node : chain_of(last)) {
      region_.layer_macs.back() += count_macs(node->op(), node->input_facts(), node->output()->fact()).value();
      Value* input = node->input(0);
      const bool is_inner = members_.contains(input->producer());
      placed.inputs.push_back(is_inner ? places_.at(input) : place_of_input(input, placed.layer, placed.inputs.size()));
      leases_[placed.inputs.back().lease].layers.end = number + 1;
    }
    placed.output = place_of(*last.output(), placed.layer.planes);
    Interval& lifetime = leases_[placed.output.lease].layers;
    lifetime = {std::min(lifetime.begin, number), number + 1};
  }

  void locate(DeviceTensor& tensor, const Place& place) const {
    tensor.first = leases_[place.lease].address / config_.element_bytes(Memory::kInp) + place.first;
    tensor.group_stride = place.group_stride;
  }

  std::vector<Instruction> emit(Emitter& emitter) {
    std::vector<Layer> layers;
    for (const PlacedLayer& placed : layers_) {
      Layer& layer = layers.emplace_back(flattened(placed.layer));
      locate(layer.output, placed.output);
      for (size_t term = 0; term < layer.terms.size(); ++term) {
        locate(layer.terms[term].input, placed.inputs[term]);
      }
    }
    const std::vector<Tiling> tilings = choose_tilings(CostModel(config_), layers);
    for (size_t i = 0; i < layers.size(); ++i) {
      emitter.add(layers[i], tilings[i]);
      region_.layer_ends.push_back(emitter.size());
    }
    std::vector<Instruction> stream = emitter.finish();
    region_.layer_ends.back() = std::ssize(stream);
    return stream;
  }

  void describe_port(const Input& input) {
    std::vector<int64_t>& numbers = region_.input_ports;
    const Fold& fold = input.fold;
    append(numbers, image_shape_of(*input.value));
    numbers.insert(numbers.end(), {leases_[input.place.lease].address, fold.rows, fold.columns, fold.top, fold.left});
    append(numbers, input.folded);
  }

  const Config& config_;
  std::span<const Node* const> nodes_;
  std::set<const Node*> members_;
  std::vector<Lease> leases_;
  std::map<const Value*, Place> places_;
  std::vector<Input> inputs_;
  std::vector<PlacedLayer> layers_;
  ops::VtaRegion region_;
  Provenance sources_;
};

}  // namespace

void compile_region(const Config& config, Graph& graph, std::span<const Node* const> nodes) {
  RegionCompiler(config, nodes).replace_nodes(graph);
}

}  // namespace edgewise::vta
