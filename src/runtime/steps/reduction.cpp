// Reductions over neighbouring axes, and the normalisations that are built on them.

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "ops/layers/layer.hpp"
#include "ops/nn/normalization.hpp"
#include "ops/nn/softmax.hpp"
#include "ops/reduction/reduce.hpp"
#include "runtime/steps/launch.hpp"
#include "runtime/steps/short_softmax.hpp"

namespace edgewise::runtime {
namespace {

/// Nothing where the reduced axes are not neighbours.
std::optional<Split> split_at(const Extents& extents, const std::vector<bool>& is_reduced) {
  Split split;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    if (is_reduced[axis]) {
      if (split.inner > 1) return std::nullopt;
      split.reduced *= extents[axis];
    } else if (split.reduced > 1) {
      split.inner *= extents[axis];
    } else {
      split.outer *= extents[axis];
    }
  }
  return split;
}

Split split_from(const Extents& extents, size_t first, size_t end) {
  const std::span<const int64_t> all = extents;
  return {count_elements(all.first(first)), count_elements(all.subspan(first, end - first)),
          count_elements(all.subspan(end))};
}

using RowWork = std::function<void(const StepData& data, int64_t row)>;

Launch row_by_row(std::string_view kernel, const Split& split, RowWork work) {
  const auto run = [split, work = std::move(work)](const StepData& data) {
    data.for_ranges(split.outer, split.reduced * split.inner, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row) {
        work(data, row);
      }
    });
  };
  return {kernel, run};
}

/// ReduceSumSquare, or ReduceL2 with `takes_root`. In double, as the squares of floats may not fit a float.
Launch plan_squares(const Split& split, bool takes_root) {
  return row_by_row("reduce", split, [=](const StepData& data, int64_t row) {
    for (int64_t column = 0; column < split.inner; ++column) {
      const float* values = data.floats(0) + row * split.reduced * split.inner + column;
      double total = 0;
      for (int64_t i = 0; i < split.reduced; ++i) {
        const double value = values[i * split.inner];
        total += value * value;
      }
      data.float_output()[row * split.inner + column] = static_cast<float>(takes_root ? std::sqrt(total) : total);
    }
  });
}

std::optional<Launch> plan_reduce(const LaunchRequest& request, const ops::Reduce& reduce) {
  using Kind = ops::Reduce::Kind;
  const bool takes_maximum = reduce.kind == Kind::kMax;
  const bool sums_squares = reduce.kind == Kind::kSumSquare || reduce.kind == Kind::kL2;
  if (!takes_maximum && !sums_squares && reduce.kind != Kind::kSum && reduce.kind != Kind::kMean) return std::nullopt;
  if (!request.is_constant_from(1)) return std::nullopt;
  const Extents extents = request.extents(0);
  const std::optional<Split> found = split_at(extents, reduce.reduced_axes(extents.size(), request.constant(1)));
  const bool is_float32 = request.dtype(0) == DType::kFloat32;
  if (!found || !(is_float32 || (takes_maximum && ops::is_8_bit(request.dtype(0))))) return std::nullopt;

  const Split split = *found;
  if (sums_squares) return plan_squares(split, reduce.kind == Kind::kL2);
  const kernels::KernelSet* kernels = &request.kernels;
  const float factor = reduce.kind == Kind::kMean ? 1 / static_cast<float>(split.reduced) : 1;
  if (is_float32 && split.inner == 1) {
    const auto fold = takes_maximum ? kernels->maximum : kernels->sum;
    return row_by_row("reduce", split, [=](const StepData& data, int64_t row) {
      data.float_output()[row] = fold(data.floats(0) + row * split.reduced, split.reduced) * factor;
    });
  }
  const kernels::Element element = format_of(request.dtype(0)).element;
  const int64_t inner_bytes = split.inner * kernels::size_of(element);
  const std::vector<float> weights(split.reduced, factor);
  std::vector<int64_t> offsets(split.reduced);
  for (int64_t i = 0; i < split.reduced; ++i) {
    offsets[i] = i * inner_bytes;
  }
  return row_by_row("reduce", split, [=](const StepData& data, int64_t row) {
    const kernels::CombineJob job{data.input(0) + row * split.reduced * inner_bytes, offsets.data(), split.reduced,
                                  split.inner, data.outputs[0] + row * inner_bytes};
    return takes_maximum ? kernels->maximum_of_rows(job, element) : kernels->weighted_sum_of_rows(job, weights.data());
  });
}

/// For a result in the shape of the input, along whose last axes `work` goes.
template <class Work>
Launch over_rows(std::string_view kernel, const Split& split, Work work) {
  const auto run = [split, work](const StepData& data) {
    data.for_ranges(split.outer, split.reduced, [&](int64_t begin, int64_t end, int /*thread*/) {
      const int64_t start = begin * split.reduced;
      work(data, {data.floats(0) + start, end - begin, split.reduced, data.float_output() + start});
    });
  };
  return {kernel, run};
}

/// Turns a few columns at a time into rows in scratch memory, so that the bits are those of the last axis.
Launch plan_inner_softmax(const LaunchRequest& request, const Split& split) {
  const int64_t width = std::min<int64_t>(split.inner, 16);  // a cache line
  const int64_t blocks = ceil_divide(split.inner, width);
  const auto run_block = [=, kernel = request.kernels.softmax](const StepData& data, int64_t task, float* rows) {
    const int64_t first = task % blocks * width;
    const int64_t columns = std::min(width, split.inner - first);
    const int64_t start = task / blocks * split.reduced * split.inner + first;
    const float* input = data.floats(0) + start;
    float* output = data.float_output() + start;
    float* results = rows + width * split.reduced;
    for (int64_t i = 0; i < split.reduced; ++i) {
      for (int64_t column = 0; column < columns; ++column) {
        rows[column * split.reduced + i] = input[i * split.inner + column];
      }
    }
    kernel({rows, columns, split.reduced, results});
    for (int64_t i = 0; i < split.reduced; ++i) {
      for (int64_t column = 0; column < columns; ++column) {
        output[i * split.inner + column] = results[column * split.reduced + i];
      }
    }
  };
  const auto run = [=](const StepData& data) {
    data.for_ranges(split.outer * blocks, width * split.reduced, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t task = begin; task < end; ++task) {
        run_block(data, task, reinterpret_cast<float*>(data.scratch(thread)));
      }
    });
  };
  return {"softmax", run, 2 * width * split.reduced * static_cast<int64_t>(sizeof(float))};
}

std::optional<Launch> plan_softmax(const LaunchRequest& request, const ops::Softmax& softmax) {
  if (softmax.log || request.dtype(0) != DType::kFloat32) return std::nullopt;
  const Extents extents = request.extents(0);
  const size_t axis = normalize_axis(softmax.axis, extents.size());
  const Split split = split_from(extents, axis, softmax.flatten ? extents.size() : axis + 1);
  if (split.reduced < kernels::kLanes) return plan_short_softmax(request.kernels, split);
  if (split.inner != 1) return plan_inner_softmax(request, split);
  return over_rows("softmax", split,
                   [](const StepData& data, const kernels::RowsJob& job) { data.kernels.softmax(job); });
}

std::optional<Launch> plan_layer_norm(const LaunchRequest& request, const ops::LayerNorm& norm) {
  if (request.outputs.size() != 1 || request.dtype(0) != DType::kFloat32) return std::nullopt;
  const Extents extents = request.extents(0);
  const size_t axis = normalize_axis(norm.axis, extents.size());
  const Split split = split_from(extents, axis, extents.size());
  for (const size_t input : {1, 2}) {
    if (!request.has(input)) continue;
    // They must span the normalised axes, and no other.
    const Extents given = request.extents(input);
    const size_t leading = given.size() - std::min(given.size(), extents.size() - axis);
    const bool fits = count_elements(given) == split.reduced && count_elements(std::span(given).first(leading)) == 1;
    if (!fits || request.dtype(input) != DType::kFloat32) return std::nullopt;
  }
  return over_rows("layer norm", split, [epsilon = norm.epsilon](const StepData& data, const kernels::RowsJob& job) {
    data.kernels.layer_norm(job, data.floats(1), data.floats(2), epsilon);
  });
}

}  // namespace

std::optional<Launch> plan_reduction(const LaunchRequest& request) {
  if (const auto* reduce = request.as<ops::Reduce>()) return plan_reduce(request, *reduce);
  if (const auto* softmax = request.as<ops::Softmax>()) return plan_softmax(request, *softmax);
  if (const auto* norm = request.as<ops::LayerNorm>()) return plan_layer_norm(request, *norm);
  return std::nullopt;
}

}  // namespace edgewise::runtime
