#include "targets/dataflow/mapper/placer.hpp"

#include <algorithm>

#include "targets/dataflow/mapper/splits.hpp"

namespace edgewise::dataflow {
namespace {

constexpr size_t kMostSplits = 8;

class Placer {
 public:
  Placer(const Fabric& fabric, const Network& network, Stretch context, int64_t patience)
      : fabric_(fabric),
        network_(network),
        context_(context),
        patience_(patience),
        used_(fabric.clusters),
        entering_(fabric.clusters) {}

  bool run(const BufferPlan& buffers, int64_t period) {
    for (int64_t index = context_.begin; index < context_.end; ++index) {
      ++work;
      splits_.push_back(
          splits_within(fabric_, network_[index], buffers.bytes_of(index, context_), period, kMostSplits));
      if (splits_.back().empty()) return false;
      layers.push_back({.buffer_rows = buffers.rows_of(index, context_)});
    }
    least_from_.resize(splits_.size() + 1);
    for (size_t place = splits_.size(); place-- > 0;) {
      least_from_[place] = least_from_[place + 1] + least_of(splits_[place]);
    }
    return place_layer(0, {});
  }

  std::vector<LayerMapping> layers;
  int64_t work = 0;

 private:
  static Resources least_of(const std::vector<Split>& splits) {
    Resources least = splits.front().whole();
    for (const Split& split : splits) {
      least.units = std::min(least.units, split.whole().units);
      least.bytes = std::min(least.bytes, split.whole().bytes);
    }
    return least;
  }

  /// In the network's order, so that the links of each piece are known when it is placed.
  bool place_layer(size_t place, const Resources& total) {
    if (place == layers.size()) return true;
    for (const Split& split : splits_[place]) {
      const Resources with_it = total + split.whole();
      if (!(with_it + least_from_[place + 1]).fits(fabric_.whole())) continue;
      layers[place].units = split.piece.units;
      if (place_pieces(place, split, with_it)) return true;
    }
    return false;
  }

  bool place_pieces(size_t place, const Split& split, const Resources& total) {
    LayerMapping& layer = layers[place];
    if (layer.pieces() == split.pieces) return place_layer(place + 1, total);
    for (const int64_t cluster : candidates_for(split.piece)) {
      if (patience_ < 0) return false;
      ++work;
      const size_t links_before = entering_[cluster].size();
      if (add_links(place, cluster)) {
        used_[cluster] = used_[cluster] + split.piece;
        layer.clusters.push_back(cluster);
        if (place_pieces(place, split, total)) return true;
        layer.clusters.pop_back();
        used_[cluster] = used_[cluster] - split.piece;
        --patience_;
      }
      entering_[cluster].resize(links_before);
    }
    return false;
  }

  /// Those with room, and of the empty ones only the first. Filling all kinds of resource evenly strands the least.
  std::vector<int64_t> candidates_for(const Resources& piece) const {
    std::vector<int64_t> clusters;
    bool has_empty = false;
    for (int64_t cluster = 0; cluster < fabric_.clusters; ++cluster) {
      const bool is_empty = used_[cluster].controllers == 0;
      if ((used_[cluster] + piece).fits(fabric_.cluster) && !(is_empty && has_empty)) clusters.push_back(cluster);
      has_empty = has_empty || is_empty;
    }
    const auto crowding = [&](int64_t cluster) {
      double sum = 0;
      for (const auto kind : {&Resources::controllers, &Resources::units, &Resources::bytes}) {
        const auto supply = static_cast<double>(fabric_.cluster.*kind);
        sum += static_cast<double>(used_[cluster].*kind) / supply * static_cast<double>(piece.*kind) / supply;
      }
      return sum;
    };
    std::ranges::stable_sort(clusters, {}, crowding);
    return clusters;
  }

  bool add_links(size_t place, int64_t cluster) {
    std::vector<int64_t>& entering = entering_[cluster];
    for (const Edge& edge : network_[context_.begin + static_cast<int64_t>(place)].inputs) {
      if (!context_.contains(edge.source) || std::ranges::count(entering, edge.source) > 0) continue;
      const auto is_elsewhere = [&](int64_t other) { return other != cluster; };
      if (std::ranges::any_of(layers[edge.source - context_.begin].clusters, is_elsewhere)) {
        entering.push_back(edge.source);
      }
    }
    return std::ssize(entering) <= fabric_.links;
  }

  const Fabric& fabric_;
  const Network& network_;
  Stretch context_;
  int64_t patience_;
  std::vector<std::vector<Split>> splits_;  // by the place in the context
  std::vector<Resources> least_from_;       // that the layers from there on need
  std::vector<Resources> used_;             // by cluster
  std::vector<std::vector<int64_t>> entering_;
};

}  // namespace

std::optional<std::vector<LayerMapping>> place_context(const Fabric& fabric, const Network& network,
                                                       const BufferPlan& buffers, Stretch context, int64_t period,
                                                       int64_t patience, int64_t& work) {
  Placer placer(fabric, network, context, patience);
  const bool is_placed = placer.run(buffers, period);
  work += placer.work;
  return is_placed ? std::optional(std::move(placer.layers)) : std::nullopt;
}

}  // namespace edgewise::dataflow
