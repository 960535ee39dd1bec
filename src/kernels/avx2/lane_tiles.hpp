#pragma once

#include "kernels/generic/dot.hpp"

// Repeats some instructions for each row of the tile, with \row for its number.
#define EDGEWISE_EACH_ROW(instructions) \
  ".irp row, 0, 1, 2, 3, 4, 5\n.if \\row < %c[rows]\n" instructions ".endif\n.endr\n"

// Instructions for the second vector of columns, if the tile has one.
#define EDGEWISE_SECOND(instructions) ".if %c[vectors] == 2\n" instructions ".endif\n"

// The lanes of a row are in ymm0 to ymm5 for its first vector, and in ymm10 to ymm15 for its second.
// clang-format off
#define EDGEWISE_STEP(row, pointer)                                          \
  ".if " #row " < %c[rows]\n"                                                \
  "vpbroadcastd (" pointer ", %[offset]), %%ymm8\n"                          \
  "vpmaddubsw %%ymm6, %%ymm8, %%ymm9\n"                                      \
  EDGEWISE_SECOND("vpmaddubsw %%ymm7, %%ymm8, %%ymm8\n")                     \
  "vpaddw %%ymm9, %%ymm" #row ", %%ymm" #row "\n"                            \
  EDGEWISE_SECOND("vpaddw %%ymm8, %%ymm1" #row ", %%ymm1" #row "\n")         \
  ".endif\n"
// clang-format on

namespace edgewise::kernels {

/// Dot products of bytes in 16-bit lanes; see DotJob::lane_steps. vpmaddubsw gives twice the products of vpmaddwd, and
/// the second multiplication, which widens them, is needed only once for a block of steps. The lanes take all the
/// registers, so the wide sums wait in memory. A block is in assembly, as compilers spill the lanes too.
struct LaneTiles {
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const DotJob& job, int64_t first_row, int64_t first_column) {
    const std::byte* weights = job.panels + first_column / kPanelWidth * job.panel_stride;
    const std::byte* rows[kTileRows] = {};
    Sums sums[kRows][2];
    for_each_sum<kRows, kVectors>([&](int row, int vector) {
      rows[row] = job.rows[first_row + row];
      sums[row][vector] = load<Sums>(weights + vector * kVectorBytes);
    });
    weights += kPanelStepBytes;
    const int64_t block_bytes = job.lane_steps * kStepBytes;
    for (int64_t run = 0; run < job.run_count; ++run) {
      int64_t offset = job.run_offsets[run];
      for (const int64_t end = offset + job.steps * kStepBytes; offset != end;) {
        add_block<kRows, kVectors>(rows, offset, smaller(offset + block_bytes, end), weights, sums[0]);
      }
    }
    const int64_t stride = job.columns * kStepBytes;
    std::byte* output = job.sums + first_row * stride + first_column * kStepBytes;
    for_each_sum<kRows, kVectors>(
        [&](int row, int vector) { store(output + row * stride + vector * kVectorBytes, sums[row][vector]); });
  }

 private:
  /// Moves `offset` and `weights` past the block.
  template <int kRows, int kVectors>
  [[gnu::always_inline]] static void add_block(const std::byte* const* rows, int64_t& offset, int64_t end,
                                               const std::byte*& weights, Sums* sums) {
    static constexpr int32_t kTwoOnes = 0x10001;
    // clang-format off
    asm volatile(
        "vmovdqa (%[weights]), %%ymm6\n"
        "vmovdqa 32(%[weights]), %%ymm7\n"
        "prefetcht0 %c[ahead](%[weights])\n"
        "add $64, %[weights]\n"
        EDGEWISE_EACH_ROW("vmovdqa %%ymm6, %%ymm\\row\n"
                          EDGEWISE_SECOND("vmovdqa %%ymm7, %%ymm1\\row\n"))
        ".p2align 4\n"
        "1:\n"
        "vmovdqa (%[weights]), %%ymm6\n"
        "vmovdqa 32(%[weights]), %%ymm7\n"
        "prefetcht0 %c[ahead](%[weights])\n"
        EDGEWISE_STEP(0, "%[row0]") EDGEWISE_STEP(1, "%[row1]") EDGEWISE_STEP(2, "%[row2]")
        EDGEWISE_STEP(3, "%[row3]") EDGEWISE_STEP(4, "%[row4]") EDGEWISE_STEP(5, "%[row5]")
        "add $64, %[weights]\n"
        "add $4, %[offset]\n"
        "cmp %[end], %[offset]\n"
        "jne 1b\n"
        "vpbroadcastd %[ones], %%ymm6\n"
        EDGEWISE_EACH_ROW("vpmaddwd %%ymm6, %%ymm\\row, %%ymm8\n"
                          "vpaddd 64 * \\row(%[sums]), %%ymm8, %%ymm8\n"
                          "vmovdqa %%ymm8, 64 * \\row(%[sums])\n"
                          EDGEWISE_SECOND("vpmaddwd %%ymm6, %%ymm1\\row, %%ymm9\n"
                                          "vpaddd 32 + 64 * \\row(%[sums]), %%ymm9, %%ymm9\n"
                                          "vmovdqa %%ymm9, 32 + 64 * \\row(%[sums])\n"))
        : [weights] "+&r"(weights), [offset] "+&r"(offset)
        : [row0] "r"(rows[0]), [row1] "r"(rows[1]), [row2] "r"(rows[2]), [row3] "r"(rows[3]), [row4] "r"(rows[4]),
          [row5] "r"(rows[5]), [end] "r"(end), [sums] "r"(sums), [ones] "m"(kTwoOnes), [rows] "i"(kRows),
          [vectors] "i"(kVectors), [ahead] "i"(kPrefetchBytes)
        : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
          "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    // clang-format on
  }
};

}  // namespace edgewise::kernels

#undef EDGEWISE_EACH_ROW
#undef EDGEWISE_SECOND
#undef EDGEWISE_STEP
