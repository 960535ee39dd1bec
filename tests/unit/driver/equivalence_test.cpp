#include "driver/equivalence.hpp"

#include <filesystem>

#include <gtest/gtest.h>

#include "base/file.hpp"
#include "driver/staged_model.hpp"
#include "support/graphs.hpp"
#include "support/scratch.hpp"

namespace edgewise {
namespace {

using Verdict = Equivalence::Verdict;

Equivalence check(std::string_view inputs, const std::string& original, const std::string& changed) {
  return check_equivalence([&] { return testing::graph_of(inputs, original); },
                           [&] { return testing::graph_of(inputs, changed); }, {});
}

struct Fault {
  std::string_view inputs;
  std::string original;
  std::string changed;
  std::string_view reason;
};

TEST(Equivalence, FindsFaults) {
  const std::string weights = "w = float32[8, 8, 3, 3] random(-1, 1)\n";
  const std::vector<Fault> faults = {
      {"x: float32[64]", "y = Relu(x) return y", "y = Identity(x) return y", "relative error"},
      {"x: float32[64]", "y = Neg(x) return y", "y = Mul(x, float32[] {-1.01}) return y", "relative error of 0.01"},
      {"x: float32[64]", "y = Abs(x) return y", "y = Sqrt(x) return y", "no longer finite"},
      {"x: float32[64]", "y = Abs(x) return y", "z = Abs(x) return z", "other names"},
      {"x: float32[2, 3]", "y = Transpose(x) {perm = [1, 0]} return y", "y = Identity(x) return y", "another shape"},
      {"x: int8[64]", "y = Abs(x) return y", "y = Identity(x) return y", "relative error"},
      {"x: float32[N, 8]", "y = Neg(x) return y", "n = Neg(x) y = Reshape(n, int64[2] {1, 8}) return y", "Reshape"},
      {"x: float32[N, 8, H, W]", weights + "y = Conv(x, w) {pads = [1, 1, 1, 1]} return y",
       weights + "y = Conv(x, w) {pads = [2, 1, 0, 1]} return y", "relative error"},
      {"x: float32[64]", "a = Abs(x) y = Relu(x) return a, y", "a = Abs(x) y = Neg(x) return a, y", "'y'"},
  };
  for (const Fault& fault : faults) {
    const Equivalence result = check(fault.inputs, fault.original, fault.changed);
    EXPECT_EQ(result.verdict, Verdict::kDifferent) << fault.changed;
    EXPECT_NE(result.reason.find(fault.reason), std::string::npos) << result.reason;
  }
}

/// Rounds `value` to a fine grid, so that some of many elements lie next to a tie.
std::string quantized(std::string_view value) {
  return std::string(value) + "\ny = QuantizeLinear(v, float32[] {0.0003}, uint8[] {128}) return y";
}

TEST(Equivalence, TellsTiesFromFaults) {
  const std::string_view inputs = "x: float32[1000000]";
  const std::string original = quantized("a = Mul(x, float32[] {0.1}) v = Mul(a, float32[] {0.3})");
  const Equivalence rounded = check(inputs, original, quantized("v = Mul(x, float32[] {0.03})"));
  EXPECT_EQ(rounded.verdict, Verdict::kSame);
  EXPECT_GT(rounded.error, 0);
  EXPECT_TRUE(rounded.sensitivity);
  EXPECT_EQ(check(inputs, original, quantized("v = Mul(x, float32[] {0.03003})")).verdict, Verdict::kDifferent);
}

TEST(Equivalence, ComparesOnlyWhereTheOriginalIsDefined) {
  const std::string root = "y = Sqrt(x) return y";
  EXPECT_EQ(check("x: float32[64]", root, "y = Pow(x, float32[] {0.5}) return y").verdict, Verdict::kSame);
  const std::string nowhere = "a = Sub(x, float32[] {2}) y = Sqrt(a) return y";
  EXPECT_EQ(check("x: float32[64]", nowhere, nowhere).verdict, Verdict::kUnchecked);
}

TEST(StagedModel, LeavesTheOldFileUntilItIsPublished) {
  const Scratch scratch;
  const std::string path = scratch.write("model.onnx", "old");
  const auto count_files = [&] {
    return std::distance(std::filesystem::directory_iterator(std::filesystem::path(path).parent_path()), {});
  };
  StagedModel(path).save_bytes("dropped");
  EXPECT_EQ(map_file(path).text(), "old");
  EXPECT_EQ(count_files(), 1);
  {
    StagedModel staged(path);
    staged.save_bytes("first");
    staged.save_bytes("new");
    EXPECT_EQ(map_file(path).text(), "old");
    staged.publish();
  }
  EXPECT_EQ(map_file(path).text(), "new");
  EXPECT_EQ(count_files(), 1);
}

}  // namespace
}  // namespace edgewise
