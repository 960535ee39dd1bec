#include "targets/vta/search.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "targets/vta/emitter.hpp"

namespace edgewise::vta {
namespace {

constexpr size_t kMostProposals = 96;
constexpr size_t kFinalists = 20;

/// Bounds the time that a layer takes, however large it is.
constexpr int64_t kMostTrialInstructions = 100'000;

/// The next layer may be too short to hide anything.
constexpr size_t kLayersAhead = 2;

Division deepened(Division division) {
  constexpr int64_t kMostSlots = 4;
  division.count = std::max(division.count, std::min(division.capacity / division.size, kMostSlots));
  return division;
}

/// More slots let the loads run further ahead, also into the layer before, but each needs micro-ops of its own.
std::array<Tiling, 2> deeper_variants(const Tiling& tiling) {
  Tiling early = tiling;
  early.weights = deepened(tiling.weights);
  early.early_weights = early.weights.count - 1;
  Tiling deep = early;
  deep.inputs = deepened(tiling.inputs);
  return {early, deep};
}

class Search {
 public:
  Search(const CostModel& costs, std::span<const Layer> layers) : costs_(costs), layers_(layers) {
    for (const Layer& layer : layers) {
      proposals_.push_back(propose_tilings(costs, layer, kMostProposals));
      if (proposals_.back().empty()) fail_internal("a layer that fits the device has no tiling");
      chosen.push_back(deeper_variants(proposals_.back().front()).front());
    }
    for (size_t index = 0; index < layers.size(); ++index) {
      keep_best(index);
      std::vector<Tiling>& finalists = proposals_[index];
      for (const Tiling& plain : std::exchange(finalists, {})) {
        finalists.push_back(plain);
        std::ranges::copy(deeper_variants(plain), std::back_inserter(finalists));
      }
      keep_best(index);
    }
    // Again from the end, now that each layer's successors are known.
    for (size_t index = layers.size() - 1; index-- > 0;) {
      keep_best(index);
    }
  }

  std::vector<Tiling> chosen;

 private:
  void keep_best(size_t index) {
    std::vector<Tiling> tried;
    instructions_ = 0;
    for (const Tiling& proposal : proposals_[index]) {
      if (instructions_ <= kMostTrialInstructions) tried.push_back(timed(index, proposal));
    }
    std::ranges::stable_sort(tried, {}, &Tiling::estimated_cycles);
    tried.resize(std::min(tried.size(), kFinalists));
    chosen[index] = tried.front();
    proposals_[index] = std::move(tried);
  }

  Tiling timed(size_t index, Tiling tiling) {
    Emitter emitter(costs_.config, Constants::Content::kSkipped);
    if (index > 0) emitter.add(layers_[index - 1], chosen[index - 1], Emitter::Tiles::kLastFew);
    emitter.add(layers_[index], tiling);
    for (size_t next = index + 1; next < layers_.size() && next <= index + kLayersAhead; ++next) {
      emitter.add(layers_[next], chosen[next], Emitter::Tiles::kFirstFew);
    }
    const std::vector<Instruction> stream = emitter.finish();
    instructions_ += std::ssize(stream);
    tiling.estimated_cycles = 0;
    for (const std::span<const Instruction> run : runs_of(stream)) {
      tiling.estimated_cycles += model_run(costs_, run).end;
    }
    return tiling;
  }

  const CostModel& costs_;
  std::span<const Layer> layers_;
  std::vector<std::vector<Tiling>> proposals_;
  int64_t instructions_ = 0;
};

}  // namespace

std::vector<Tiling> choose_tilings(const CostModel& costs, std::span<const Layer> layers) {
  return Search(costs, layers).chosen;
}

}  // namespace edgewise::vta
