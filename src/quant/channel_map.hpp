#pragma once

#include <unordered_map>
#include <vector>

#include "quant/placement.hpp"

namespace edgewise {

/// Follows each channel of the quantized values from where it is computed, through the nodes that only move it, to the
/// layers that read it. A channel that can be followed may be divided by a factor at its source, if those layers
/// multiply their weights by the same.
class ChannelMap {
 public:
  /// Channels are numbered throughout the graph. Those of one source are neighbours.
  struct Source {
    Value* value;
    size_t axis;
    int64_t first_channel;
    int64_t channels;
  };

  struct Reader {
    Node* layer;
    std::vector<int64_t> channels;  // one for each of its input channels
  };

  /// Values whose channels meet, and so must fit one range.
  struct Group {
    std::vector<Source> sources;
    std::vector<Value*> moved;  // the results of the nodes that only move them
    std::vector<Reader> readers;
  };

  /// It does not look into bodies.
  ChannelMap(const Graph& graph, const Placement& placement, LayerFilter accepts);

  /// Only those in which every channel can be followed.
  const std::vector<Group>& groups() const { return groups_; }
  int64_t channel_count() const { return channel_count_; }

  /// The channel of each element of a value of some group, as int64 that broadcast to it.
  const Tensor& channels_of(const Value& value) const { return channels_.at(&value); }

 private:
  void add_source(Value* value, size_t axis);
  void add_mover(const Node& node);
  void add_reader(Node& layer);
  size_t group_of(const Value* value);
  void collect_groups();

  std::unordered_map<const Value*, Tensor> channels_;  // absent where they were lost
  std::unordered_map<const Value*, size_t> first_group_;
  std::vector<Group> groups_;
  std::vector<size_t> merged_into_;  // by group; itself for one that stands
  std::vector<bool> is_lost_;        // likewise
  int64_t channel_count_ = 0;
};

/// The axis of a layer's input that its weights run along. Nothing while the rank is unknown.
std::optional<size_t> input_channel_axis(const Node& layer);

/// The input channel that each weight of a layer meets, as runs of equal ones.
struct WeightRuns {
  int64_t length;
  int64_t per_row;         // how many runs lie in a row, each on the next channel
  int64_t rows_per_group;  // how many rows meet the same channels

  explicit WeightRuns(const Node& layer);
  int64_t channel_of(int64_t run) const { return run / per_row / rows_per_group * per_row + run % per_row; }
};

}  // namespace edgewise
