#include <functional>

#include <gtest/gtest.h>

#include "devices/golden_program.hpp"
#include "devices/vta/timing.hpp"
#include "support/scratch.hpp"

namespace edgewise::vta {
namespace {

using Stream = std::vector<Instruction>;

Stream golden() { return decode({}, golden_bytes()); }

void expect_breach(std::string_view phrase, const std::function<void(Stream&)>& change, const Config& config = {}) {
  SCOPED_TRACE(phrase);
  Stream stream = golden();
  change(stream);
  expect_refusal([&] { GoldenDevice(config).run(stream); }, {phrase, "instruction"});
}

Instruction idle(Memory memory, Tokens tokens) { return {Opcode::kLoad, tokens, {memory}}; }

TEST(VtaVerifier, RejectsTheOtherRevision) {
  const Config old = {.revision = Revision::k001};
  expect_refusal([&] { GoldenDevice(old).run(golden_bytes()); }, {"instruction"});
  expect_refusal([&] { GoldenDevice().run(encode(old, golden())); }, {"instruction"});
}

TEST(VtaVerifier, RejectsOperationsThatOnlyTheFunctionalSimulatorHas) {
  expect_breach("P2", [](Stream& s) { s[kShiftDown].alu_op = AluOp::kMul; });
  expect_breach("P2", [](Stream& s) { s[kLoadBias].transfer.memory = Memory::kAcc8Bit; });
  expect_breach("P3", [](Stream& s) { s[kShiftDown].immediate = 16; });
  expect_breach("P3", [](Stream& s) { s[kShiftDown].immediate = -17; });
  expect_breach("P3", [](Stream& s) { s[kAddBias].alu_op = AluOp::kShift; });
  expect_breach("P4", [](Stream& s) { s[kMinimum].inner.step.src = 0; });
  expect_breach("P4", [](Stream& s) { s[kMinimum].end_uop = 38; });
}

TEST(VtaVerifier, RejectsAStoreOfWhatWasLoadedOrReset) {
  expect_breach("P5", [](Stream& s) { s[kStoreResult].transfer.sram = 1; });
  expect_breach("P5", [](Stream& s) {
    s[kMaximum] = s[kReset];
    s[kMaximum].tokens.push_next = true;
  });
}

TEST(VtaVerifier, FindsHazardsAcrossIterationsAndAtTheGivenDistance) {
  expect_breach("P6", [](Stream& s) { s[kShiftDown].inner.step = {}; });
  expect_breach("P6", [](Stream& s) { s[kReset].outer.step.dst = 2; });
  expect_breach("P6", [](Stream& s) { s[kAddBias].inner.step.dst = 0; });
  expect_breach("P6", [](Stream&) {}, {.hazard_distance = 5});
  EXPECT_NO_THROW(GoldenDevice({.hazard_distance = 4}).run(golden()));
}

TEST(VtaVerifier, ChecksAgainWhenOnlyAMicroOpHasChanged) {
  GoldenDevice device;
  device.run(golden());
  device.set_uop(1, {0, 6, 0});
  expect_refusal([&] { device.run(golden()); }, {"P6"});
}

TEST(VtaVerifier, RejectsTransfersAndLoopsThatImplementationsTreatDifferently) {
  expect_breach("P7", [](Stream& s) { s[kLoadWeights].transfer.left = 1; });
  expect_breach("P7", [](Stream& s) { s[kLoadBias].transfer.top = 1; });
  expect_breach("P7", [](Stream& s) { s[kStoreResult].transfer.right = 1; });
  expect_breach("P8", [](Stream& s) { s[kLoadUops].transfer = {Memory::kUop, 0, 1024, 2, 19, 19}; });
  expect_breach("P8", [](Stream& s) { s[kLoadUops].transfer.sram = 2020; }, {.board = Board::kTsim});
  for (const auto field : {&Transfer::sram, &Transfer::dram, &Transfer::x_size}) {
    expect_breach("aligned pairs", [&](Stream& s) { ++(s[kLoadUops].transfer.*field); }, {.board = Board::kTsim});
  }
  expect_breach("P9", [](Stream& s) { s[kReset].outer.count = 0; });
  expect_breach("P9", [](Stream& s) { s[kReset].end_uop = s[kReset].first_uop; });
  expect_breach("P9", [](Stream& s) { s[kLoadInputs].transfer.y_size = 0; });
  expect_breach("P9", [](Stream& s) { s[kLoadInputs].transfer.sram = 2020; });
  expect_breach("P9", [](Stream& s) { s[kReset].outer.step.dst = 700; });
  expect_breach("P9", [](Stream& s) { s[kProduct].inner.step.wgt = 400; });
  expect_breach("allocation", [](Stream& s) { s[kStoreResult].transfer.x_stride = 6; });
}

TEST(VtaVerifier, RejectsALoopThatWouldRunForHours) {
  expect_breach("the simulator takes at most",
                [](Stream& s) { s[kProduct].outer = s[kProduct].inner = {kMostIterations}; });
}

TEST(VtaVerifier, FindsDeadlocksAndLostTokens) {
  expect_breach("deadlock", [](Stream& s) { s[kLoadWeights].tokens.push_next = false; });
  expect_breach("deadlock", [](Stream& s) { std::swap(s[kLoadWeights], s[kProduct]); });
  expect_breach("left over", [](Stream& s) { s[kLoadInputs].tokens.push_next = true; });
  const auto with_waiting = [](size_t tokens) {
    return [tokens](Stream& s) {
      s.insert(s.begin() + kJoin, tokens, idle(Memory::kUop, {.pop_prev = true}));
      s.insert(s.begin() + kJoin, tokens, idle(Memory::kInp, {.push_next = true}));
    };
  };
  // The token of the weights may still be waiting too.
  expect_breach("255 tokens", with_waiting(255));
  Stream stream = golden();
  with_waiting(254)(stream);
  EXPECT_NO_THROW(GoldenDevice().run(stream));
}

TEST(VtaVerifier, FindsRaces) {
  expect_breach("token is missing", [](Stream& s) { s[kLoadWeights].tokens = s[kProduct].tokens = {}; });
  expect_breach("token is missing", [](Stream& s) { std::swap(s[kLoadInputs].tokens, s[kLoadWeights].tokens); });
  expect_breach("token is missing", [](Stream& s) { std::swap(s[kMinimum].tokens, s[kMaximum].tokens); });
  expect_breach("entry of INP", [](Stream& s) { s.insert(s.begin() + kAddBias, s[kLoadInputs]); });
  expect_breach("entry of OUT", [](Stream& s) { s.insert(s.begin() + kJoin, s[kReset]); });
  expect_breach("DRAM", [](Stream& s) {
    s.insert(s.begin() + kJoin, {Opcode::kLoad, {}, {Memory::kInp, 100, s[kStoreResult].transfer.dram, 1, 1, 1}});
  });
}

TEST(VtaVerifier, RejectsAWrongStartOrEnd) {
  expect_breach("P11", [](Stream& s) { std::swap(s[kLoadUops], s[kLoadInputs]); });
  expect_breach("P11", [](Stream& s) { s.pop_back(); });
  expect_breach("P11", [](Stream& s) { s.push_back(s.back()); });
  expect_breach("P11", [](Stream& s) { std::swap(s[kJoin].tokens, s[kEnd].tokens); });
  expect_breach("P11", [](Stream& s) { s[kStoreResult].tokens.push_prev = s[kJoin].tokens.pop_next = false; });
}

TEST(VtaVerifier, RejectsUnusedBitsAndUnsetBuffers) {
  expect_breach("P12", [](Stream& s) { s[kLoadInputs].tokens.push_prev = true; });
  expect_breach("P12", [](Stream& s) { s[kAddBias].immediate = 1; });
  expect_breach("P12", [](Stream& s) { s[kMinimum].resets = true; });
  expect_breach("P12", [](Stream& s) { s.erase(s.begin() + kReset); });
  expect_breach("P12", [](Stream& s) { s.erase(s.begin() + kLoadBias); });
  expect_breach("P12", [](Stream& s) { s[kLoadUops].transfer.x_size = 37; });
  expect_breach("P12", [](Stream& s) { s[kLoadWeights].transfer.x_size = 8; });
  std::vector<std::byte> code = golden_bytes();
  code[7] |= std::byte{0x80};
  expect_refusal([&] { GoldenDevice().run(code); }, {"P12", "instruction 0"});

  GoldenDevice used;
  used.run(golden());
  Stream relying = golden();
  relying.erase(relying.begin() + kLoadInputs);
  expect_refusal([&] { used.run(relying); }, {"P12"});
}

TEST(VtaTiming, FollowsTheSpecification) {
  const CostModel pynq({.board = Board::kPynq});
  const Stream stream = golden();
  const double each = pynq.instruction_cycles;
  EXPECT_DOUBLE_EQ(pynq.cycles_of(stream[kProduct]), each + 144);
  EXPECT_DOUBLE_EQ(pynq.cycles_of(stream[kShiftDown]), each + 2 * 16);
  EXPECT_DOUBLE_EQ(pynq.cycles_of(stream[kLoadInputs]), 4 * (35 + 4 * 16 / 3.7) + 20);
  EXPECT_DOUBLE_EQ(CostModel({Board::kDe10Nano, Revision::k001}).cycles_of(stream[kProduct]), 8 + 4 * 144);

  const Timeline timeline = model_run(pynq, stream);
  EXPECT_DOUBLE_EQ(timeline.spans[kLoadUops].start, 15'000);
  EXPECT_DOUBLE_EQ(timeline.spans[kProduct].start, timeline.spans[kLoadWeights].end);
  EXPECT_DOUBLE_EQ(timeline.spans[kStoreResult].start, timeline.spans[kMaximum].end);
  // All four loads share the port.
  double loads = 0;
  for (const size_t load : {kLoadUops, kLoadInputs, kLoadWeights, kLoadBias}) {
    loads += pynq.cycles_of(stream[load]);
  }
  EXPECT_NEAR(timeline.spans[kLoadWeights].end, 15'000 + loads, 1e-6);
}

}  // namespace
}  // namespace edgewise::vta
