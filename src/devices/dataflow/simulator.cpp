#include "devices/dataflow/simulator.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "devices/dataflow/footprint.hpp"
#include "devices/dataflow/pipeline.hpp"

namespace edgewise::dataflow {
namespace {

/// Copies what a view sees of memory that repeats after `size` elements.
void gather(const int16_t* memory, int64_t size, const StridedView& view, int64_t zero_point,
            std::vector<int16_t>& values) {
  values.resize(count_elements(view.extents));
  const int64_t length = view.extents.back();
  const int64_t step = (view.strides.back() % size + size) % size;
  Extents line(view.extents.size() - 1, 0);
  for (auto next = values.begin(); next != values.end(); next_index(line, std::span(view.extents).first(line.size()))) {
    int64_t place = view.offset;
    for (size_t axis = 0; axis < line.size(); ++axis) {
      place += line[axis] * view.strides[axis];
    }
    place %= size;
    for (int64_t i = 0; i < length; ++i) {
      *next++ = static_cast<int16_t>(memory[place] - zero_point);
      place += place + step < size ? step : step - size;
    }
  }
}

/// The last rows of a stream.
class RowBuffer {
 public:
  RowBuffer(const Stream& stream, int64_t capacity)
      : stream_(stream), capacity_(std::min(capacity, stream.rows)), memory_(capacity_ * stream.row_size) {}

  void push(std::span<const int16_t> row) {
    std::ranges::copy(row, memory_.begin() + written_++ % capacity_ * stream_.row_size);
  }

  void fill_from(const Frame& frame, int64_t end_row) {
    while (written_ < end_row) {
      push(std::span(frame).subspan(written_ * stream_.row_size, stream_.row_size));
    }
  }

  void read(const StridedView& view, int64_t zero_point, std::vector<int16_t>& values) const {
    const Stretch rows = rows_under(view, stream_);
    if (rows.end > 0 && (rows.end > written_ || rows.begin < written_ - capacity_)) {
      fail_internal("a layer reads rows that its buffer does not hold");
    }
    gather(memory_.data(), std::ssize(memory_), view, zero_point, values);
  }

 private:
  Stream stream_;
  int64_t capacity_;
  std::vector<int16_t> memory_;
  int64_t written_ = 0;
};

}  // namespace

class Simulator::ContextRun {
 public:
  ContextRun(const Simulator& simulator, Stretch context, std::vector<Frame>& frames)
      : simulator_(simulator),
        code_(simulator.image_.code),
        context_(context),
        frames_(frames),
        stages_(context.end - context.begin) {
    for (int64_t index = context.begin; index < context.end; ++index) {
      connect(index);
    }
    for (int64_t index = context.begin; index < std::ssize(simulator.network_); ++index) {
      const Layer& layer = simulator.network_[index];
      if (context.contains(index) && layer.is_output) stage(index).leaves = true;
      for (const Edge& edge : layer.inputs) {
        if (index >= context.end && context.contains(edge.source)) stage(edge.source).leaves = true;
      }
    }
  }

  void run_row(int64_t index, int64_t row) {
    allow_interrupt();
    const Instruction& layer = code_.instructions[index];
    Stage& own = stage(index);
    const Box box = box_of_row(layer, row);
    size_t input = 0;
    for (size_t read = 0; read < own.reads.size(); ++read) {
      const Operand& operand = *own.reads[read];
      Tile& tile = own.tiles[read];
      tile.box = box_read(layer, read, box);
      const StridedView view = narrowed(operand.view, tile.box);
      // All queries of an attention read the same keys.
      const bool is_kept = view.offset == own.views[read].offset && view.extents == own.views[read].extents;
      own.views[read] = view;
      if (operand.stream == kStored) {
        if (!is_kept) gather(operand.stored.values<int16_t>().data(), operand.stored.count(), view, 0, tile.values);
        continue;
      }
      const Edge& edge = simulator_.network_[index].inputs[input];
      RowBuffer& buffer = own.buffers[input++];
      if (!context_.contains(edge.source)) buffer.fill_from(frames_[operand.stream], edge.end_row(row));
      if (!is_kept) buffer.read(view, operand.zero_point, tile.values);
    }
    simulator_.units_[index].compute(box, own.tiles, own.row);
    for (RowBuffer* reader : own.readers) {
      reader->push(own.row);
    }
    Frame& frame = frames_[std::ssize(code_.inputs) + index];
    if (own.leaves) frame.insert(frame.end(), own.row.begin(), own.row.end());
  }

 private:
  struct Stage {
    std::vector<const Operand*> reads;
    std::vector<Tile> tiles;
    std::vector<StridedView> views;  // that the tiles hold
    std::vector<RowBuffer> buffers;
    std::vector<RowBuffer*> readers;
    std::vector<int16_t> row;
    bool leaves = false;
  };

  Stage& stage(int64_t index) { return stages_[index - context_.begin]; }

  void connect(int64_t index) {
    const Instruction& layer = code_.instructions[index];
    Stage& own = stage(index);
    own.reads = layer.reads();
    own.tiles.resize(own.reads.size());
    own.views.resize(own.reads.size());
    own.row.resize(layer.result().row_size);
    own.buffers.reserve(own.reads.size());  // its sources point into it
    for (const Operand* operand : own.reads) {
      if (operand->stream == kStored) continue;
      const size_t input = own.buffers.size();
      own.buffers.emplace_back(code_.stream(operand->stream),
                               simulator_.image_.mapping.layers[index].buffer_rows[input]);
      const int64_t source = simulator_.network_[index].inputs[input].source;
      if (context_.contains(source)) stage(source).readers.push_back(&own.buffers.back());
    }
  }

  const Simulator& simulator_;
  const Code& code_;
  Stretch context_;
  std::vector<Frame>& frames_;
  std::vector<Stage> stages_;
};

Simulator::Simulator(const Image& image) : image_(image), network_(network_of(image.code)) {
  for (const Instruction& layer : image.code.instructions) {
    units_.emplace_back(image.code, layer);
  }
}

std::vector<int64_t> Simulator::run(std::vector<Frame>& frames) const {
  frames.resize(image_.code.inputs.size() + image_.code.instructions.size());
  std::vector<int64_t> cycles;
  for (const Stretch& context : image_.mapping.contexts) {
    ContextRun state(*this, context, frames);
    const PipelineRun run = run_pipeline(image_.fabric, network_, image_.mapping, context, 1,
                                         [&](int64_t layer, int64_t row) { state.run_row(layer, row); });
    if (run.deadlock) fail("{}", *run.deadlock);
    cycles.push_back(run.frame_ends.front());
  }
  return cycles;
}

}  // namespace edgewise::dataflow
