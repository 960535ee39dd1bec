#include <gtest/gtest.h>

#include "base/bytes.hpp"
#include "devices/golden_program.hpp"
#include "support/scratch.hpp"

namespace edgewise::vta {
namespace {

const Config kOld = {.revision = Revision::k001};

const std::vector<Instruction> kVectors = {
    {.opcode = Opcode::kLoad,
     .tokens = {.push_next = true},
     .transfer = {Memory::kInp, 1200, 0x01234567, 5, 7, 9, 1, 2, 3, 4}},
    {.opcode = Opcode::kGemm,
     .tokens = {.pop_prev = true},
     .first_uop = 5000,
     .end_uop = 5003,
     .outer = {4, {15, 14, 50}},
     .inner = {5, {3, 2, 7}}},
    {.opcode = Opcode::kAlu,
     .tokens = {.push_next = true},
     .first_uop = 5003,
     .end_uop = 5004,
     .outer = {4, {15, 15}},
     .inner = {15, {1, 1}},
     .alu_op = AluOp::kShift,
     .uses_immediate = true,
     .immediate = -2},
};

TEST(VtaEncoding, GivesTheGoldenVectorsInBothRevisions) {
  const std::vector<std::byte> current = bytes_of_hex(
      {"432100090007000500048d159c12c140", "01c320040380180f000a00227173880a", "fffeb00203c0080f001e002271938b44"});
  const std::vector<std::byte> old = bytes_of_hex(
      {"43210009000700050002468ace096140", "01c320040380180f000a00227173880a", "7fff700203c0080f001e002271938b44"});
  EXPECT_EQ(encode({}, kVectors), current);
  EXPECT_EQ(encode(kOld, kVectors), old);
  EXPECT_TRUE(decode({}, current) == kVectors);
  EXPECT_TRUE(decode(kOld, old) == kVectors);
  EXPECT_EQ(encode_uop({}, {1500, 1203, 700}), 0xaf259ddcU);
  EXPECT_TRUE(decode_uop({}, 0xaf259ddc) == (Indices{1500, 1203, 700}));
}

TEST(VtaEncoding, MovesAFieldIntoTheFirstWordWhereItFits) {
  // 37 + 2 * 8 bits come before the first factor, which has 6. The second would straddle bit 64.
  const Config small = parse_config("LOG_UOP_BUFF_SIZE=10,LOG_ACC_BUFF_SIZE=12");
  const Instruction gemm{.opcode = Opcode::kGemm, .outer = {0, {1}}, .inner = {0, {1}}};
  EXPECT_EQ(encode(small, {&gemm, 1}), bytes_of_hex({"00000000000000010020000000000002"}));
}

TEST(VtaEncoding, RefusesWhatDoesNotFitAField) {
  Instruction load = kVectors[0];
  load.transfer.left = 16;
  expect_refusal([&] { encode({}, {&load, 1}); }, {"16 does not fit", "4 bits"});
  Instruction alu = kVectors[2];
  alu.immediate = 32768;
  expect_refusal([&] { encode({}, {&alu, 1}); }, {"32768"});
  alu = kVectors[2];
  alu.alu_op = AluOp::kMul;
  expect_refusal([&] { encode(kOld, {&alu, 1}); }, {"2 bits"});
  expect_refusal([&] { encode_uop({}, {2048}); }, {"2048"});
}

TEST(VtaEncoding, Disassembles) {
  EXPECT_EQ(to_text(kVectors[0]), "LOAD INP sram 1200 dram 0x1234567 size 5x7 stride 9 pads 1,2,3,4 push_next");
  EXPECT_EQ(to_text(kVectors[1]), "GEMM uops 5000:5003 loops 4x5 dst 15,3 src 14,2 wgt 50,7 pop_prev");
  EXPECT_EQ(to_text(kVectors[2]), "ALU SHR #-2 uops 5003:5004 loops 4x15 dst 15,1 src 15,1 push_next");
}

TEST(VtaSimulator, RunsTheGoldenProgramInBothRevisions) {
  const std::vector<Instruction> stream = decode({}, golden_bytes());
  EXPECT_EQ(encode({}, stream), golden_bytes());
  for (const std::vector<int8_t>& output : {GoldenDevice().run(golden_bytes()), GoldenDevice(kOld).run(stream)}) {
    EXPECT_EQ(std::vector(output.begin(), output.begin() + 16),
              (std::vector<int8_t>{13, 118, 54, -120, -128, -94, 19, 127, 127, -41, -128, -128, -86, 79, 127, 127}));
    EXPECT_EQ(std::vector(output.end() - 32, output.end() - 16),
              (std::vector<int8_t>{-128, -128, 21, 105, 127, 19, -128, -128, -84, 127, 127, 91, -21, -128, -128, -23}));
    EXPECT_EQ(checksum(std::as_bytes(std::span(output))), 0x714d22ffU);
  }
}

TEST(VtaConfig, SurvivesItsText) {
  const Config config = parse_config(
      "TARGET=pynq,HW_VER=0.0.1,LOG_BATCH=2,LOG_BLOCK=3,LOG_INP_BUFF_SIZE=16,LOG_WGT_BUFF_SIZE=16,LOG_ACC_BUFF_SIZE="
      "18");
  EXPECT_EQ(describe(config), "pynq, revision 0.0.1, 4x8_i8w8a32_15_16_16_18");
  EXPECT_TRUE(parse_config(to_text(config)) == config);
  EXPECT_EQ(config.depth(Memory::kInp), 2048);
  EXPECT_EQ(parse_config("TARGET=de10nano").depth(Memory::kUop), 2048);
}

TEST(VtaConfig, RefusesADeviceThatCannotBeBuilt) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"LOG_UOP_BUFF_SIZE=16", "128 bits"},
      {"LOG_INP_BUFF_SIZE=16", "128 bits"},
      {"LOG_WGT_BUFF_SIZE=19", "128 bits"},
      {"LOG_ACC_BUFF_SIZE=18", "128 bits"},
      {"LOG_WGT_BUFF_SIZE=8", "LOG_WGT_BUFF_SIZE"},
      {"LOG_INP_WIDTH=2", "only 3"},
      {"LOG_BLOCK=four", "LOG_BLOCK"},
      {"LOG_BLOK=4", "LOG_BLOK"},
      {"TARGET=intelfocl", "de10nano"},
      {"HW_VER=0.0.0", "0.0.2"},
      {"TARGET=pynq,LOG_INP_BUFF_SIZE=14", "more accumulators than inputs"},
      {"TARGET=de10nano,LOG_WGT_BUFF_SIZE=17", "Chisel"},
      {"TARGET=ultra96,LOG_BLOCK=3,LOG_INP_BUFF_SIZE=12,LOG_WGT_BUFF_SIZE=12,LOG_ACC_BUFF_SIZE=12", "bus"}};
  for (const auto& test : cases) {
    SCOPED_TRACE(test.first);
    expect_refusal([&] { parse_config(test.first); }, {test.second});
  }
}

}  // namespace
}  // namespace edgewise::vta
