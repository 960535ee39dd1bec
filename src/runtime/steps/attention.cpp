// Attention, a strip of queries at a time, so that its scores stay in the first-level cache.

#include "ops/layers/attention.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.hpp"
#include "runtime/steps/dot_plan.hpp"
#include "runtime/steps/loop_nest.hpp"
#include "runtime/steps/weights.hpp"

namespace edgewise::runtime {
namespace {

using kernels::kPanelStepBytes;
using kernels::kPanelWidth;
using kernels::kStepBytes;
using kernels::kTileRows;
using ops::AttentionLayer;

constexpr int64_t kScoresPerStrip = 3072;
constexpr int64_t kMostStripRows = 4 * kTileRows;
constexpr int64_t kTasksPerThread = 4;

/// Matrices as they are multiplied, through strides in elements.
struct Operand {
  Extents batch;
  Extents batch_strides;  // 0 along unit axes
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;

  /// `axes` is empty for none, and then fewer than two extents count as having unit axes in front.
  static Operand of(Extents extents, const Permutation& axes = {}) {
    Extents strides = broadcast_strides(extents, std::max<size_t>(extents.size(), 2));
    extents.insert(extents.begin(), strides.size() - extents.size(), 1);
    if (!axes.empty()) {
      extents = permute(extents, axes);
      strides = permute(strides, axes);
    }
    const size_t last = extents.size() - 1;
    return {{extents.begin(), extents.end() - 2},
            {strides.begin(), strides.end() - 2},
            extents[last - 1],
            extents[last],
            strides[last - 1],
            strides[last]};
  }

  Extents strides_within(const Extents& whole_batch) const {
    Extents strides = batch_strides;
    strides.insert(strides.begin(), whole_batch.size() - strides.size(), 0);
    return strides;
  }

  int64_t packed_bytes() const { return checked_multiply(ceil_divide(columns, kPanelWidth), rows * kPanelStepBytes); }
};

void pack(const kernels::KernelSet& kernels, const Operand& matrix, const float* data, std::byte* panel) {
  for (int64_t first = 0; first < matrix.columns; first += kPanelWidth, panel += matrix.rows * kPanelStepBytes) {
    const int64_t columns = std::min(kPanelWidth, matrix.columns - first);
    // What is left over there could be subnormal, and so slow.
    if (columns < kPanelWidth) std::memset(panel, 0, matrix.rows * kPanelStepBytes);
    const auto* from = reinterpret_cast<const std::byte*>(data + first * matrix.column_stride);
    const kernels::CopyJob::Axis down{matrix.rows, matrix.row_stride * kStepBytes, kPanelStepBytes};
    if (matrix.column_stride == 1) {
      kernels.copy({from, panel, columns * kStepBytes, {1, 0, 0}, down});
    } else {
      kernels.copy({from, panel, kStepBytes, down, {columns, matrix.column_stride * kStepBytes, kStepBytes}});
    }
  }
}

/// A task is a band of the queries of one matrix.
class AttentionPlan {
 public:
  AttentionPlan(const LaunchRequest& request, const AttentionLayer& layer, const Extents& batch)
      : layer_(layer),
        queries_(Operand::of(request.extents(ops::kData), layer.query_axes)),
        keys_(Operand::of(request.extents(AttentionLayer::kKeys), layer.key_axes)),
        values_(Operand::of(request.extents(ops::kWeights), layer.value_axes)),
        mask_(Operand::of(request.has(AttentionLayer::kMask) ? request.extents(AttentionLayer::kMask) : Extents{})),
        operands_(batch, queries_.strides_within(batch), keys_.strides_within(batch), values_.strides_within(batch)),
        masks_(batch, mask_.strides_within(batch), mask_.strides_within(batch)),
        finisher_(request, layer.fused, values_.columns, values_.rows),
        strip_(std::clamp(kScoresPerStrip / keys_.columns / kTileRows * kTileRows, kTileRows, kMostStripRows)),
        strips_(ceil_divide(queries_.rows, strip_)),
        bands_(request.threads == 1
                   ? 1
                   : std::min(ceil_divide(kTasksPerThread * request.threads, operands_.rounds()), strips_)),
        buffer_bytes_(
            round_up(strip_ * std::max(keys_.columns, values_.columns) * kStepBytes + kPanelStepBytes, kAlignment)),
        packed_(request.threads) {}

  bool has_dense_queries() const { return queries_.columns == 1 || queries_.column_stride == 1; }
  int64_t scratch_bytes() const {
    return checked_add(2 * buffer_bytes_ + keys_.packed_bytes(), values_.packed_bytes());
  }

  void run(const StepData& data) {
    std::fill(packed_.begin(), packed_.end(), PreparedBand{});
    data.pool.run(operands_.rounds() * bands_, [&](int64_t task, int thread) {
      const int64_t matrix = task / bands_;
      std::byte* scratch = data.scratch(thread);
      if (std::exchange(packed_[thread].band, matrix) != matrix) {
        const LoopNest::Offsets offsets = operands_.offsets(matrix);
        pack(data.kernels, keys_, data.floats(AttentionLayer::kKeys) + offsets[1], key_panels(scratch));
        pack(data.kernels, values_, data.floats(ops::kWeights) + offsets[2], value_panels(scratch));
      }
      const int64_t band = task % bands_;
      for (int64_t strip = strips_ * band / bands_; strip < strips_ * (band + 1) / bands_; ++strip) {
        attend(data, matrix, strip * strip_, std::min(strip_, queries_.rows - strip * strip_), scratch);
      }
    });
  }

 private:
  std::byte* key_panels(std::byte* scratch) const { return scratch + 2 * buffer_bytes_; }
  std::byte* value_panels(std::byte* scratch) const { return key_panels(scratch) + keys_.packed_bytes(); }

  static void multiply(const StepData& data, const float* input, int64_t rows, int64_t stride, const Operand& matrix,
                       const std::byte* panels, float* sums) {
    std::array<const std::byte*, kMostStripRows> starts = {};
    for (int64_t row = 0; row < rows; ++row) {
      starts[row] = reinterpret_cast<const std::byte*>(input + row * stride);
    }
    const int64_t offset = 0;
    data.kernels.dot_floats({.rows = starts.data(),
                             .row_count = rows,
                             .run_offsets = &offset,
                             .run_count = 1,
                             .steps = matrix.rows,
                             .panels = panels,
                             .panel_stride = matrix.rows * kPanelStepBytes,
                             .columns = matrix.columns,
                             .sums = reinterpret_cast<std::byte*>(sums)});
  }

  // Each stage reads `current` and writes `next`, and then they change places.
  void attend(const StepData& data, int64_t matrix, int64_t first, int64_t rows, std::byte* scratch) const {
    using kernels::Arithmetic;
    auto* current = reinterpret_cast<float*>(scratch);
    auto* next = reinterpret_cast<float*>(scratch + buffer_bytes_);
    const int64_t keys = keys_.columns;
    const float* queries = data.floats(ops::kData) + operands_.offsets(matrix)[0] + first * queries_.row_stride;
    multiply(data, queries, rows, queries_.row_stride, keys_, key_panels(scratch), current);
    if (layer_.score_scale != 1) {
      data.kernels.arithmetic({Arithmetic::kMultiply, current, 1, &layer_.score_scale, 0, rows * keys, next});
      std::swap(current, next);
    }
    if (const float* mask = data.floats(AttentionLayer::kMask)) {
      mask += masks_.offsets(matrix)[0] + first * mask_.row_stride;
      for (int64_t row = 0; row < rows; ++row) {
        data.kernels.arithmetic({Arithmetic::kAdd, current + row * keys, 1, mask + row * mask_.row_stride,
                                 mask_.column_stride, keys, next + row * keys});
      }
      std::swap(current, next);
    }
    data.kernels.softmax({current, rows, keys, next});
    std::swap(current, next);
    for (int64_t row = 0; row < rows && layer_.zeroes_nan; ++row) {
      // One NaN spreads to its whole row, through the sum.
      if (std::isnan(current[row * keys])) std::fill_n(current + row * keys, keys, 0);
    }
    multiply(data, current, rows, keys, values_, value_panels(scratch), next);
    finisher_.run(data, reinterpret_cast<const std::byte*>(next), matrix * queries_.rows + first, rows, 0,
                  values_.columns);
  }

  AttentionLayer layer_;
  Operand queries_;
  Operand keys_;
  Operand values_;
  Operand mask_;
  LoopNest operands_;  // the queries, keys and values of each matrix
  LoopNest masks_;
  Finisher finisher_;
  int64_t strip_;   // in rows
  int64_t strips_;  // of one matrix, as are the bands
  int64_t bands_;
  int64_t buffer_bytes_;
  std::vector<PreparedBand> packed_;
};

}  // namespace

std::optional<Launch> plan_attention(const LaunchRequest& request) {
  const auto* layer = request.as<AttentionLayer>();
  if (layer == nullptr || count_elements(request.extents(AttentionLayer::kKeys)) == 0) return std::nullopt;
  const Extents output = request.output_extents();
  if (!has_usable_parameters(request, output.back())) return std::nullopt;
  AttentionPlan plan(request, *layer, {output.begin(), output.end() - 2});
  if (!plan.has_dense_queries()) return std::nullopt;
  const int64_t scratch_bytes = plan.scratch_bytes();
  return Launch{"attention", [plan = std::move(plan)](const StepData& data) mutable { plan.run(data); }, scratch_bytes};
}

}  // namespace edgewise::runtime
