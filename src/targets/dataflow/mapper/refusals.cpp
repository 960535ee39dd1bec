#include "targets/dataflow/mapper/refusals.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "base/text.hpp"

namespace edgewise::dataflow {
namespace {

using Amount = FunctionRef<int64_t(int64_t layer)>;
using Format = std::string (*)(int64_t);

/// "'a' (20), 'b' (20) and 3 more". One of the user's nodes may have become many layers.
std::string largest_users(const Network& network, Amount amount_of, Format format) {
  std::map<std::string, int64_t> by_node;
  for (int64_t index = 0; index < std::ssize(network); ++index) {
    by_node[network[index].name] += amount_of(index);
  }
  std::vector<std::pair<std::string, int64_t>> users(by_node.begin(), by_node.end());
  std::ranges::stable_sort(users, std::greater(), &std::pair<std::string, int64_t>::second);
  std::vector<std::string> parts;
  for (const auto& [name, amount] : users) {
    parts.push_back(fmt::format("'{}' ({})", name, format(amount)));
  }
  return join_some(parts);
}

struct Kind {
  int64_t Resources::*member;
  std::string_view name;
  Format format;
};

constexpr std::array<Kind, 3> kKinds = {{{&Resources::controllers, "controllers", with_commas},
                                         {&Resources::units, "compute units", with_commas},
                                         {&Resources::bytes, "of memory", format_bytes}}};

}  // namespace

void refuse_layer(const Fabric& fabric, const Layer& layer, int64_t buffer_bytes) {
  const Resources whole = fabric.whole();
  const int64_t pieces = std::min({layer.channels, whole.controllers, whole.units});
  const int64_t smallest = needs_of_piece(layer, pieces, 1, buffer_bytes).bytes;
  constexpr std::string_view kWayOut = "give a smaller shape or fewer bits, or a fabric with more memory";
  if (smallest > fabric.cluster.bytes) {
    fail("even in {}, '{}' needs {} of memory in one cluster, which has {}; {}", count_of(pieces, "piece"), layer.name,
         format_bytes(smallest), format_bytes(fabric.cluster.bytes), kWayOut);
  }
  fail("'{}' needs {} of memory for weights and {} for buffers, and no split of that fits {} of {} each; {}",
       layer.name, format_bytes(layer.channels * layer.channel_weight_bytes), format_bytes(buffer_bytes),
       count_of(fabric.clusters, "cluster"), format_bytes(fabric.cluster.bytes), kWayOut);
}

void refuse_contexts(const Fabric& fabric, const Network& network, const Bounds& bounds, int64_t most, int64_t fewest) {
  std::vector<std::string> after_host;
  for (const Layer& layer : std::span(network).subspan(1)) {
    if (layer.follows_host) after_host.push_back(layer.name);
  }
  if (std::ssize(after_host) >= most) {
    fail("the network needs at least {} and may have {}, as the processor must compute something before {}. Allow {}",
         count_of(std::ssize(after_host) + 1, "context"), most, quoted_list(after_host), count_of(fewest, "context"));
  }
  const Resources need = bounds.least_needs({0, std::ssize(network)});
  const Resources supply = fabric.whole() * most;
  const auto pressure = [&](const Kind& kind) {
    return static_cast<double>(need.*kind.member) / static_cast<double>(supply.*kind.member);
  };
  const Kind kind = std::ranges::max(kKinds, {}, pressure);
  const auto amount_of = [&](int64_t layer) { return bounds.least_needs({layer, layer + 1}).*kind.member; };
  const std::string_view packing =
      pressure(kind) > 1 ? "" : ", but no way was found to share those out among the clusters and their links";
  fail("the network needs {} {}, and with {} there are {}{}. The most go to {}. Allow {}",
       kind.format(need.*kind.member), kind.name, count_of(most, "context"), kind.format(supply.*kind.member), packing,
       largest_users(network, amount_of, kind.format), count_of(fewest, "context"));
}

void refuse_rate(const Fabric& fabric, const Network& network, double goal, double reachable, bool is_bound) {
  const auto macs_of = [&](int64_t index) {
    return network[index].rows * network[index].channels * network[index].channel_macs;
  };
  int64_t macs = 0;
  for (int64_t index = 0; index < std::ssize(network); ++index) {
    macs = checked_add(macs, macs_of(index));
  }
  const double per_unit = static_cast<double>(fabric.macs_per_cycle) * fabric.megahertz * 1e6;
  fail(
      "{:g} frames a second are out of reach: {} {:.1f}. The products alone would keep {:.0f} compute units of {} "
      "busy, and the most are those of {}. Ask for less{}",
      goal, is_bound ? "no mapping passes" : "the best mapping that was found has", reachable,
      static_cast<double>(macs) * goal / per_unit, fabric.whole().units,
      largest_users(network, macs_of, format_magnitude), is_bound ? "" : ", or give the search more effort");
}

}  // namespace edgewise::dataflow
