#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/activation.hpp"

// The kernels of one instruction set, on raw pointers. Every set gives the same bits: they share their order of
// operations, and differ only in the instructions. No kernel touches memory beyond what its description says.

namespace edgewise::kernels {

/// Every instruction set takes rows of so many elements on vectors. Pairs of pixels are laid out for this size.
inline constexpr int64_t kLanes = 8;
inline constexpr int64_t kVectorBytes = 32;

/// Spare room is made for this size.
inline constexpr int64_t kWidestVectorBytes = 64;

enum class Element : uint8_t { kFloat, kInt32, kUint8, kInt8 };

constexpr int64_t size_of(Element element) { return element == Element::kUint8 || element == Element::kInt8 ? 1 : 4; }

/// How numbers are stored: as floats, or as integers from which `zero_point` is subtracted.
struct Format {
  Element element = Element::kFloat;
  int32_t zero_point = 0;
};

/// What a dot product multiplies. The inputs of shorts are codes less their zero point. Those of bytes are uint8 codes
/// as they are, and the weights are int8.
enum class Product : uint8_t { kFloats, kShorts, kBytes };

constexpr int64_t size_of(Product product) {
  return product == Product::kFloats ? 4 : product == Product::kShorts ? 2 : 1;
}

/// How an instruction set multiplies bytes.
enum class ByteProducts : uint8_t {
  kNone,         // no faster than shorts
  kInLanes,      // into 16-bit sums, which only some weights allow; see `lane_steps`
  kUnsigned,     // into 32-bit sums
  kSigned,       // likewise, but its inputs are int8
  kPairedSteps,  // as kUnsigned, but it takes two steps at once, whose weights lie together column by column
};

/// Packed weights come in panels of this many output channels. A panel is a series of steps, and a step holds four
/// bytes for each channel: the weights of one, two or four neighbouring inputs. A panel of bytes starts with a further
/// step, of the int32 from which its sums start.
inline constexpr int64_t kPanelWidth = 16;
inline constexpr int64_t kStepBytes = 4;
inline constexpr int64_t kPanelStepBytes = kPanelWidth * kStepBytes;

/// Dot products are fastest on a multiple of this many rows.
inline constexpr int64_t kTileRows = 6;
inline constexpr int64_t kMostDotRows = 192;
inline constexpr int64_t kMostLaneSteps = 8;

/// Memory with an item for each sum of a DotJob. Null for none.
struct ItemsBySum {
  const std::byte* first = nullptr;
  int64_t row_bytes = 0;
  int64_t item_size = 0;
};

/// The dot products of some rows with some panels. A row is read in place, as `run_count` runs of `steps` steps each,
/// which is how a convolution needs no im2col copy.
struct DotJob {
  const std::byte* const* rows;
  int64_t row_count;
  const int64_t* run_offsets;  // in bytes, from the start of a row
  int64_t run_count;
  int64_t steps;
  /// For kInLanes: so many steps of a run add up in two int16 for each column, which may wrap. Before each such block
  /// the panel has the int16 from which they start, chosen so that they end within their range whatever the inputs are.
  int64_t lane_steps;
  const std::byte* panels;
  int64_t panel_stride;  // in bytes
  int64_t columns;
  std::byte* sums;  // [row][column], float or int32, with room for one more step of a panel
  /// Weights that a later job needs. They are fetched meanwhile, which cannot fault, so they may pass their end.
  const std::byte* upcoming = nullptr;
  int64_t upcoming_bytes = 0;
  /// Where the results and their residuals lie. Each tile fetches its own, so that finishing does not wait for them.
  ItemsBySum results = {};
  ItemsBySum residuals = {};
};

/// A depthwise convolution is computed for a multiple of this many pixels.
inline constexpr int64_t kDepthwisePixels = 4;

/// On bytes, so many runs share a lane and are multiplied at once.
inline constexpr int64_t kStackedRuns = 3;

/// Part of one output row of a depthwise convolution: on floats, on pairs of pixels as a PairingJob writes them, or on
/// uint8 codes. Integer sums are int32. It reads and writes whole vectors and whole groups of pixels.
struct DepthwiseJob {
  const std::byte* const* runs;  // where each run of taps starts, for the first pixel
  int64_t run_count;             // on bytes, a multiple of kStackedRuns
  int64_t taps_per_run;          // on neighbouring pixels; see has_depthwise_runs. For 1, every pixel starts a pair
  int64_t stride;                // in pixels
  int64_t pixels;
  int64_t channels;
  const std::byte* weights;  // see pack_depthwise
  std::byte* sums;           // [pixel][channel]
  int64_t group_step;        // as in PairingJob
};

/// Whether a kernel takes a whole row of taps as a run, and so loads each input once. Otherwise each tap is a run.
constexpr bool has_depthwise_runs(int64_t taps, int64_t stride) {
  return (taps == 3 || taps == 5 || taps == 7) && stride <= 2;
}

/// The pairs of weights in a run: its taps two by two, and at stride 1 once more behind a zero.
constexpr int paired_weights(int64_t taps, int64_t stride) {
  return static_cast<int>((taps + 1) / 2 * (taps > 1 && stride == 1 ? 2 : 1));
}

/// Turns a row of uint8 codes into pairs of int16, so that one product of shorts covers two taps. Pair i holds the
/// pixels `i * step` and the next. They lie as [group of kLanes channels][pair][channel][2].
struct PairingJob {
  const std::byte* row;  // with its padding, and with kLanes spare bytes
  int64_t channels;
  int64_t step;  // 1 or 2
  int64_t pairs;
  std::byte* output;
  int64_t group_step;  // in bytes
};

/// Winograd's F(4x4, 3x3) turns a patch of 6x6 pixels into as many points, and gets 4x4 results from one product at
/// each.
inline constexpr int64_t kWinogradSide = 6;
inline constexpr int64_t kWinogradPoints = kWinogradSide * kWinogradSide;
inline constexpr int64_t kWinogradResults = 4;

/// In integers it gives 576 times each result, modulo 2^32. The 9 in that can be undone, and the 64 must fit.
inline constexpr int64_t kLargestWinogradSum = (1 << 25) - 1;

/// Transforms one patch of codes, of at least 16 channels.
struct WinogradInputJob {
  const std::byte* const* pixels;  // row by row
  Format format;
  int64_t channels;
  std::byte* points;     // int16
  int64_t point_stride;  // in bytes
};

/// The filters of one step of a panel.
inline constexpr int64_t kFilterGroup = 2 * kPanelWidth;

/// Transforms 3x3 filters of int8 into one row of their points, which are int16.
struct WinogradWeightsJob {
  const std::byte* taps;  // [group of kFilterGroup][tap][filter]
  int64_t filters;        // whole groups
  int64_t row;
  std::byte* points;     // each is [filter]
  int64_t point_stride;  // in bytes
};

/// Transforms the sums of some neighbouring patches into four rows of pixels. Both have room for one more vector.
struct WinogradOutputJob {
  const std::byte* points;  // each is int32 [patch][column]
  int64_t point_stride;     // in bytes
  int64_t patches;
  int64_t columns;
  std::byte* rows;     // each is int32 [pixel][column]
  int64_t row_stride;  // in bytes
};

/// The end of every layer: `activate(fma(residual, residual_scale, fma(source, scale, bias)))`, times `factor` and
/// stored as floats, or times `factor * output_multiplier` and rounded to codes. The output overlaps no input.
struct FinishJob {
  int64_t rows = 0;
  int64_t columns = 0;
  const std::byte* source = nullptr;
  int64_t source_stride = 0;  // in elements
  Format source_format;
  const float* scale = nullptr;  // for each column
  const float* bias = nullptr;
  const std::byte* residual = nullptr;  // optional
  int64_t residual_stride = 0;
  Format residual_format;
  float residual_scale = 1;
  const float* residual_scales = nullptr;  // optional: for each column, in place of the one
  Activation activation;
  const float* factors = nullptr;  // optional: for each column
  std::byte* output = nullptr;
  int64_t output_stride = 0;
  Format output_format;
  float output_multiplier = 1;  // and so it stays for floats
};

/// A quicker way through a FinishJob from int32 sums to codes, whose residual is codes too, if it has one. It holds
/// where every number is known to stay finite and to fit int32, so that only the codes need bounds.
struct CodeBounds {
  const float* multipliers;  // for each column: its factor times the output's multiplier
  const uint8_t* lowest;     // for each column and a spare vector, as unsigned codes. They stand for a clamp
  const uint8_t* highest;    // both are null where saturating is enough
};

constexpr bool can_requantize(Activation::Kind kind) {
  using Kind = Activation::Kind;
  return kind == Kind::kNone || kind == Kind::kClamp || kind == Kind::kLeakyRelu || kind == Kind::kHardSwish ||
         kind == Kind::kSwish || kind == Kind::kGelu;
}

/// Combines `count` rows of `columns` elements into one: the heart of pools, reductions and interpolation.
struct CombineJob {
  const std::byte* base;
  const int64_t* offsets;  // of each row, in bytes
  int64_t count;
  int64_t columns;
  std::byte* output;

  /// For several results, which lie back to back. From one to the next, the base moves on by so many bytes, and the
  /// offsets and weights by so many entries.
  int64_t results = 1;
  int64_t base_step = 0;
  int64_t table_step = 0;
};

/// Copies a plane of items. Steps are in bytes.
struct CopyJob {
  struct Axis {
    int64_t count;
    int64_t from_step;
    int64_t to_step;
  };

  const std::byte* from;
  std::byte* to;
  int64_t item_size;
  Axis rows;
  Axis columns;
};

enum class Arithmetic : uint8_t { kAdd, kSubtract, kMultiply, kDivide, kMinimum, kMaximum };

/// A step of 0 repeats one element, and 1 walks along.
struct ArithmeticJob {
  Arithmetic operation;
  const float* a;
  int64_t a_step;
  const float* b;
  int64_t b_step;
  int64_t count;
  float* output;
};

/// Rows that lie back to back, and where their results do.
struct RowsJob {
  const float* input;
  int64_t rows;
  int64_t columns;
  float* output;
};

struct KernelSet {
  std::string_view name;

  ByteProducts byte_products;

  int tile_panels;  // dot products are fastest on so many at once

  /// Roughly how many products a cycle gives, for choosing between ways to convolve.
  int shorts_per_cycle;
  int bytes_per_cycle;

  void (*dot_floats)(const DotJob& job);
  void (*dot_shorts)(const DotJob& job);
  void (*dot_bytes)(const DotJob& job);  // null for ByteProducts::kNone
  void (*depthwise_floats)(const DepthwiseJob& job);
  void (*depthwise_pairs)(const DepthwiseJob& job);
  void (*depthwise_bytes)(const DepthwiseJob& job);  // null where pairs are as fast
  void (*pair_pixels)(const PairingJob& job);
  void (*winograd_input)(const WinogradInputJob& job);
  void (*winograd_weights)(const WinogradWeightsJob& job);
  void (*winograd_output)(const WinogradOutputJob& job);
  void (*finish)(const FinishJob& job);
  void (*requantize)(const FinishJob& job, const CodeBounds& bounds);  // for rows of at least kLanes
  void (*copy)(const CopyJob& job);

  /// Codes less their zero point. Widened so, their products add up exactly, and padding is plain zero.
  void (*widen_to_int16)(const std::byte* codes, Format format, int64_t count, std::byte* output);

  /// Turns int8 codes into uint8 ones that are 128 higher, and back.
  void (*flip_signs)(const std::byte* codes, int64_t count, std::byte* output);

  /// Float16 to float32, and back to the nearest.
  void (*widen_halves)(const std::byte* input, int64_t count, std::byte* output);
  void (*narrow_to_halves)(const std::byte* input, int64_t count, std::byte* output);

  /// ONNX's QuantizeLinear, which divides.
  void (*quantize)(const float* input, int64_t count, float scale, Format format, std::byte* output);

  /// Of at least one row.
  void (*maximum_of_rows)(const CombineJob& job, Element element);
  void (*weighted_sum_of_rows)(const CombineJob& job, const float* weights);

  void (*arithmetic)(const ArithmeticJob& job);
  float (*sum)(const float* row, int64_t count);
  float (*maximum)(const float* row, int64_t count);
  void (*softmax)(const RowsJob& job);

  /// `bias` may be null.
  void (*layer_norm)(const RowsJob& job, const float* scale, const float* bias, float epsilon);
};

/// The names of the sets that this processor runs, the fastest first. "portable" is always among them.
std::vector<std::string> available_instruction_sets();

/// The fastest for an empty name. Fails on one that is not available.
const KernelSet& kernels_for(std::string_view instruction_set);

/// Those that this processor runs, the fastest first, but for the portable one.
std::vector<const KernelSet*> native_kernel_sets();

const KernelSet& portable_kernels();
const KernelSet& avx2_kernels();
const KernelSet& avx_vnni_kernels();
const KernelSet& avx512_vnni_kernels();
const KernelSet& neon_kernels();
const KernelSet& neon_dotprod_kernels();
const KernelSet& neon_i8mm_kernels();

}  // namespace edgewise::kernels
