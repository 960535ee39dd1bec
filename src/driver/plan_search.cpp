#include "driver/plan_search.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"

namespace edgewise {
namespace {

constexpr int64_t kAll = std::numeric_limits<int64_t>::max();
constexpr int64_t kTrialSamples = 32;
constexpr int64_t kRankingSamples = 8;
constexpr int64_t kQuickRankingSamples = 4;

/// An output below this is poor.
constexpr double kPoorDb = 25;

/// Unasked, no more of the work goes back to float, and only for this gain.
constexpr int64_t kMostFloatPercent = 5;
constexpr double kLeastGainDb = 2;

/// Nor does the search take more than about a minute of one core.
constexpr double kMostSearchMacs = 1e12;

/// What headroom may cost.
constexpr double kFreeDb = 0.75;

/// Bounded, so that an output which one layer ruins wholly can still be added up.
double noise_of(const ErrorTally& error) { return std::min(error.ratio(), 1e6); }

/// How many times as much noise the outputs have, on average.
double growth_of_noise(const Judge::Verdict& after, const Judge::Verdict& before) {
  double total = 0;
  for (size_t i = 0; i < after.outputs.size(); ++i) {
    const double old_noise = noise_of(before.outputs[i].error);
    const double new_noise = noise_of(after.outputs[i].error);
    total += new_noise == old_noise ? 1 : new_noise / old_noise;
  }
  return total / static_cast<double>(after.outputs.size());
}

}  // namespace

bool meets(const Judge::Verdict& verdict, const AccuracyGoal& goal) {
  if (goal.min_sqnr_db && verdict.worst().error.ratio() > ratio_of_db(*goal.min_sqnr_db)) return false;
  if (goal.metric && verdict.metric_drop.value_or(0) > goal.metric->max_drop) return false;
  return !goal.max_drop || verdict.top1_drop.value_or(0) <= *goal.max_drop;
}

FloatLayers PlanSearch::Candidates::added_to(FloatLayers layers, const FloatChoice& choice,
                                             const std::string& reason) const {
  for (size_t i = 0; i < names.size(); ++i) {
    if (choice[i]) layers.emplace(names[i], reason);
  }
  return layers;
}

PlanSearch::PlanSearch(Plan& plan, Judge& judge, Quantizer quantizer, std::map<std::string, int64_t> macs,
                       Listener& listener)
    : plan_(plan),
      judge_(judge),
      quantizer_(quantizer),
      macs_(std::move(macs)),
      listener_(listener),
      best_(attempt(plan.float_layers)) {}

PlanSearch::Trial PlanSearch::attempt(const FloatLayers& layers) {
  listener_.progress("Measuring", 0, 0);
  Graph graph = quantizer_(layers);
  Judge::Verdict verdict = judge_.measure(graph.clone(), kTrialSamples);
  return {std::move(graph), std::move(verdict)};
}

PlanSearch::Candidates PlanSearch::rank(int64_t most_macs, int64_t samples) {
  Candidates candidates;
  FloatLayers others = plan_.float_layers;
  for (const auto& [name, macs] : macs_) {
    if (others.emplace(name, "").second && macs <= most_macs) candidates.names.push_back(name);
  }
  const double worst = noise_of(verdict().worst().error);
  // The few samples that rank the layers may be much easier or harder than the rest.
  const double on_few = noise_of(judge_.measure(best_.graph.clone(), samples).worst().error);
  const double correction = on_few > 0 ? worst / on_few : 1;
  for (const std::string& name : candidates.names) {
    listener_.progress("Trying each layer", std::ssize(candidates.costs), std::ssize(candidates.names));
    others.erase(name);
    const Judge::Verdict alone = judge_.measure(quantizer_(others), samples);
    others.emplace(name, "");
    // Each output counts by its share of the trouble.
    double noise = 0;
    double weights = 0;
    for (size_t i = 0; i < alone.outputs.size(); ++i) {
      const double weight = worst > 0 ? noise_of(verdict().outputs[i].error) / worst : 1;
      noise += weight * noise_of(alone.outputs[i].error);
      weights += weight;
    }
    candidates.costs.push_back({macs_.at(name), correction * noise / weights});
  }
  return candidates;
}

void PlanSearch::protect_sensitive_layers(int64_t total_macs) {
  const double noise = noise_of(verdict().worst().error);
  const double work = static_cast<double>(std::ssize(macs_) * kQuickRankingSamples) * static_cast<double>(total_macs);
  if (noise <= ratio_of_db(kPoorDb) || work > kMostSearchMacs) return;

  int64_t spare_macs = total_macs / 100 * kMostFloatPercent;
  Candidates candidates = rank(spare_macs, kQuickRankingSamples);
  // Once the worst are gone the next may stand out, and only all of them together may help.
  FloatLayers layers = plan_.float_layers;
  for (double left = noise; true;) {
    const FloatChoice choice = worst_offenders(candidates.costs, left, ratio_of_db(kPoorDb), spare_macs);
    if (std::ranges::count(choice, true) == 0) return;
    layers = candidates.added_to(layers, choice, "much of the worst output's error arose there");
    Trial trial = attempt(layers);
    left = noise_of(trial.verdict.worst().error);
    if (growth_of_noise(trial.verdict, verdict()) <= ratio_of_db(kLeastGainDb)) {
      plan_.float_layers = layers;
      best_ = std::move(trial);
    }
    for (size_t i = 0; i < choice.size(); ++i) {
      if (!choice[i]) continue;
      spare_macs -= candidates.costs[i].macs;
      candidates.costs[i].noise = 0;
    }
  }
}

void PlanSearch::take_free_headroom(std::span<const RoomyRange> roomy) {
  const Judge::Verdict tight = verdict();
  const auto try_last = [&](size_t quarters) {
    const std::map<std::string, Range> before = plan_.activations;
    for (const RoomyRange& shared : roomy.last(roomy.size() * quarters / 4)) {
      for (const std::string& name : shared.values) {
        plan_.activations[name] = shared.range;
      }
    }
    if (plan_.activations == before) return true;
    Trial trial = attempt(plan_.float_layers);
    const bool is_free = growth_of_noise(trial.verdict, tight) <= ratio_of_db(-kFreeDb);
    if (is_free) best_ = std::move(trial);
    if (!is_free) plan_.activations = before;
    return is_free;
  };
  try_last(try_last(2) ? 3 : 1);
}

void PlanSearch::meet_goal(const AccuracyGoal& goal) {
  best_.verdict = judge_.measure_fully(best_.graph.clone());
  if (meets(verdict(), goal)) return;

  const Candidates candidates = rank(kAll, kRankingSamples);
  const auto with = [&](const FloatChoice& choice) {
    return candidates.added_to(plan_.float_layers, choice, "the accuracy goal needs it");
  };
  std::map<FloatChoice, Judge::Verdict> tried = {{FloatChoice(candidates.names.size(), false), verdict()}};
  const auto verdict_on = [&](const FloatChoice& choice) -> const Judge::Verdict& {
    listener_.progress("Measuring", 0, 0);
    if (!tried.contains(choice)) tried.emplace(choice, judge_.measure_fully(quantizer_(with(choice))));
    return tried.at(choice);
  };
  const std::optional<FloatChoice> choice =
      fewest_macs_in_float(candidates.costs, [&](const FloatChoice& trial) { return meets(verdict_on(trial), goal); });
  if (!choice) {
    const Judge::Verdict& in_float = verdict_on(FloatChoice(candidates.names.size(), true));
    if (goal.metric && in_float.metric_drop > goal.metric->max_drop) {
      fail_usage("the goal is out of reach: with every layer in float, the metric falls by {:g}; ask for less",
                 *in_float.metric_drop);
    }
    const NamedError& worst = in_float.worst();
    fail_usage("the goal is out of reach: with every layer in float, the output '{}' has {:.1f} dB; ask for less",
               worst.name, worst.error.sqnr_db());
  }
  plan_.float_layers = with(*choice);
  best_ = {quantizer_(plan_.float_layers), verdict_on(*choice)};
}

}  // namespace edgewise
