#include "runtime/peak_rates.hpp"

#include <algorithm>
#include <chrono>

#include "base/bytes.hpp"
#include "kernels/packing.hpp"

namespace edgewise {
namespace {

double measure(void (*dot)(const kernels::DotJob&), kernels::Product product, int64_t lane_steps = 0) {
  constexpr int64_t kSteps = 64;
  constexpr int64_t kRows = 8 * kernels::kTileRows;
  constexpr int64_t kColumns = 4 * kernels::kPanelWidth;
  const kernels::PanelLayout layout{.product = product,
                                    .columns = kColumns,
                                    .channels = kSteps * kernels::kStepBytes / size_of(product),
                                    .lane_steps = lane_steps};
  // Zeros take as long as any other numbers.
  const std::shared_ptr<std::byte> zeros = allocate_aligned(layout.total_bytes());
  const std::shared_ptr<std::byte> sums = allocate_aligned((kRows + 1) * kColumns * kernels::kStepBytes);
  const std::vector<const std::byte*> rows(kRows, zeros.get());
  const int64_t offset = 0;
  const kernels::DotJob job{rows.data(),          kRows,    &offset,   1, kSteps, lane_steps, zeros.get(),
                            layout.panel_bytes(), kColumns, sums.get()};

  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(20);
  Clock::duration least = Clock::duration::max();
  for (Clock::time_point start = Clock::now(); least == Clock::duration::max() || start < deadline;
       start = Clock::now()) {
    dot(job);
    least = std::min(least, Clock::now() - start);
  }
  return static_cast<double>(kRows * kColumns * layout.channels) /
         std::chrono::duration<double, std::nano>(least).count();
}

}  // namespace

PeakRates measure_peak_rates(std::string_view instruction_set) {
  using kernels::ByteProducts;
  using kernels::Product;
  const kernels::KernelSet& kernels = kernels::kernels_for(instruction_set);
  const int64_t lane_steps = kernels.byte_products == ByteProducts::kInLanes ? kernels::kMostLaneSteps : 0;
  return {measure(kernels.dot_floats, Product::kFloats), kernels.byte_products == ByteProducts::kNone
                                                             ? measure(kernels.dot_shorts, Product::kShorts)
                                                             : measure(kernels.dot_bytes, Product::kBytes, lane_steps)};
}

}  // namespace edgewise
