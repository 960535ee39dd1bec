#include "engine/file.hpp"

#include <functional>

#include "base/file_draft.hpp"
#include "engine/metadata.hpp"
#include "ir/text.hpp"
#include "ops/layers/tap.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"
#include "targets/common/schedule.hpp"

namespace edgewise::testing {
namespace {

Engine example() {
  Engine engine{"cpu", schedule(parse_graph(R"(graph(x: uint8[N, 4, W, 3], flag: bool[]) {
      a = ConvLayer(x, int8[2, 3, 3, 3] random(-127, 127), _, float32[2] {0.1, 0.2})
          {pads = [1, 0, 1, 0], channels_last = true, input_zero_point = 7, activation = clamp, alpha = -0.5, beta = inf}
      r = If(flag, a) graph(p) { return p } graph(q) { m = Mul(q, float32[] {3})  return m }
      size = Shape(r)
      filled = ConstantOfShape(size) {value = int32[1] {5}}
      Tap(r) {label = "a b"}
      return r as logits, filled, float32[0, 2] {}
  })"))};
  validate(engine.program);
  engine.shape_ranges["x"] = {{1, 4, 3, 3}, {2, 4, 8, 3}, {INT64_MAX, 4, 16, 3}};
  engine.preprocessing = {0.5F, {1, 2, 3}, {0.25F}, true, ResizeMode::kLetterbox, 0.875F};
  engine.macs = {int64_t{1} << 40, 2, 1};
  return engine;
}

Engine parsed(std::string_view bytes) { return parse_engine(SharedBytes::copy_of(bytes), "net.engine"); }

void expect_equal(const Program& actual, const Program& expected) {
  ASSERT_EQ(actual.buffers.size(), expected.buffers.size());
  ASSERT_EQ(actual.steps.size(), expected.steps.size());
  ASSERT_EQ(actual.outputs.size(), expected.outputs.size());
  EXPECT_EQ(actual.inputs, expected.inputs);
  for (size_t i = 0; i < expected.buffers.size(); ++i) {
    EXPECT_EQ(actual.buffers[i].name, expected.buffers[i].name);
    EXPECT_TRUE(actual.buffers[i].constant == expected.buffers[i].constant) << "buffer " << i;
  }
  for (size_t i = 0; i < expected.outputs.size(); ++i) {
    EXPECT_EQ(actual.outputs[i].name, expected.outputs[i].name);
    EXPECT_EQ(actual.outputs[i].buffer, expected.outputs[i].buffer);
  }
  for (size_t i = 0; i < expected.steps.size(); ++i) {
    const Step& step = actual.steps[i];
    EXPECT_TRUE(step.op == expected.steps[i].op) << step.describe();
    EXPECT_EQ(step.describe(), expected.steps[i].describe());
    EXPECT_EQ(step.inputs, expected.steps[i].inputs);
    EXPECT_EQ(step.outputs, expected.steps[i].outputs);
    ASSERT_EQ(step.bodies.size(), expected.steps[i].bodies.size());
    for (size_t body = 0; body < step.bodies.size(); ++body) {
      expect_equal(step.bodies[body], expected.steps[i].bodies[body]);
    }
  }
}

bool is_refused(std::string_view bytes) {
  try {
    parsed(bytes);
    return false;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::kBadInput && std::string_view(error.what()).starts_with("net.engine");
  }
}

TEST(EngineFile, KeepsEverything) {
  const Engine written = example();
  const Scratch scratch;
  const Engine read = load_engine(scratch.write("net.engine", serialize_engine(written)));
  expect_equal(read.program, written.program);
  EXPECT_EQ(read.target, "cpu");
  EXPECT_EQ(read.program.input_ports()[0].type.to_string(), "uint8[N, 4, W, 3]");
  EXPECT_EQ(read.program.output_ports()[0].type.to_string(), written.program.output_ports()[0].type.to_string());
  EXPECT_EQ(read.shape_ranges, written.shape_ranges);
  EXPECT_EQ(read.preprocessing, written.preprocessing);
  EXPECT_EQ(read.macs, written.macs);
  const Tensor& weights = *read.program.buffers[read.program.steps[0].inputs[1]].constant;
  EXPECT_EQ(reinterpret_cast<uintptr_t>(weights.bytes().data()) % kAlignment, 0U);
}

TEST(EngineFile, KeepsAnEngineThatHoldsNothing) {
  const Engine read = parsed(serialize_engine({}));
  EXPECT_TRUE(read.program.buffers.empty());
  EXPECT_FALSE(read.preprocessing);
}

TEST(EngineFile, EqualEnginesGiveIdenticalBytes) {
  const std::string bytes = serialize_engine(example());
  EXPECT_EQ(serialize_engine(example()), bytes);
  EXPECT_EQ(serialize_engine(parsed(bytes)), bytes);
}

TEST(EngineFile, UnknownSizesGiveIdenticalBytesToo) {
  const auto bytes = [] {
    return serialize_engine({"cpu", schedule(parse_graph("graph(x: bool[?, 2]) { y = NonZero(x)  return y }"))});
  };
  const std::string first = bytes();
  EXPECT_EQ(bytes(), first);
  EXPECT_EQ(serialize_engine(parsed(first)), first);
}

TEST(EngineFile, EveryChangedByteAndEveryOtherLengthIsRefused) {
  const std::string bytes = serialize_engine(example());
  for (size_t i = 0; i < bytes.size(); ++i) {
    for (const int flipped : {0x01, 0x80, 0xFF}) {
      std::string changed = bytes;
      changed[i] = static_cast<char>(changed[i] ^ flipped);
      ASSERT_TRUE(is_refused(changed)) << "byte " << i;
    }
    ASSERT_TRUE(is_refused(bytes.substr(0, i))) << "length " << i;
  }
  EXPECT_TRUE(is_refused(bytes + '\0'));
}

// A file may have good checksums and still come from a faulty writer.
TEST(EngineFile, ChangedMetadataIsReadOrRefusedButNeverTrusted) {
  const metadata::Sections sections = metadata::write(example());
  const SharedBytes weights = SharedBytes::copy_of(joined_pieces(sections.weights));
  int refused = 0;
  for (size_t i = 0; i < sections.metadata.size(); ++i) {
    for (const int flipped : {0x01, 0x02, 0x08, 0x80}) {
      std::string changed = sections.metadata;
      changed[i] = static_cast<char>(changed[i] ^ flipped);
      try {
        Engine engine = metadata::read(changed, weights);
        validate(engine.program);
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::kBadInput) << "byte " << i << ": " << error.what();
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, std::ssize(sections.metadata));
}

TEST(EngineFile, SaysWhatItIsInstead) {
  std::string bytes = serialize_engine(example());
  bytes[8] = kEngineFormatVersion + 1;
  expect_refusal([&] { parsed(bytes); }, {"net.engine", "format version 2", "upgrade"});
  expect_refusal([&] { parsed("some other file"); }, {"net.engine", "no Edgewise engine", "compile"});
}

TEST(EngineFile, RefusesAShapeRangeOfAnotherRank) {
  Engine engine = example();
  engine.shape_ranges["x"].max.pop_back();
  expect_refusal([&] { parsed(serialize_engine(engine)); }, {"'x'", "rank"});
}

TEST(Program, InvalidOnesAreRefused) {
  using Damage = std::function<void(Program&)>;
  const std::vector<std::pair<std::string_view, Damage>> cases = {
      {"read before", [](Program& program) { std::swap(program.steps[0], program.steps[1]); }},
      {"read before", [](Program& program) { program.steps[0].inputs[0] = 999; }},
      {"read before", [](Program& program) { program.outputs[0].buffer = kNoBuffer; }},
      {"read before", [](Program& program) { program.steps[1].bodies[1].steps.clear(); }},
      {"written twice", [](Program& program) { program.steps.push_back(program.steps[0]); }},
      {"written twice", [](Program& program) { program.steps[0].outputs[0] = program.steps[0].inputs[1]; }},
      {"written twice", [](Program& program) { program.inputs[1] = program.inputs[0]; }},
      {"'a'", [](Program& program) { program.steps[0].inputs.resize(1); }},
      {"'a'", [](Program& program) { program.steps[0].inputs[1] = kNoBuffer; }},
      {"'a'",
       [](Program& program) {
         program.buffers[program.steps[0].inputs[3]].constant = Tensor::list<float>({1, 2, 3});
       }},
      {"'a'", [](Program& program) { program.steps[0].bodies = program.steps[1].bodies; }},
      {"'r'", [](Program& program) { program.steps[1].bodies.pop_back(); }},
      {"'r'", [](Program& program) { program.steps[1].inputs.pop_back(); }},
      {"'r'", [](Program& program) { program.steps[1].bodies[0].outputs.clear(); }},
      {"Tap",
       [](Program& program) {
         program.steps.push_back({ops::Tap{}, {kNoBuffer}});
       }},
      {"Shape",
       [](Program& program) {
         program.steps.push_back({program.steps[2].op, {0}, {}});
       }},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(i);
    Engine engine = example();
    cases[i].second(engine.program);
    expect_refusal([&] { parsed(serialize_engine(engine)); }, {"net.engine", cases[i].first});
    expect_refusal([&] { validate(engine.program); }, {cases[i].first});
  }
}

}  // namespace
}  // namespace edgewise::testing
