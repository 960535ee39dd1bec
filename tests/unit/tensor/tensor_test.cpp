#include "tensor/tensor.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "support/scratch.hpp"
#include "tensor/datum.hpp"
#include "tensor/movement.hpp"
#include "tensor/rounding.hpp"

namespace edgewise {
namespace {

using Integers = std::vector<int64_t>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

TEST(Rounding, TiesGoToEvenBeforeTheZeroPointIsAdded) {
  const std::vector<std::pair<double, int64_t>> cases = {
      {0.5, 1}, {1.5, 3}, {2.5, 3}, {-2.5, -1}, {126.6, 127}, {kInfinity, 127}, {-kInfinity, -128}, {kNan, -128}};
  for (const auto& [value, code] : cases) {
    EXPECT_EQ(round_and_saturate(value, 1, range_of(DType::kInt8)), code) << value;
  }
  EXPECT_EQ(round_and_saturate(1e300, 0, range_of(DType::kInt64)), kLargest);
}

TEST(SmallFloats, Float16HasTheBitsOfIeee754) {
  const std::vector<std::pair<float, uint16_t>> cases = {{1, 0x3c00},        {-2, 0xc000},       {65504, 0x7bff},
                                                         {0x1p-14F, 0x0400}, {0x1p-24F, 0x0001}, {0x1.554p-2F, 0x3555},
                                                         {-0.0F, 0x8000},    {HUGE_VALF, 0x7c00}};
  for (const auto& [value, bits] : cases) {
    EXPECT_EQ(encode_small_float(value, DType::kFloat16), bits) << value;
    EXPECT_EQ(decode_small_float(bits, DType::kFloat16), value);
  }
  EXPECT_EQ(encode_small_float(65519.99, DType::kFloat16), 0x7bff);
  EXPECT_EQ(encode_small_float(65520, DType::kFloat16), 0x7c00);
  EXPECT_EQ(encode_small_float(-1e300, DType::kFloat16), 0xfc00);
  EXPECT_TRUE(std::isnan(decode_small_float(encode_small_float(kNan, DType::kFloat16), DType::kFloat16)));
}

TEST(SmallFloats, Bfloat16IsTheTopHalfOfAFloat) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto expected = std::bit_cast<float>(bits << 16);
    const float decoded = decode_small_float(bits, DType::kBfloat16);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(decoded) : std::bit_cast<uint32_t>(decoded) == bits << 16) << bits;
  }
}

TEST(SmallFloats, EveryValueRoundsToNearestWithTiesToEven) {
  for (const DType dtype : {DType::kFloat16, DType::kBfloat16}) {
    for (uint16_t bits = 0; std::isfinite(decode_small_float(bits + 1, dtype)); ++bits) {
      const double low = decode_small_float(bits, dtype);
      const double middle = (low + decode_small_float(bits + 1, dtype)) / 2;
      ASSERT_EQ(encode_small_float(-low, dtype), bits | 0x8000);
      ASSERT_EQ(encode_small_float(std::nextafter(middle, 0), dtype), bits);
      ASSERT_EQ(encode_small_float(middle, dtype), bits + bits % 2);
      ASSERT_EQ(encode_small_float(std::nextafter(middle, kInfinity), dtype), bits + 1);
    }
  }
}

TEST(Cast, FloatsBecomeIntegersByTruncatingAndSaturating) {
  const Tensor floats = Tensor::list<double>({-1.9, 1.9, 300, -kInfinity, kNan, 1e30});
  EXPECT_EQ(floats.cast(DType::kInt8).to_integers(), (Integers{-1, 1, 127, -128, 0, 127}));
  EXPECT_EQ(floats.cast(DType::kUint8).to_integers(), (Integers{0, 1, 255, 0, 0, 255}));
  EXPECT_EQ(floats.cast(DType::kInt64).to_integers(), (Integers{-1, 1, 300, -kLargest - 1, 0, kLargest}));
}

TEST(Cast, IntegersWrapAndLoseNoBits) {
  const Tensor integers = Tensor::list<int64_t>({-1, 200, 256, kLargest - 1});
  EXPECT_EQ(integers.cast(DType::kInt8).to_integers(), (Integers{-1, -56, 0, -2}));
  EXPECT_EQ(integers.cast(DType::kUint16).to_integers(), (Integers{65535, 200, 256, 65534}));
  EXPECT_TRUE(integers.cast(DType::kUint64).cast(DType::kInt64) == integers);
  EXPECT_EQ(integers.cast(DType::kUint64).cast(DType::kFloat64).to_doubles().front(), 0x1p64);
}

TEST(Cast, AnythingButZeroIsTrue) {
  EXPECT_EQ(Tensor::list<double>({0, -0.0, 1e-60, kNan}).cast(DType::kBool).to_integers(), (Integers{0, 0, 1, 1}));
  EXPECT_EQ(Tensor::list<int32_t>({0, 256}).cast(DType::kBool).to_floats(), (std::vector<float>{0, 1}));
}

TEST(Cast, RoundsOnlyOnce) {
  // Each lies just above a tie, which rounding first to a type in between would hit.
  EXPECT_EQ(Tensor::scalar(1 + 0x1p-11 + 0x1p-40).cast(DType::kFloat16).to_doubles().front(), 1 + 0x1p-10);
  const int64_t above_tie = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
  EXPECT_EQ(Tensor::scalar(above_tie).cast(DType::kFloat32).to_doubles().front(), 0x1p60 + 0x1p37);
}

TEST(Tensor, SharesStorageUnlessItIsMisaligned) {
  const SharedBytes bytes = SharedBytes::copy_of(std::string_view("\1\0\0\0\2\0\0\0", 8));
  const Tensor tensor(DType::kInt32, {2}, bytes);
  EXPECT_EQ(tensor.reshaped({2, 1}).rows(1, 2).bytes().data(), bytes.bytes.data() + 4);
  const Tensor shifted(DType::kInt32, {}, {bytes.bytes.subspan(3, 4), bytes.owner});
  EXPECT_EQ(reinterpret_cast<uintptr_t>(shifted.bytes().data()) % 4, 0U);
  EXPECT_EQ(shifted.to_integers(), Integers{512});
}

TEST(Tensor, EqualityIsOfTypeShapeAndBits) {
  const Tensor tensor = Tensor::list<double>({kNan, 0});
  EXPECT_TRUE(tensor == Tensor::list<double>({kNan, 0}));
  EXPECT_EQ(tensor.hash(), Tensor::list<double>({kNan, 0}).hash());
  EXPECT_FALSE(tensor == Tensor::list<double>({kNan, -0.0}));
  EXPECT_FALSE(tensor == tensor.reshaped({1, 2}));
  EXPECT_FALSE(Tensor::zeros(DType::kInt8, {2}) == Tensor::zeros(DType::kUint8, {2}));
}

TEST(Tensor, RefusesWhatDoesNotFit) {
  expect_refusal([] { Tensor::of<float>({3}, {1, 2}); }, {"needs 12 bytes, but has 8"});
  expect_refusal([] { Tensor::zeros(DType::kInt8, {2, -1}); }, {"negative"});
  expect_refusal([] { Tensor::zeros(DType::kInt8, {0, kLargest, 2}); }, {"past the limit"});
  expect_refusal([] { Tensor::scalar(1.0F).values<int32_t>(); }, {"int32", "float32"});
  EXPECT_THROW(Datum().tensor(), Error);
}

TEST(Movement, MovesElementsOfEverySize) {
  for (const DType dtype : {DType::kInt8, DType::kFloat16, DType::kFloat32, DType::kInt64}) {
    const Tensor matrix = Tensor::of<int64_t>({2, 3}, {1, 2, 3, 4, 5, 6}).cast(dtype);
    const Tensor column = Tensor::of<int64_t>({2, 1}, {7, 8}).cast(dtype);
    EXPECT_EQ(transposed(matrix, {1, 0}).to_integers(), (Integers{1, 4, 2, 5, 3, 6}));
    EXPECT_EQ(materialize(matrix, {{2, 2}, {3, -2}, 2}).to_integers(), (Integers{3, 1, 6, 4}));
    EXPECT_EQ(broadcast_to(column, {2, 2, 2}).to_integers(), (Integers{7, 7, 8, 8, 7, 7, 8, 8}));
    const std::vector<Tensor> parts = {column, Tensor::zeros(dtype, {2, 0}), matrix};
    EXPECT_EQ(concatenated(parts, 1).to_integers(), (Integers{7, 1, 2, 3, 8, 4, 5, 6}));
  }
  expect_refusal([] { broadcast_to(Tensor::zeros(DType::kInt8, {2}), {1}); }, {"cannot be broadcast"});
}

TEST(Extents, AxesAndStrides) {
  EXPECT_EQ(strides_of(Extents{2, 3, 4}), (Extents{12, 4, 1}));
  EXPECT_EQ(broadcast_strides(Extents{3, 1, 4}, 4), (Extents{0, 4, 0, 1}));
  EXPECT_EQ(inverse(channels_to_last(4)), (Permutation{0, 3, 1, 2}));
  EXPECT_FALSE(is_permutation(Permutation{0, 0}));
  EXPECT_EQ(normalize_axis(-3, 3), 0U);
  EXPECT_THROW(normalize_axis(3, 3), Error);
}

}  // namespace
}  // namespace edgewise
