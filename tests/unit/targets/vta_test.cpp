#include <algorithm>

#include <gtest/gtest.h>

#include "devices/vta/ordering.hpp"
#include "devices/vta/simulator.hpp"
#include "ir/interpreter.hpp"
#include "ir/patch.hpp"
#include "ops/layers/shift_layer.hpp"
#include "ops/layers/vta_region.hpp"
#include "ops/movement/concat.hpp"
#include "ops/nn/pool.hpp"
#include "runtime/context.hpp"
#include "runtime/vta_executor.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"
#include "targets/common/schedule.hpp"
#include "targets/vta/partition.hpp"
#include "targets/vta/rescaling.hpp"
#include "targets/vta/tiling.hpp"
#include "targets/vta/token_placer.hpp"

namespace edgewise::vta {
namespace {

using ops::ShiftLayer;

Config random_config(Random& random) {
  while (true) {
    const int64_t batch = random.chance(0.7F) ? 0 : random.integer(1, 2);
    const int64_t block = random.integer(1, 5);
    const std::string text = fmt::format(
        "HW_VER=0.0.{},LOG_BATCH={},LOG_BLOCK={},LOG_UOP_BUFF_SIZE={},LOG_INP_BUFF_SIZE={},LOG_WGT_BUFF_SIZE={},"
        "LOG_ACC_BUFF_SIZE={},HAZARD_DISTANCE={},CHAIN_LAYERS={}",
        random.integer(1, 2), batch, block, random.integer(4, 15), batch + block + random.integer(4, 11),
        2 * block + random.integer(3, 10), batch + block + 2 + random.integer(4, 11), random.integer(3, 6),
        random.chance(0.8F));
    try {
      return parse_config(text);
    } catch (const Error&) {
      continue;
    }
  }
}

/// Chains of all that the device runs.
class RandomNetwork {
 public:
  RandomNetwork(Random& random, const Config& config) : random_(random), config_(config) {}

  Graph build() {
    const int64_t channels = random_.chance(0.3F) ? 3 : random_.integer(1, 3 * config_.block());
    const Shape shape = {random_.chance(0.7F) ? 1 : random_.integer(2, 5), random_.integer(1, 14),
                         random_.integer(1, 14), channels};
    Value* value = convolution(patch_.add_input("x", {{DType::kInt8, shape}}), DType::kInt8);
    for (int64_t layer = random_.integer(0, 2); layer > 0; --layer) {
      if (random_.chance(0.3F)) patch_.add_output(fmt::format("inner{}", layer), value);
      value = next_layer(value);
    }
    patch_.add_output("y", random_.chance(0.4F) ? convolution(value, DType::kFloat32) : value);
    patch_.commit();
    return std::move(graph_);
  }

 private:
  Value* next_layer(Value* value) {
    const int64_t channels = image_shape_of(*value).channels;
    switch (random_.integer(0, 4)) {
      case 0:
        return patch_.add(ops::Pool{.window = window_for(value, true), .channels_last = true}, {value});
      case 1:
        return add({window_for(value, false), channels, true}, value, {channels, 1, 1, 1}, nullptr, DType::kInt8);
      case 2: {
        const ShiftLayer padded{{.pads = {1, 1, 1, 1}}};
        Value* total = add(padded, value, {channels, channels, 3, 3}, nullptr, DType::kInt32);
        return add({.group = channels}, value, {channels, 1, 1, 1}, total, DType::kInt8);
      }
      case 3:
        return patch_.add(ops::Concat{3},
                          {add({}, value, {config_.block(), channels, 1, 1}, nullptr, DType::kInt8),
                           add({}, value, {random_.integer(1, 9), channels, 1, 1}, nullptr, DType::kInt8)});
      default:
        return convolution(value, DType::kInt8);
    }
  }

  ops::Window window_for(const Value* value, bool is_maximum) {
    ops::Window window{.pads = {0, 0, 0, 0}, .ceil_mode = is_maximum && random_.chance(0.3F)};
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t size = (*value->shape())[axis + 1].value();
      int64_t kernel = random_.chance(0.3F) ? 1 : random_.integer(2, 5);
      const int64_t dilation = !is_maximum && random_.chance(0.3F) ? random_.integer(2, 4) : 1;
      for (const size_t side : {axis, axis + 2}) {
        window.pads[side] = random_.chance(0.4F) ? 0 : random_.integer(0, is_maximum ? kernel - 1 : 4);
      }
      while ((kernel - 1) * dilation >= size + window.pads[axis] + window.pads[axis + 2]) {
        --kernel;
      }
      window.kernel_shape.push_back(kernel);
      window.dilations.push_back(dilation);
      window.strides.push_back(random_.chance(0.6F) ? 1 : random_.integer(2, 3));
    }
    return window;
  }

  Value* convolution(Value* value, DType dtype) {
    const int64_t channels = image_shape_of(*value).channels;
    int64_t groups = random_.chance(0.5F) ? 1 : random_.chance(0.5F) ? channels : random_.integer(1, channels);
    while (channels % groups != 0) {
      --groups;
    }
    const int64_t outputs = groups * (groups == 1 ? random_.integer(1, 3 * config_.block()) : random_.integer(1, 2));
    const ops::Window window = window_for(value, false);
    const Extents extents = {outputs, channels / groups, window.kernel_shape[0], window.kernel_shape[1]};
    return add({window, groups}, value, extents, nullptr, dtype);
  }

  Value* vector_of(int64_t channels, int64_t low, int64_t high) {
    const bool varies = random_.chance(0.6F);
    std::vector<int32_t> numbers;
    while (std::ssize(numbers) < channels) {
      numbers.push_back(varies || numbers.empty() ? static_cast<int32_t>(random_.integer(low, high)) : numbers[0]);
    }
    return patch_.constant(Tensor::list(numbers));
  }

  /// Shifts leave most codes inside their bounds, where errors show.
  Value* add(ShiftLayer op, Value* value, const Extents& extents, Value* total, DType dtype) {
    op.output_dtype = dtype;
    std::vector<Value*> inputs = {value, patch_.constant(testing::random_tensor(random_, DType::kInt8, extents))};
    if (dtype != DType::kFloat32) {
      const int64_t bias = random_.chance(0.2F) ? 300'000 : 10'000;
      op.shift = dtype == DType::kInt32 ? random_.integer(0, 4) : random_.chance(0.05F) ? 17 : random_.integer(7, 10);
      inputs.push_back(total != nullptr ? total : vector_of(extents[0], -bias, bias));
    }
    if (dtype == DType::kInt8) {
      inputs.insert(inputs.end(), {vector_of(extents[0], -128, -60), vector_of(extents[0], 60, 127)});
    }
    return patch_.add(op, inputs);
  }

  Random& random_;
  const Config& config_;
  Graph graph_;
  Patch patch_{graph_};
};

bool fits(const Config& config, const Graph& graph) {
  return std::ranges::all_of(graph.sorted_nodes(), [&](const Node* node) {
    return !ends_layer(*node) || fits_device(config, layer_of(*node));
  });
}

Program compiled(const Config& config, const Graph& graph) {
  Graph regions = graph.clone();
  compile_regions(config, regions);
  Program program = schedule(regions);
  validate(program);
  return program;
}

TEST(VtaBackEnd, MatchesTheInterpreterOnRandomLayersAndConfigurations) {
  const char* asked = std::getenv("EDGEWISE_VTA_SEEDS");
  const int seeds = asked != nullptr ? std::atoi(asked) : 250;
  int tried = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    Random random(seed);
    const Config config =
        seed % 4 == 0 ? Config{seed % 8 == 0 ? Board::kPynq : Board::kDe10Nano} : random_config(random);
    SCOPED_TRACE(fmt::format("seed {}, {}", seed, to_text(config)));
    const Graph graph = RandomNetwork(random, config).build();
    if (!fits(config, graph)) continue;
    ++tried;
    const Program program = compiled(config, graph);
    ASSERT_EQ(program.steps.size(), 1U);
    Context context(std::make_shared<const Executable>(Engine{.program = program}), 1);
    for (int run = 0; run < 2; ++run) {
      const std::vector<Tensor> inputs = testing::random_inputs(random, graph);
      const std::vector<Tensor> expected = interpret(graph, inputs);
      const std::vector<Tensor> actual = context.run(inputs);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(testing::identical(actual[i], expected[i]));
      }
    }
  }
  EXPECT_GT(tried, seeds * 8 / 10);
}

/// Loads an image on a simulator, and runs it on zeros.
void run_image(const Image& image) {
  Device device(std::make_unique<Simulator>(image.config), {&image, 1});
  std::vector<std::byte> room(1 << 20);
  const std::vector<const std::byte*> inputs(image.inputs.size(), room.data());
  const std::vector<std::byte*> outputs(image.outputs.size(), room.data());
  device.run(0, inputs, outputs);
}

/// Small buffers, so that every one is used again and again.
const Config kCramped = parse_config("LOG_BLOCK=2,LOG_INP_BUFF_SIZE=8,LOG_WGT_BUFF_SIZE=10,LOG_ACC_BUFF_SIZE=10");

Graph two_convolutions() {
  Random random(1);
  Graph graph;
  Patch patch(graph);
  Value* value = patch.add_input("x", {{DType::kInt8, Shape{1, 10, 10, 12}}});
  const auto all = [&](int32_t number) { return patch.constant(Tensor::list(std::vector(12, number))); };
  for (int layer = 0; layer < 2; ++layer) {
    Value* weights = patch.constant(testing::random_tensor(random, DType::kInt8, {12, 12, 3, 3}));
    const ShiftLayer op{.window = {.pads = {1, 1, 1, 1}}, .shift = 9, .output_dtype = DType::kInt8};
    value = patch.add(op, {value, weights, all(256), all(0), all(127)});
  }
  patch.add_output("y", value);
  patch.commit();
  return graph;
}

TEST(VtaBackEnd, NeedsEveryToken) {
  const Program program = compiled(kCramped, two_convolutions());
  const Image image = runtime::VtaCode(program).images.front();
  EXPECT_NO_THROW(run_image(image));
  const std::vector<Waits> waits = pair_tokens(image.stream);
  int tokens = 0;
  for (size_t popper = 0; popper < waits.size(); ++popper) {
    for (const bool is_from_prev : {true, false}) {
      const int64_t pusher = waits[popper][is_from_prev ? 0 : 1];
      if (pusher == kNoInstruction) continue;
      ++tokens;
      for (const std::string_view removed : {"push", "pop", "both"}) {
        SCOPED_TRACE(fmt::format("{} of the token from {} to {}", removed, pusher, popper));
        Image broken = image;
        Tokens& push = broken.stream[pusher].tokens;
        Tokens& pop = broken.stream[popper].tokens;
        if (removed != "pop") (is_from_prev ? push.push_next : push.push_prev) = false;
        if (removed != "push") (is_from_prev ? pop.pop_prev : pop.pop_next) = false;
        const bool is_last_join = popper + 2 == waits.size();
        expect_refusal([&] { run_image(broken); }, {removed != "both" ? "P10"
                                                    : is_last_join    ? "P11"
                                                                      : "token is missing"});
      }
    }
  }
  EXPECT_GT(tokens, 40);
}

TEST(VtaBackEnd, KeepsAModuleFromRunningTooFarAhead) {
  constexpr int64_t kEntries = 1000;
  TokenPlacer placer;
  for (const Memory memory : {Memory::kWgt, Memory::kUop}) {
    for (int64_t entry = 0; entry < kEntries; ++entry) {
      const Access access = {Access::kWeights, entry, entry + 1};
      placer.append({.transfer = {memory}}, {&access, 1});
    }
  }
  EXPECT_NO_THROW(clocks_of(placer.finish()));
}

TEST(VtaBackEnd, RefusesCodeThatReachesBeyondItsMemory) {
  const Program program = compiled(kCramped, two_convolutions());
  const Image image = runtime::VtaCode(program).images.front();
  const auto store = std::ranges::find(image.stream, Opcode::kStore, &Instruction::opcode) - image.stream.begin();
  for (const int64_t address : {image.scratch_sizes[0], kSegmentBytes, kScratchSegments * kSegmentBytes}) {
    Image broken = image;
    broken.stream[store].transfer.dram = address / kCramped.element_bytes(Memory::kOut);
    expect_refusal([&] { check_addresses(broken); }, {"not its own"});
  }
  Image broken = image;
  broken.outputs[0].shape.height *= 1000;
  expect_refusal([&] { check_addresses(broken); }, {"no room"});
  broken = image;
  broken.constant_sizes[0] += 1;
  expect_refusal([&] { check_addresses(broken); }, {"segments"});
}

TEST(VtaRescaling, LeavesWeightsAloneWhereTheMultiplierIsAShift) {
  const Tensor weights = Tensor::of<int8_t>({2, 2}, {127, -3, 5, -90});
  const std::vector<ScaledTerm> terms = {{weights, {1.0 / 512, -1.0 / 512}}};
  const ShiftedSum sum = fold_into_shifts(terms, std::vector{0.25, -1e12}).value();
  EXPECT_EQ(sum.terms[0].shift, 9);
  EXPECT_TRUE(sum.terms[0].is_exact);
  EXPECT_TRUE(testing::identical(sum.terms[0].weights, Tensor::of<int8_t>({2, 2}, {127, -3, -5, 90})));
  EXPECT_EQ(sum.bias[0], 128 + 256);
  // The far offset is brought in, but no input lifts its channel off the lowest code.
  EXPECT_LT((sum.bias[1] + 95 * 128) >> 9, -128);
}

TEST(VtaRescaling, FoldsOtherMultipliersIntoTheWeights) {
  const Tensor weights = Tensor::of<int8_t>({2, 1}, {100, 100});
  const ShiftedSum sum =
      fold_into_shifts(std::vector<ScaledTerm>{{weights, {0.003, 0.001}}}, std::vector{0.0, 0.0}).value();
  EXPECT_EQ(sum.terms[0].shift, 8);
  EXPECT_FALSE(sum.terms[0].is_exact);
  EXPECT_TRUE(testing::identical(sum.terms[0].weights, Tensor::of<int8_t>({2, 1}, {77, 26})));
  EXPECT_FALSE(fold_into_shifts(std::vector<ScaledTerm>{{weights, {2, 1}}}, std::vector{0.0, 0.0}));
}

}  // namespace
}  // namespace edgewise::vta
