#pragma once

#include "kernels/packing.hpp"
#include "runtime/steps/finisher.hpp"
#include "runtime/steps/staging.hpp"

namespace edgewise::runtime {

/// Some output channels of one group.
struct ColumnBlock {
  int64_t group;
  int64_t first_panel;  // within the group
  int64_t columns;
};

/// Whose input a thread has in its scratch memory. It has a cache line of its own.
struct alignas(kAlignment) PreparedBand {
  int64_t band = -1;
};

/// How a convolution or a matrix product is cut up. A task is a band of output rows, whose input stays in the
/// second-level cache, times a block of output channels. Within it, strips of pixels are summed and finished at once,
/// so sums never leave the first-level cache.
class DotPlan {
 public:
  DotPlan(const LaunchRequest& request, const ops::Fused& fused, const ImageWindow& window,
          const kernels::PanelLayout& layout, bool shares_work = true);

  int64_t scratch_bytes() const;

  /// The results start at `first_pixel` of the step's output.
  void run(const StepData& data, const std::byte* input, const std::byte* panels, int64_t first_pixel = 0);

  /// The same on the calling thread, which is one of the pool's.
  void run_alone(const StepData& data, const std::byte* input, const std::byte* panels, int64_t first_pixel,
                 int thread);

 private:
  struct Band {
    int64_t image;
    int64_t first_row;
    int64_t rows;
  };

  void run_task(const StepData& data, const std::byte* input, const std::byte* panels, int64_t first_pixel,
                int64_t task, int thread);
  void cut_into_bands(int threads);
  void cut_into_blocks(int threads, int64_t tile_panels);
  void stage_plane(const Band& band, int64_t plane, const std::byte* input, std::byte* staged) const;
  const std::byte* rows_of(int64_t band, const std::byte* input, std::byte* scratch, PreparedBand& staged) const;
  void compute(const StepData& data, const Band& band, const ColumnBlock& block, const std::byte* rows,
               const std::byte* panels, int64_t first_pixel, std::byte* sums) const;

  void (*dot_)(const kernels::DotJob&);
  ImageWindow window_;
  kernels::PanelLayout layout_;
  bool reads_in_place_;
  bool fetches_results_ = false;
  RowStager stager_;
  Finisher finisher_;
  std::vector<int64_t> run_offsets_;
  std::vector<Band> bands_;
  std::vector<ColumnBlock> blocks_;
  int64_t most_band_rows_ = 0;
  int64_t plane_bytes_ = 0;  // of the staged input of one band
  std::vector<PreparedBand> staged_;
};

}  // namespace edgewise::runtime
