#include <algorithm>

#include "base/arithmetic.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/cast.hpp"
#include "ops/quantization/linear.hpp"
#include "runtime/steps/finisher.hpp"
#include "runtime/steps/loop_nest.hpp"
#include "runtime/steps/mapping.hpp"

namespace edgewise::runtime {
namespace {

/// The most elements of one row that a kernel gets at once, so that threads can share a long row.
constexpr int64_t kPiece = 1024;

/// The scale or the bias of an affine layer: an input, or a number that stands for it.
struct Coefficient {
  std::optional<size_t> input;
  float absent;
  Extents extents = {};

  const float* data(const StepData& step) const { return input ? step.floats(*input) : &absent; }
};

/// Runs the end of a layer on its own. The data are [rounds][rows][columns], and the coefficients do not change from
/// row to row.
class AffinePlan {
 public:
  AffinePlan(const LaunchRequest& request, const kernels::FinishJob& job, Coefficient scale, Coefficient bias)
      : kernels_(&request.kernels),
        job_(job),
        coefficients_{std::move(scale), std::move(bias)},
        nest_(request.extents(0), broadcast_strides(coefficients_[0].extents, request.extents(0).size()),
              broadcast_strides(coefficients_[1].extents, request.extents(0).size())) {
    const auto is_uniform = [&] { return nest_.innermost().strides == LoopNest::Offsets{0, 0}; };
    if (!is_uniform()) columns_ = nest_.take_innermost();
    if (is_uniform()) rows_ = nest_.take_innermost().count;
    // Rows so long that no block of them stays in cache are cut across instead.
    if (columns_.count > kPiece) {
      pieces_ = ceil_divide(columns_.count, kPiece);
    } else {
      piece_rows_ = round_up(ceil_divide(kPiece * kPiecesOfRows, columns_.count), rows_to_merge(columns_.count));
    }
  }

  Launch launch() const {
    const auto run = [plan = *this](const StepData& data) {
      const int64_t cost = std::min(plan.rows_, plan.piece_rows_) * std::min(plan.columns_.count, kPiece);
      data.for_ranges(plan.nest_.rounds() * plan.row_blocks() * plan.pieces_, cost,
                      [&](int64_t begin, int64_t end, int thread) {
                        for (int64_t task = begin; task < end; ++task) {
                          plan.run_task(data, task, reinterpret_cast<float*>(data.scratch(thread)));
                        }
                      });
    };
    return {"affine", run, 2 * kScratchFloats * sizeof(float)};
  }

 private:
  static constexpr int64_t kPiecesOfRows = 16;
  static constexpr int64_t kScratchFloats = 2 * kPiece;  // more than any merged row

  int64_t row_blocks() const { return ceil_divide(rows_, piece_rows_); }

  /// A coefficient for each column of a merged row: in place if it can be, and otherwise spelled out in `scratch`.
  static const float* along_row(const float* values, int64_t stride, int64_t columns, int64_t merged, float* scratch) {
    if (stride != 0 && merged == 1) return values;
    if (stride == 0) std::fill_n(scratch, columns * merged, *values);
    for (int64_t row = 0; row < merged && stride != 0; ++row) {
      std::copy_n(values, columns, scratch + row * columns);
    }
    return scratch;
  }

  void run_task(const StepData& data, int64_t task, float* scratch) const {
    const int64_t piece = task % pieces_;
    const int64_t first_row = task / pieces_ % row_blocks() * piece_rows_;
    const int64_t round = task / pieces_ / row_blocks();
    const int64_t first_column = columns_.count * piece / pieces_;
    const int64_t start = (round * rows_ + first_row) * columns_.count + first_column;

    kernels::FinishJob job = job_;
    job.rows = std::min(piece_rows_, rows_ - first_row);
    job.columns = columns_.count * (piece + 1) / pieces_ - first_column;
    const LoopNest::Offsets offsets = nest_.offsets(round);
    for (const int which : {0, 1}) {
      const int64_t stride = columns_.strides[which];
      const float* values = coefficients_[which].data(data) + offsets[which] + first_column * stride;
      const int64_t merged = std::min(rows_to_merge(job.columns), job.rows);
      (which == 0 ? job.scale : job.bias) =
          along_row(values, stride, job.columns, merged, scratch + which * kScratchFloats);
    }
    job.source = data.input(ops::kData) + start * kernels::size_of(job.source_format.element);
    if (const std::byte* residual = data.input(ops::kResidual)) {
      job.residual = residual + start * kernels::size_of(job.residual_format.element);
    }
    job.output = data.outputs[0] + start * kernels::size_of(job.output_format.element);
    finish_merged(*kernels_, job);
  }

  const kernels::KernelSet* kernels_;
  kernels::FinishJob job_;
  std::array<Coefficient, 2> coefficients_;
  LoopNest nest_;
  LoopNest::Loop columns_;
  int64_t rows_ = 1;
  int64_t pieces_ = 1;      // of a row
  int64_t piece_rows_ = 1;  // rows in a task
};

Launch plan_affine_layer(const LaunchRequest& request, const ops::Fused& fused) {
  const auto coefficient = [&](size_t input, float absent) {
    return request.has(input) ? Coefficient{input, absent, request.extents(input)} : Coefficient{std::nullopt, absent};
  };
  kernels::FinishJob job = finish_job_for(request, fused);
  job.source_format = format_of(request.dtype(ops::kData), fused.input_zero_point);
  return AffinePlan(request, job, coefficient(ops::kScale, 1), coefficient(ops::kBias, 0)).launch();
}

/// The zero point of a QuantizeLinear or DequantizeLinear node, if it has one constant float32 scale.
std::optional<int64_t> sole_zero_point(const LaunchRequest& request) {
  if (!request.is_constant_from(1) || request.constant(1)->count() != 1 || request.dtype(1) != DType::kFloat32) {
    return std::nullopt;
  }
  return request.has(2) ? request.constant(2)->to_integers().front() : 0;
}

std::optional<Launch> plan_quantize(const LaunchRequest& request) {
  const std::optional<int64_t> zero_point = sole_zero_point(request);
  const DType codes = request.outputs[0]->type.dtype;
  if (!zero_point || request.dtype(0) != DType::kFloat32 || !ops::is_8_bit(codes)) return std::nullopt;
  const auto run = [quantize = request.kernels.quantize, count = count_elements(request.extents(0)),
                    format = format_of(codes, *zero_point)](const StepData& data) {
    data.for_ranges(count, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
      quantize(data.floats(0) + begin, end - begin, *data.floats(1), format, data.outputs[0] + begin);
    });
  };
  return Launch{"quantize", run};
}

std::optional<Launch> plan_dequantize(const LaunchRequest& request) {
  const std::optional<int64_t> zero_point = sole_zero_point(request);
  if (!zero_point || !ops::is_8_bit(request.dtype(0)) || request.outputs[0]->type.dtype != DType::kFloat32) {
    return std::nullopt;
  }
  const kernels::FinishJob job{.source_format = format_of(request.dtype(0), *zero_point)};
  const Coefficient scale{.input = 1, .absent = 1};
  Launch launch = AffinePlan(request, job, scale, {std::nullopt, 0}).launch();
  launch.kernel = "dequantize";
  return launch;
}

Launch plan_half_cast(const LaunchRequest& request, DType to) {
  const auto convert = to == DType::kFloat32 ? request.kernels.widen_halves : request.kernels.narrow_to_halves;
  const auto run = [=, from = request.dtype(0), count = count_elements(request.extents(0))](const StepData& data) {
    data.for_ranges(count, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
      convert(data.input(0) + begin * size_of(from), end - begin, data.outputs[0] + begin * size_of(to));
    });
  };
  return {"cast", run};
}

std::optional<Launch> plan_cast(const LaunchRequest& request, const ops::Cast& cast) {
  const auto goes = [&](DType from, DType to) { return request.dtype(0) == from && cast.to == to; };
  if (goes(DType::kFloat16, DType::kFloat32) || goes(DType::kFloat32, DType::kFloat16)) {
    return plan_half_cast(request, cast.to);
  }
  if (cast.to != DType::kFloat32 || !ops::is_8_bit(request.dtype(0))) return plan_mapping(request);
  const kernels::FinishJob job{.source_format = format_of(request.dtype(0))};
  return AffinePlan(request, job, {std::nullopt, 1}, {std::nullopt, 0}).launch();
}

std::optional<kernels::Arithmetic> arithmetic_of(ops::Binary::Kind kind) {
  using Kind = ops::Binary::Kind;
  using kernels::Arithmetic;
  constexpr std::array<std::pair<Kind, Arithmetic>, 6> kOperations = {{{Kind::kAdd, Arithmetic::kAdd},
                                                                       {Kind::kSub, Arithmetic::kSubtract},
                                                                       {Kind::kMul, Arithmetic::kMultiply},
                                                                       {Kind::kDiv, Arithmetic::kDivide},
                                                                       {Kind::kMin, Arithmetic::kMinimum},
                                                                       {Kind::kMax, Arithmetic::kMaximum}}};
  for (const auto& [binary, operation] : kOperations) {
    if (binary == kind) return operation;
  }
  return std::nullopt;
}

std::optional<Launch> plan_arithmetic(const LaunchRequest& request, const ops::Binary& binary) {
  const std::optional<kernels::Arithmetic> operation = arithmetic_of(binary.kind);
  if (!operation || request.inputs.size() != 2 || request.dtype(0) != DType::kFloat32) return plan_mapping(request);
  const Extents extents = request.output_extents();
  LoopNest nest(extents, broadcast_strides(request.extents(0), extents.size()),
                broadcast_strides(request.extents(1), extents.size()));
  const LoopNest::Loop row = nest.take_innermost();
  const int64_t pieces = ceil_divide(row.count, kPiece);
  const auto run = [=, arithmetic = request.kernels.arithmetic](const StepData& data) {
    data.for_ranges(nest.rounds() * pieces, row.count / pieces, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t first = task % pieces * kPiece;
        const LoopNest::Offsets offsets = nest.offsets(task / pieces);
        arithmetic({*operation, data.floats(0) + offsets[0] + first * row.strides[0], row.strides[0],
                    data.floats(1) + offsets[1] + first * row.strides[1], row.strides[1],
                    std::min(kPiece, row.count - first), data.float_output() + task / pieces * row.count + first});
      }
    });
  };
  return Launch{"arithmetic", run};
}

}  // namespace

std::optional<Launch> plan_elementwise(const LaunchRequest& request) {
  if (const auto* layer = request.as<ops::AffineLayer>()) return plan_affine_layer(request, layer->fused);
  if (request.as<ops::Quantize>() != nullptr) return plan_quantize(request);
  if (request.as<ops::Dequantize>() != nullptr) return plan_dequantize(request);
  if (const auto* cast = request.as<ops::Cast>()) return plan_cast(request, *cast);
  if (const auto* binary = request.as<ops::Binary>()) return plan_arithmetic(request, *binary);
  return plan_mapping(request);
}

}  // namespace edgewise::runtime
