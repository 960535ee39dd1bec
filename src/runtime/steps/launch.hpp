#pragma once

#include <functional>
#include <optional>

#include "base/thread_pool.hpp"
#include "engine/program.hpp"
#include "kernels/kernel_set.hpp"
#include "runtime/weight_cache.hpp"

// A step is planned once for its shapes, and then run any number of times without allocating.

namespace edgewise::runtime {

class DataflowExecutor;
class VtaExecutor;

/// What a planned step runs on. No output overlaps an input.
struct StepData {
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  const kernels::KernelSet& kernels;
  ThreadPool& pool;
  std::byte* scratch_base;
  int64_t scratch_stride;

  /// Null where left out.
  const std::byte* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  const float* floats(size_t index) const { return reinterpret_cast<const float*>(input(index)); }
  float* float_output() const { return reinterpret_cast<float*>(outputs[0]); }
  std::byte* scratch(int thread) const { return scratch_base + thread * scratch_stride; }

  /// Splits `count` items into ranges for the threads. `cost` is an item's, in elements; little work stays on one.
  void for_ranges(int64_t count, int64_t cost, FunctionRef<void(int64_t begin, int64_t end, int thread)> work) const;
};

struct Launch {
  std::string_view kernel;
  std::function<void(const StepData&)> run;  // empty for a view, whose output is its input 0
  int64_t scratch_bytes = 0;                 // for each thread
  std::string_view products = {};            // how it multiplies codes

  static Launch view() { return {"view", {}}; }
};

/// A step that inference has accepted, whose inputs and outputs are all tensors of known shape.
struct LaunchRequest {
  const Step& step;
  std::vector<const Fact*> inputs;
  std::vector<const Fact*> outputs;
  const kernels::KernelSet& kernels;
  int threads;
  WeightCache* weight_cache;  // null unless the program itself stores the step's weights
  VtaExecutor& vta;
  DataflowExecutor& dataflow;

  template <class T>
  const T* as() const {
    return step.op.as<T>();
  }

  bool has(size_t index) const { return index < inputs.size() && inputs[index] != nullptr; }
  DType dtype(size_t index) const { return inputs[index]->type.dtype; }
  Extents extents(size_t index) const { return extents_of(*inputs[index]->type.shape); }
  Extents output_extents(size_t index = 0) const { return extents_of(*outputs[index]->type.shape); }

  /// Null where the input is left out, or may differ from run to run.
  const Tensor* constant(size_t index) const;

  bool is_computed(size_t index) const { return has(index) && constant(index) == nullptr; }

  /// Whether every input from `first` on is left out or constant.
  bool is_constant_from(size_t first) const;
};

/// For float32 and the 8-bit types.
kernels::Format format_of(DType dtype, int64_t zero_point = 0);

/// Nothing where no kernel fits, and the operator's own `eval` must run.
std::optional<Launch> plan_launch(const LaunchRequest& request);

// The planners. Each answers with nothing for an operator that is not its own.
std::optional<Launch> plan_conv_layer(const LaunchRequest& request);
std::optional<Launch> plan_matmul_layer(const LaunchRequest& request);
std::optional<Launch> plan_attention(const LaunchRequest& request);
std::optional<Launch> plan_planar_conv(const LaunchRequest& request);
std::optional<Launch> plan_transposed_conv(const LaunchRequest& request);
std::optional<Launch> plan_recurrence(const LaunchRequest& request);
std::optional<Launch> plan_dynamic_quantize(const LaunchRequest& request);
std::optional<Launch> plan_elementwise(const LaunchRequest& request);
std::optional<Launch> plan_copy(const LaunchRequest& request);
std::optional<Launch> plan_pool(const LaunchRequest& request);
std::optional<Launch> plan_reduction(const LaunchRequest& request);
std::optional<Launch> plan_resampling(const LaunchRequest& request);

// Beside their executors.
std::optional<Launch> plan_dataflow_region(const LaunchRequest& request);
std::optional<Launch> plan_vta_region(const LaunchRequest& request);

}  // namespace edgewise::runtime
