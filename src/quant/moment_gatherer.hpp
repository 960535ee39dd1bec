#pragma once

#include "base/random.hpp"
#include "ir/graph.hpp"
#include "ops/nn/window.hpp"
#include "quant/moments.hpp"

namespace edgewise {

/// Sums the moments of a layer's inputs over a seeded sample of its windows or rows.
class MomentGatherer {
 public:
  /// For a layer with float weights, and one matrix of them.
  explicit MomentGatherer(const Node& layer);

  static bool suits(const Node& layer);

  void add(const Tensor& input);
  InputMoments finish() const;

 private:
  /// Each gives the inputs of some positions as [input][position], padded with zeros to whole vectors.
  std::vector<float> sample_windows(const Tensor& input, int64_t& count);
  std::vector<float> sample_rows(const Tensor& input, int64_t& count);
  std::vector<int64_t> choose_positions(int64_t available);

  std::optional<ops::Window> window_;
  Extents kernel_;
  bool has_inputs_in_columns_ = false;
  InputMoments layout_;
  std::vector<double> sums_;
  std::vector<double> products_;
  Random random_{0};
};

}  // namespace edgewise
