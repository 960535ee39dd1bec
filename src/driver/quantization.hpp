#pragma once

#include "driver/compile.hpp"
#include "targets/common/target.hpp"

namespace edgewise {

/// Takes a model to the Q/DQ form, in two steps, between which it is legalised and simplified.
class Quantization {
 public:
  /// Reads what simplification would lose, and converts a quantized model that is to get another scheme.
  Quantization(Graph& graph, const Target& target, const CompileOptions& options, Listener& listener);

  /// The engine gives the shapes, and gets the default preprocessing if the samples are images.
  void finish(Engine& engine);

  std::optional<Plan> plan;
  std::optional<MeasuredAccuracy> accuracy;
  std::vector<ObservedRange> ranges;

 private:
  bool accepts(const Node& node) const { return target_.broken_constraint(node) == nullptr; }
  FloatLayers find_layers_to_keep() const;
  void complete_weights(const FloatLayers& kept);
  void apply_factors();
  Graph quantized(const FloatLayers& layers) const;
  void check_capacity() const;
  void apply_magnitudes(const FloatLayers& kept);
  void calibrate_and_search(Engine& engine, const FloatLayers& kept);

  Graph& graph_;
  const Target& target_;
  const CompileOptions& options_;
  Listener& listener_;
  Scheme scheme_;
  bool converts_ = false;
  Expectations expectations_;
  std::set<std::string> node_names_;
};

}  // namespace edgewise
