#pragma once

#include "driver/judge.hpp"
#include "quant/mixed_precision.hpp"

namespace edgewise {

bool meets(const Judge::Verdict& verdict, const AccuracyGoal& goal);

/// Improves a plan by trying it on the calibration data.
class PlanSearch {
 public:
  /// Gives the model in Q/DQ form, by the plan's ranges as they are, and with these layers left in float.
  using Quantizer = FunctionRef<Graph(const FloatLayers&)>;

  /// `macs` has the layers that may be quantized. The other arguments must outlive it.
  PlanSearch(Plan& plan, Judge& judge, Quantizer quantizer, std::map<std::string, int64_t> macs, Listener& listener);

  /// Where an output is poor, leaves in float the few cheap layers that are to blame for it, if there are such.
  void protect_sensitive_layers(int64_t total_macs);

  /// Late layers respond to rare things that calibration may have missed, and their rounding often hardly counts beside
  /// that of the early ones. This gives the last quarter, half or three quarters their roomy ranges, if that is so.
  void take_free_headroom(std::span<const RoomyRange> roomy);

  /// Leaves the fewest MACs in float that meet the goal on all samples. Fails if none do.
  void meet_goal(const AccuracyGoal& goal);

  /// Of the plan as it stands.
  const Judge::Verdict& verdict() const { return best_.verdict; }
  Graph take_graph() { return std::move(best_.graph); }

 private:
  struct Trial {
    Graph graph;
    Judge::Verdict verdict;
  };

  struct Candidates {
    std::vector<std::string> names;
    std::vector<LayerCost> costs;

    FloatLayers added_to(FloatLayers layers, const FloatChoice& choice, const std::string& reason) const;
  };

  Trial attempt(const FloatLayers& layers);

  /// Quantizes each layer alone. The noise is that of the outputs which are about as bad as the worst so far.
  Candidates rank(int64_t most_macs, int64_t samples);

  Plan& plan_;
  Judge& judge_;
  Quantizer quantizer_;
  std::map<std::string, int64_t> macs_;
  Listener& listener_;
  Trial best_;
};

}  // namespace edgewise
