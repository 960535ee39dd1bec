#include "runtime/steps/short_softmax.hpp"

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"

namespace edgewise::runtime {
namespace {

/// Takes a block of pixels at a time, with each class as one row in scratch memory.
class ShortSoftmaxPlan {
 public:
  ShortSoftmaxPlan(const kernels::KernelSet& kernels, const Split& split) : kernels_(&kernels), split_(split) {}

  /// Two sets of rows, and one row for the maxima and then for the totals.
  int64_t scratch_bytes() const { return (2 * split_.reduced + 1) * kBlock * static_cast<int64_t>(sizeof(float)); }

  void run(const StepData& data) const {
    const int64_t pixels = split_.outer * split_.inner;
    data.for_ranges(ceil_divide(pixels, kBlock), kBlock * split_.reduced, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t first = begin * kBlock; first < end * kBlock; first += kBlock) {
        run_block(data, first, std::min(kBlock, pixels - first), reinterpret_cast<float*>(data.scratch(thread)));
      }
    });
  }

 private:
  static constexpr int64_t kBlock = 256;

  void run_block(const StepData& data, int64_t first, int64_t count, float* rows) const {
    float* shares = rows + split_.reduced * kBlock;
    float* folded = shares + split_.reduced * kBlock;
    std::array<int64_t, kernels::kLanes> offsets = {};
    for (int64_t i = 0; i < split_.reduced; ++i) {
      offsets[i] = i * kBlock * static_cast<int64_t>(sizeof(float));
    }
    const kernels::CombineJob fold{reinterpret_cast<std::byte*>(rows), offsets.data(), split_.reduced, count,
                                   reinterpret_cast<std::byte*>(folded)};
    const auto combine_with_folded = [&](kernels::Arithmetic operation) {
      for (int64_t i = 0; i < split_.reduced; ++i) {
        kernels_->arithmetic({operation, rows + i * kBlock, 1, folded, 1, count, shares + i * kBlock});
      }
    };

    const float* input = data.floats(0);
    for_each_element(first, count, [&](int64_t in_tensor, int64_t in_rows) { rows[in_rows] = input[in_tensor]; });
    kernels_->maximum_of_rows(fold, kernels::Element::kFloat);
    combine_with_folded(kernels::Arithmetic::kSubtract);
    exponentiate(shares, count, rows);
    kernels_->weighted_sum_of_rows(fold, ones_.data());
    combine_with_folded(kernels::Arithmetic::kDivide);
    float* output = data.float_output();
    for_each_element(first, count, [&](int64_t in_tensor, int64_t in_rows) { output[in_tensor] = shares[in_rows]; });
  }

  void exponentiate(const float* rows, int64_t count, float* results) const {
    kernels::FinishJob job;
    job.rows = split_.reduced;
    job.columns = count;
    job.source = reinterpret_cast<const std::byte*>(rows);
    job.source_stride = kBlock;
    job.scale = ones_.data();
    job.bias = zeros_.data();
    job.activation = {Activation::Kind::kExp};
    job.output = reinterpret_cast<std::byte*>(results);
    job.output_stride = kBlock;
    kernels_->finish(job);
  }

  template <class Visit>
  void for_each_element(int64_t first, int64_t count, const Visit& visit) const {
    int64_t column = first % split_.inner;
    int64_t start = (first - column) * split_.reduced;
    for (int64_t pixel = 0; pixel < count; ++pixel) {
      for (int64_t i = 0; i < split_.reduced; ++i) {
        visit(start + i * split_.inner + column, i * kBlock + pixel);
      }
      if (++column < split_.inner) continue;
      column = 0;
      start += split_.reduced * split_.inner;
    }
  }

  const kernels::KernelSet* kernels_;
  Split split_;
  std::vector<float> ones_ = std::vector<float>(kBlock, 1);
  std::vector<float> zeros_ = std::vector<float>(kBlock, 0);
};

}  // namespace

Launch plan_short_softmax(const kernels::KernelSet& kernels, const Split& split) {
  const ShortSoftmaxPlan plan(kernels, split);
  return {"softmax", [plan](const StepData& data) { plan.run(data); }, plan.scratch_bytes()};
}

}  // namespace edgewise::runtime
