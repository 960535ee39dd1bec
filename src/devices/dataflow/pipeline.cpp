#include "devices/dataflow/pipeline.hpp"

#include <algorithm>
#include <deque>

#include <fmt/core.h>

namespace edgewise::dataflow {
namespace {

/// Rows are numbered through all frames.
class Pipeline {
 public:
  Pipeline(const Fabric& fabric, const Network& network, const Mapping& mapping, Stretch context, int64_t frames)
      : network_(network), context_(context), frames_(frames), stages_(context.end - context.begin) {
    for (int64_t index = context.begin; index < context.end; ++index) {
      const LayerMapping& mapped = mapping.layers[index];
      stage(index).row_cycles = cycles_per_row(fabric, network[index], mapped.pieces(), mapped.units);
      for (size_t input = 0; input < network[index].inputs.size(); ++input) {
        Buffer& buffer = buffers_.emplace_back(Buffer{network[index].inputs[input], index, mapped.buffer_rows[input]});
        stage(index).inputs.push_back(&buffer);
        if (context.contains(buffer.edge.source)) stage(buffer.edge.source).outputs.push_back(&buffer);
      }
    }
  }

  /// A row's time follows from those of the rows that it waits for, so any order of running them gives the same.
  PipelineRun run(RowAction action) {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (int64_t index = context_.begin; index < context_.end; ++index) {
        while (!is_done(index) && run_row(index)) {
          action(index, stage(index).next_row() - 1);
          has_moved = true;
        }
      }
    }
    PipelineRun result{std::vector<int64_t>(frames_, 0), find_deadlock()};
    for (int64_t index = context_.begin; index < context_.end && !result.deadlock; ++index) {
      for (int64_t frame = 0; frame < frames_; ++frame) {
        const int64_t end = stage(index).ends[(frame + 1) * network_[index].rows - 1];
        result.frame_ends[frame] = std::max(result.frame_ends[frame], end);
      }
    }
    return result;
  }

 private:
  struct Buffer {
    const Edge& edge;
    int64_t reader;
    int64_t capacity;
    int64_t reader_rows = 0;  // that had to end for the last row to find room
  };

  struct Stage {
    int64_t row_cycles = 0;
    std::vector<Buffer*> inputs;
    std::vector<Buffer*> outputs;
    std::vector<int64_t> ends;  // of its rows so far

    int64_t next_row() const { return std::ssize(ends); }
    int64_t end_of(int64_t rows) const { return rows > 0 ? ends[rows - 1] : 0; }
  };

  Stage& stage(int64_t index) { return stages_[index - context_.begin]; }
  bool is_done(int64_t index) { return stage(index).next_row() == frames_ * network_[index].rows; }

  /// The rows of the input that a row of the reader needs.
  Stretch window_of(const Buffer& buffer, int64_t row) const {
    const int64_t rows = network_[buffer.reader].rows;
    const int64_t frame_start = row / rows * buffer.edge.rows;
    return {frame_start + buffer.edge.first_row(row % rows), frame_start + buffer.edge.end_row(row % rows)};
  }

  /// When the source's next row has room, if that is known yet.
  std::optional<int64_t> time_of_room(Buffer& buffer) {
    const int64_t row = stage(buffer.edge.source).next_row();
    const Stage& reader = stage(buffer.reader);
    while (row - window_of(buffer, buffer.reader_rows).begin >= buffer.capacity) {
      if (buffer.reader_rows == reader.next_row()) return std::nullopt;
      ++buffer.reader_rows;
    }
    return reader.end_of(buffer.reader_rows);
  }

  std::optional<int64_t> time_of_window(const Buffer& buffer) {
    const Stretch window = window_of(buffer, stage(buffer.reader).next_row());
    if (window.end - window.begin > buffer.capacity) return std::nullopt;
    if (!context_.contains(buffer.edge.source)) return 0;
    const Stage& source = stage(buffer.edge.source);
    return window.end <= source.next_row() ? std::optional(source.end_of(window.end)) : std::nullopt;
  }

  bool run_row(int64_t index) {
    Stage& own = stage(index);
    int64_t start = own.end_of(own.next_row());
    const auto wait_for = [&](std::optional<int64_t> time) {
      start = std::max(start, time.value_or(0));
      return time.has_value();
    };
    const bool can_run = std::ranges::all_of(own.inputs, [&](Buffer* in) { return wait_for(time_of_window(*in)); }) &&
                         std::ranges::all_of(own.outputs, [&](Buffer* out) { return wait_for(time_of_room(*out)); });
    if (can_run) own.ends.push_back(start + own.row_cycles);
    return can_run;
  }

  /// The last buffer that is full is the nearest to the cause. Those before it have only backed up.
  std::optional<std::string> find_deadlock() {
    for (auto buffer = buffers_.rbegin(); buffer != buffers_.rend(); ++buffer) {
      const int64_t source = buffer->edge.source;
      const bool is_inner = context_.contains(source);
      const bool is_full =
          is_inner ? !is_done(source) && !time_of_room(*buffer) : !is_done(buffer->reader) && !time_of_window(*buffer);
      if (!is_full) continue;
      return fmt::format("deadlock: the buffer from {} to '{}' is full with {} rows, and row {} there waits for more",
                         is_inner ? fmt::format("'{}'", network_[source].name) : "the host",
                         network_[buffer->reader].name, buffer->capacity, stage(buffer->reader).next_row());
    }
    return std::nullopt;
  }

  const Network& network_;
  Stretch context_;
  int64_t frames_;
  std::vector<Stage> stages_;
  std::deque<Buffer> buffers_;
};

}  // namespace

PipelineRun run_pipeline(const Fabric& fabric, const Network& network, const Mapping& mapping, Stretch context,
                         int64_t frames) {
  return run_pipeline(fabric, network, mapping, context, frames, [](int64_t /*layer*/, int64_t /*row*/) {});
}

PipelineRun run_pipeline(const Fabric& fabric, const Network& network, const Mapping& mapping, Stretch context,
                         int64_t frames, RowAction action) {
  return Pipeline(fabric, network, mapping, context, frames).run(action);
}

}  // namespace edgewise::dataflow
