#pragma once

#include "kernels/packing.hpp"
#include "runtime/steps/finisher.hpp"
#include "runtime/steps/staging.hpp"

namespace edgewise::runtime {

/// How a convolution or a matrix product is cut up. A task is a band of output rows, whose input stays in the
/// second-level cache, times a block of output channels. Within it, strips of pixels are summed and finished at once,
/// so sums never leave the first-level cache.
class DotPlan {
 public:
  DotPlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
          const kernels::PanelLayout& layout);

  int64_t scratch_bytes() const;

  /// The results start at `first_pixel` of the step's output.
  void run(const StepData& data, const std::byte* input, const std::byte* panels, int64_t first_pixel = 0);

 private:
  struct Band {
    int64_t image;
    int64_t first_row;
    int64_t rows;
  };

  struct Block {
    int64_t group;
    int64_t first_panel;  // within the group
    int64_t columns;
  };

  /// Which band a thread has staged, on a cache line of its own.
  struct alignas(kAlignment) Staged {
    int64_t band = -1;
  };

  void cut_into_bands(int threads);
  void cut_into_blocks(int threads);
  const std::byte* rows_of(int64_t band, const std::byte* input, std::byte* scratch, Staged& staged) const;
  void compute(const StepData& data, const Band& band, const Block& block, const std::byte* rows,
               const std::byte* panels, int64_t first_pixel, std::byte* sums) const;

  void (*dot_)(const kernels::DotJob&);
  ImageWindow window_;
  kernels::PanelLayout layout_;
  bool reads_in_place_;
  RowStager stager_;
  Finisher finisher_;
  std::vector<int64_t> run_offsets_;
  std::vector<Band> bands_;
  std::vector<Block> blocks_;
  int64_t most_band_rows_ = 0;
  std::vector<Staged> staged_;
};

}  // namespace edgewise::runtime
