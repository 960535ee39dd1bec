#pragma once

#include "kernels/generic/dot.hpp"

// The lanes of a row are in ymm0 to ymm5 for its first vector, and in ymm10 to ymm15 for its second.
// clang-format off
#define EDGEWISE_SECOND(instructions) ".if %c[vectors] == 2\n" instructions ".endif\n"

// One row of one step. It adds to the lanes of the row `from`.
#define EDGEWISE_ROW(row, from)                                                  \
  ".if " #row " < %c[rows]\n"                                                    \
  "vpbroadcastd 4 * \\step(%[row" #row "], %[offset]), %%ymm8\n"                 \
  "vpmaddubsw %%ymm6, %%ymm8, %%ymm9\n"                                          \
  EDGEWISE_SECOND("vpmaddubsw %%ymm7, %%ymm8, %%ymm8\n")                         \
  "vpaddw %%ymm9, %%ymm" #from ", %%ymm" #row "\n"                               \
  EDGEWISE_SECOND("vpaddw %%ymm8, %%ymm1" #from ", %%ymm1" #row "\n")            \
  ".endif\n"

#define EDGEWISE_STEPS(steps, each_row)                                          \
  ".irp step, " steps "\n"                                                       \
  "vmovdqa 64 + 64 * \\step(%[weights]), %%ymm6\n"                               \
  EDGEWISE_SECOND("vmovdqa 96 + 64 * \\step(%[weights]), %%ymm7\n")              \
  each_row                                                                       \
  "cmp $4 + 4 * \\step, %[bytes]\n"                                              \
  "je 2f\n"                                                                      \
  ".endr\n"
// clang-format on

namespace edgewise::kernels {

/// Dot products of bytes in 16-bit lanes; see DotJob::lane_steps. vpmaddubsw gives twice the products of vpmaddwd, and
/// the second multiplication, which widens them, is needed only once for a block of steps. The lanes take all the
/// registers, so the wide sums wait in memory. A block is in assembly, as compilers spill the lanes too.
class LaneTiles : public PlainProducts<Sums> {
 public:
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const DotJob& job, int64_t first_row, int64_t end_row, int64_t first_column,
                                    Prefetch& shared_prefetch) {
    const std::byte* panel = job.panels + first_column / kPanelWidth * job.panel_stride;
    Sums starts[kRows][2];
    Sums sums[kRows][2];
    for_each_sum<kRows, kVectors>(
        [&](int row, int vector) { starts[row][vector] = load<Sums>(panel + vector * kVectorBytes); });
    const int64_t block_bytes = job.lane_steps * kStepBytes;
    const int64_t run_bytes = job.steps * kStepBytes;
    const int64_t stride = job.columns * kStepBytes;
    const int64_t* const last_run = job.run_offsets + job.run_count - 1;
    Prefetch prefetch{shared_prefetch.next, smaller(shared_prefetch.pace * job.lane_steps, kPanelStepBytes)};
    std::byte* output = job.sums + first_row * stride + first_column * kStepBytes;

    for (int64_t tile = first_row; tile < end_row; tile += kRows, output += kRows * stride) {
      prefetch_finish<kRows, kPanelWidth>(job, tile, first_column);
      Cursor at{.weights = panel + kPanelStepBytes, .so_far = starts};
      for_each_sum<kTileRows, 1>([&](int row, int /*vector*/) { at.rows[row] = job.rows[tile + row % kRows]; });
      for (const int64_t* run = job.run_offsets;; ++run) {
        at.offset = *run;
        const int64_t end = at.offset + run_bytes;
        // The very last block is left for the output.
        const int64_t last_start = run == last_run ? end - block_bytes : end;
        while (at.offset < last_start) {
          prefetch.step();
          add_block<kRows, kVectors, false>(at, smaller(block_bytes, end - at.offset), sums, 0);
          at.so_far = sums;
        }
        if (run != last_run) continue;
        prefetch.step();
        add_block<kRows, kVectors, true>(at, end - at.offset, output, stride);
        break;
      }
    }
    shared_prefetch.next = prefetch.next;
  }

 private:
  struct Cursor {
    const std::byte* rows[kTileRows];
    int64_t offset;
    const std::byte* weights;
    const void* so_far;  // [row][panel's column]
  };

  /// Adds a block of `bytes` inputs to the sums so far, and moves on. Only the last block's rows lie `stride` apart.
  template <int kRows, int kVectors, bool kIsLast>
  [[gnu::always_inline]] static void add_block(Cursor& at, int64_t bytes, void* to, int64_t stride) {
    static_assert(kMostLaneSteps == 8);
    static constexpr int32_t kTwoOnes = 0x10001;
    // clang-format off
    asm volatile(
        // The first step adds to the starts of the lanes, which wait in those of the sixth row.
        "vmovdqa (%[weights]), %%ymm5\n"
        EDGEWISE_SECOND("vmovdqa 32(%[weights]), %%ymm15\n")
        EDGEWISE_STEPS("0", EDGEWISE_ROW(0, 5) EDGEWISE_ROW(1, 5) EDGEWISE_ROW(2, 5)
                            EDGEWISE_ROW(3, 5) EDGEWISE_ROW(4, 5) EDGEWISE_ROW(5, 5))
        EDGEWISE_STEPS("1, 2, 3, 4, 5, 6, 7", EDGEWISE_ROW(0, 0) EDGEWISE_ROW(1, 1) EDGEWISE_ROW(2, 2)
                                              EDGEWISE_ROW(3, 3) EDGEWISE_ROW(4, 4) EDGEWISE_ROW(5, 5))
        "2:\n"
        "vpbroadcastd %[ones], %%ymm6\n"
        ".irp row, 0, 1, 2, 3, 4, 5\n"
        ".if \\row < %c[rows]\n"
        "vpmaddwd %%ymm6, %%ymm\\row, %%ymm8\n"
        "vpaddd 64 * \\row(%[from]), %%ymm8, %%ymm8\n"
        "vmovdqu %%ymm8, %c[row_step] * \\row(%[to])\n"
        EDGEWISE_SECOND("vpmaddwd %%ymm6, %%ymm1\\row, %%ymm9\n"
                        "vpaddd 32 + 64 * \\row(%[from]), %%ymm9, %%ymm9\n"
                        "vmovdqu %%ymm9, 32 + %c[row_step] * \\row(%[to])\n")
        ".if %c[row_step] == 0\n"
        "addq %[stride], %[to]\n"
        ".endif\n"
        ".endif\n"
        ".endr\n"
        : [to] "+&r"(to)
        : [row0] "r"(at.rows[0]), [row1] "r"(at.rows[1]), [row2] "r"(at.rows[2]), [row3] "r"(at.rows[3]),
          [row4] "r"(at.rows[4]), [row5] "r"(at.rows[5]), [offset] "r"(at.offset), [weights] "r"(at.weights),
          [bytes] "r"(bytes), [from] "r"(at.so_far), [stride] "rme"(stride), [ones] "m"(kTwoOnes), [rows] "i"(kRows),
          [vectors] "i"(kVectors), [row_step] "i"(kIsLast ? 0 : kPanelStepBytes)
        : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
          "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    // clang-format on
    at.offset += bytes;
    at.weights += kPanelStepBytes + bytes * kPanelWidth;
  }
};

}  // namespace edgewise::kernels

#undef EDGEWISE_SECOND
#undef EDGEWISE_ROW
#undef EDGEWISE_STEPS
