// Arm's products of small matrices of bytes, from the Cortex-A510 and A710 on.

#ifdef __aarch64__

#include <arm_neon.h>

#include "kernels/generic/dot.hpp"

namespace edgewise::kernels {
namespace {

/// usmmla multiplies eight inputs of two rows with the weights of two columns, into four sums.
struct MatrixTiles : PlainProducts<Ints> {
  template <int kRows, int kVectors>
  static void run(const DotJob& job, int64_t first_row, int64_t end_row, int64_t first_column, Prefetch& prefetch) {
    for (int64_t row = first_row; row < end_row; row += kRows) {
      prefetch_finish<kRows, kPanelWidth>(job, row, first_column);
      run_tile<kRows, kVectors>(job, row, first_column, prefetch);
    }
  }

  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run_tile(const DotJob& job, int64_t first_row, int64_t first_column, Prefetch& shared) {
    constexpr int kRowPairs = (kRows + 1) / 2;
    constexpr int kColumnPairs = 2 * kVectors;
    const std::byte* weights = job.panels + first_column / kPanelWidth * job.panel_stride;
    Prefetch prefetch{shared.next, 2 * shared.pace};
    const std::byte* rows[kRowPairs][2];
    int32x4_t sums[kRowPairs][kColumnPairs];
    for_each_sum<kRowPairs, kColumnPairs>([&](int pair, int columns) {
      rows[pair][0] = job.rows[first_row + 2 * pair];
      rows[pair][1] = job.rows[first_row + smaller(2 * pair + 1, kRows - 1)];
      sums[pair][columns] = vreinterpretq_s32_s64(vdupq_n_s64(load<int64_t>(weights + columns * sizeof(int64_t))));
    });
    weights += kPanelStepBytes;
    for (int64_t run = 0; run < job.run_count; ++run) {
      int64_t offset = job.run_offsets[run];
      for (const int64_t end = offset + job.steps * kStepBytes; offset != end;
           offset += 2 * kStepBytes, weights += 2 * kPanelStepBytes) {
        prefetch.step();
        uint8x16_t inputs[kRowPairs];
        for (int pair = 0; pair < kRowPairs; ++pair) {
          inputs[pair] = vcombine_u8(load<uint8x8_t>(rows[pair][0] + offset), load<uint8x8_t>(rows[pair][1] + offset));
        }
        for_each_sum<kRowPairs, kColumnPairs>([&](int pair, int columns) {
          sums[pair][columns] =
              vusmmlaq_s32(sums[pair][columns], inputs[pair], load<int8x16_t>(weights + columns * sizeof(int8x16_t)));
        });
      }
    }
    shared.next = prefetch.next;
    const int64_t stride = job.columns * kStepBytes;
    std::byte* output = job.sums + first_row * stride + first_column * kStepBytes;
    for_each_sum<kRows, kVectors>([&](int row, int vector) {
      const int64x2_t left = vreinterpretq_s64_s32(sums[row / 2][2 * vector]);
      const int64x2_t right = vreinterpretq_s64_s32(sums[row / 2][2 * vector + 1]);
      store(output + row * stride + vector * kRegisterBytes,
            row % 2 == 0 ? vzip1q_s64(left, right) : vzip2q_s64(left, right));
    });
  }
};

KernelSet with_matrix_products(KernelSet dotprod) {
  dotprod.name = "neon-i8mm";
  dotprod.dot_bytes = dot<MatrixTiles>;
  dotprod.byte_products = ByteProducts::kPairedSteps;
  dotprod.bytes_per_cycle = 64;
  return dotprod;
}

}  // namespace

const KernelSet& neon_i8mm_kernels() {
  static const KernelSet kernels = with_matrix_products(neon_dotprod_kernels());
  return kernels;
}

}  // namespace edgewise::kernels

#endif
