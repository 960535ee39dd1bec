// The installed libraries, through their public headers alone.

#include <filesystem>
#include <thread>

#include <pthread.h>
#include <unistd.h>

#include <edgewise/compiler.hpp>
#include <gtest/gtest.h>

namespace {

using edgewise::Shape;

const std::string kDemo = EDGEWISE_DEMO;
const std::string kModel = kDemo + "/model.onnx";
const Shape kImage = {1, 1, 28, 28};

class Api : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder_);
    options_.calibration = kDemo + "/calibration";
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  edgewise::Engine compiled() {
    edgewise::compile(kModel, path_, options_);
    return edgewise::Engine(path_);
  }

  std::string folder_ = testing::TempDir() + "edgewise-api-" + std::to_string(::getpid());
  std::string path_ = folder_ + "/model.engine";
  edgewise::CompileOptions options_;
};

template <class Action>
void expect_error(edgewise_status status, const std::string& words, const Action& action) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const edgewise::Error& error) {
    EXPECT_EQ(error.status(), status);
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

std::vector<float> scores(edgewise::Context& context, float grey) {
  const std::vector<float> pixels(28 * 28, grey);
  return context.run({{pixels, kImage}}).at(0).to_vector<float>();
}

TEST_F(Api, DescribesPorts) {
  options_.max_shapes["image"] = {4, 1, 28, 28};
  options_.opt_shapes["image"] = {2, 1, 28, 28};
  const edgewise::Engine engine = compiled();
  const edgewise::Port input = engine.inputs().at(0);
  EXPECT_EQ(input.name, "image");
  EXPECT_EQ(input.dtype, EDGEWISE_FLOAT32);
  EXPECT_EQ(input.shape, Shape({-1, 1, 28, 28}));
  EXPECT_EQ(std::vector({input.min_shape[0], input.opt_shape[0], input.max_shape[0]}), Shape({1, 2, 4}));
  EXPECT_EQ(engine.outputs().at(0).shape, Shape({-1, 10}));
  EXPECT_EQ(edgewise_engine_output(engine.get(), 1), nullptr);
}

TEST_F(Api, ServesManyThreadsWithThePortableKernelsBits) {
  const edgewise::Engine engine = compiled();
  std::vector<std::vector<float>> results(6);
  std::vector<std::thread> threads;
  for (size_t index = 0; index < results.size(); ++index) {
    threads.emplace_back([&, index] {
      edgewise::Context context(engine, 1 + static_cast<int>(index % 2));
      for (int turn = 0; turn < 20; ++turn) {
        results[index] = scores(context, static_cast<float>(index) / 6);
      }
    });
  }
  // The context outlives its engine.
  edgewise::Context portable(edgewise::Engine(path_, {.instruction_set = "portable"}));
  for (size_t index = 0; index < results.size(); ++index) {
    threads[index].join();
    EXPECT_EQ(results[index], scores(portable, static_cast<float>(index) / 6));
  }
  EXPECT_NE(results[0], results[5]);
}

TEST_F(Api, RefusesBadTensorsAndGoesOn) {
  edgewise::Context context(compiled());
  const std::vector<float> before = scores(context, 1);
  const std::vector<float> few(5);
  const std::vector<uint8_t> bytes(28 * 28);
  expect_error(EDGEWISE_BAD_INPUT, "'image': it has 20 bytes", [&] { context.run({{few, kImage}}); });
  expect_error(EDGEWISE_BAD_INPUT, "'image' must be float32", [&] { context.run({{bytes, kImage}}); });
  expect_error(EDGEWISE_BAD_INPUT, "'image'", [&] { context.run({{few, {-5, -1}}}); });
  expect_error(EDGEWISE_WRONG_USAGE, "1 inputs", [&] { context.run({}); });
  expect_error(EDGEWISE_WRONG_USAGE, "99 is no code", [&] { context.run({{99, kImage, few.data(), 20}}); });
  expect_error(EDGEWISE_WRONG_USAGE, "null", [&] { context.run({{EDGEWISE_FLOAT32, kImage, nullptr, 3136}}); });
  EXPECT_EQ(scores(context, 1), before);
}

TEST_F(Api, AnswersNullsAndBadFilesWithAStatus) {
  edgewise_engine* engine = nullptr;
  edgewise_context* context = nullptr;
  EXPECT_EQ(edgewise_engine_load(nullptr, nullptr, &engine), EDGEWISE_WRONG_USAGE);
  EXPECT_EQ(edgewise_engine_load("a", nullptr, nullptr), EDGEWISE_WRONG_USAGE);
  EXPECT_EQ(edgewise_context_create(nullptr, 1, &context), EDGEWISE_WRONG_USAGE);
  EXPECT_EQ(edgewise_run(nullptr, nullptr, 0, nullptr, 0), EDGEWISE_WRONG_USAGE);
  EXPECT_EQ(edgewise_engine_load_memory("junk", 4, nullptr, &engine), EDGEWISE_BAD_INPUT);
  EXPECT_EQ(engine, nullptr);
  expect_error(EDGEWISE_BAD_INPUT, "model.onnx", [] { edgewise::Engine{kModel}; });
  expect_error(EDGEWISE_WRONG_USAGE, "threads", [&] { edgewise::Context(compiled(), -1); });
  expect_error(EDGEWISE_WRONG_USAGE, "no command", [] { edgewise::command({"nonsense"}); });
}

TEST_F(Api, DoesEachCommand) {
  const std::string simple = folder_ + "/simple.onnx";
  const std::string int8 = folder_ + "/int8.onnx";
  EXPECT_NE(edgewise::simplify(kModel, simple).json.find("relative_error"), std::string::npos);
  edgewise::quantize(simple, int8, options_);
  EXPECT_TRUE(edgewise::compare(kModel, int8, options_.calibration).passes);
  EXPECT_FALSE(edgewise::check(int8, "tensorrt-8.5").passes);
  edgewise::CompileOptions exporting;
  exporting.target = "tensorrt-8.5";
  edgewise::export_model(int8, simple, exporting);
  EXPECT_TRUE(edgewise::check(simple, "tensorrt-8.5").passes);
}

TEST_F(Api, FinishesItsCallsInACancelledThread) {
  size_t classes = 0;
  bool outlived_cancelling = false;
  std::thread([&] {
    pthread_cancel(pthread_self());
    {
      const edgewise::Engine engine = compiled();
      edgewise::Context context(engine, 2);
      classes = scores(context, 0.5F).size();
    }
    pthread_testcancel();
    outlived_cancelling = true;
  }).join();
  EXPECT_EQ(classes, 10U);
  EXPECT_FALSE(outlived_cancelling);
}

TEST_F(Api, MeetsAMetric) {
  std::vector<float> exact;
  options_.metric = [&](const edgewise::Engine& engine) {
    edgewise::Context context(engine);
    if (exact.empty()) exact = scores(context, 0.5F);
    return -std::abs(scores(context, 0.5F)[0] - exact[0]);
  };
  options_.max_metric_drop = 1e-4;
  EXPECT_GE(options_.metric(compiled()), -1e-4);
  options_.max_metric_drop = 1e3;
  EXPECT_LT(options_.metric(compiled()), -1e-4);
}

TEST_F(Api, StopsWhenACallbackThrows) {
  options_.on_progress = [](const std::string& stage, int64_t, int64_t) {
    if (stage == "Calibrating") throw std::out_of_range("enough");
  };
  EXPECT_THROW(compiled(), std::out_of_range);
  EXPECT_FALSE(std::filesystem::exists(path_));
}

}  // namespace
