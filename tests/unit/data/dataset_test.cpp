#include "data/dataset.hpp"

#include <algorithm>
#include <numeric>

#include "data/labels.hpp"
#include "data/npy.hpp"
#include "data/npz.hpp"
#include "support/scratch.hpp"

namespace edgewise {
namespace {

Dim batch() { return Dim::symbol("N"); }

Port port(const std::string& name, const Shape& shape, DType dtype = DType::kFloat32) { return {name, {dtype, shape}}; }

Tensor counting(const Extents& extents, float first = 0) {
  std::vector<float> values(count_elements(extents));
  std::iota(values.begin(), values.end(), first);
  return Tensor::of(extents, values);
}

class Datasets : public ::testing::Test {
 protected:
  std::unique_ptr<Dataset> open(const std::vector<NamedTensor>& arrays, const std::vector<Port>& inputs,
                                bool split_batch = false) {
    write_npz(scratch_.path("data.npz"), arrays);
    return open_dataset(scratch_.path("data.npz"), inputs, {.split_batch = split_batch});
  }

  Scratch scratch_;
};

TEST_F(Datasets, FindsTheSamplesInAnArray) {
  struct Case {
    Extents array;
    Shape input;
    bool split_batch;
    int64_t samples;
    Extents sample;
  };
  const std::vector<Case> cases = {
      {{4, 3}, {batch(), 3}, false, 1, {4, 3}},
      {{4, 3}, {batch(), 3}, true, 4, {1, 3}},
      {{4, 3}, {4, 3}, true, 1, {4, 3}},
      {{4, 3}, {2, 3}, false, 2, {2, 3}},
      {{5, 2, 3}, {2, 3}, false, 5, {2, 3}},
      {{5, 2, 3}, {batch(), 3}, false, 5, {2, 3}},
      {{5, 2, 3}, {batch(), 3}, true, 10, {1, 3}},
      {{3}, {batch(), 3}, false, 1, {1, 3}},
      {{}, {}, true, 1, {}},
      {{3}, {}, false, 3, {}},
      {{0, 3}, {batch(), 3}, false, 1, {0, 3}},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(format_extents(test.array) + " for " + format_shape(test.input));
    const auto dataset = open({{"any", counting(test.array)}}, {port("x", test.input)}, test.split_batch);
    ASSERT_EQ(dataset->size(), test.samples);
    const int64_t last = test.samples - 1;
    EXPECT_EQ(dataset->sample(last).at(0), counting(test.sample, last * count_elements(test.sample)));
    EXPECT_EQ(dataset->name(last), last == 0 ? "data.npz" : fmt::format("data.npz[{}]", last));
  }
}

TEST_F(Datasets, SplitsTheBatchOnWhicheverAxisItIs) {
  const auto dataset = open({{"state", counting({2, 3})}, {"rate", counting({}, 8)}, {"x", counting({3, 2})}},
                            {port("x", {batch(), 2}), port("rate", {}), port("state", {2, batch()})}, true);
  ASSERT_EQ(dataset->size(), 3);
  EXPECT_EQ(dataset->sample(1), (std::vector{counting({1, 2}, 2), counting({}, 8), Tensor::of<float>({2, 1}, {1, 4})}));
}

TEST_F(Datasets, ExplainsMismatches) {
  const std::vector<Port> two = {port("a", {1, 2}), port("b", {1, 2})};
  expect_refusal(
      [&] {
        open({{"a", counting({1, 2})}, {"c", counting({1, 2})}}, two);
      },
      {"data.npz", "holds 'a', 'c'", "takes 'a', 'b'"});
  expect_refusal([&] { open({{"a", counting({3, 2})}, {"b", counting({4, 2})}}, two); }, {"'a' has 3", "'b' has 4"});
  expect_refusal(
      [&] {
        open({{"x", counting({2, 4, 4, 3})}}, {port("x", {1, 3, 4, 4})});
      },
      {"data.npz", "'x'", "[1, 3, 4, 4]", "[2, 4, 4, 3]", "looks channels-last"});
  expect_refusal([&] { open({{"x", counting({3, 2})}}, {port("x", {2, 2})}); }, {"whole batches"});
  expect_refusal([&] { open_dataset(scratch_.path("nowhere"), two, {}); }, {"nowhere"});
  expect_refusal([&] { open_dataset(scratch_.write("x.txt", "text"), two, {}); }, {"x.txt", "not a .npy"});
}

TEST_F(Datasets, ConvertsOnlyWhatSurvives) {
  const auto convert = [&](const Tensor& array, DType dtype) {
    return open({{"x", array}}, {port("x", {}, dtype)})->sample(0).at(0);
  };
  EXPECT_EQ(convert(Tensor::scalar(0.1), DType::kFloat32), Tensor::scalar(0.1F));
  EXPECT_EQ(convert(Tensor::scalar<int64_t>(-5), DType::kInt32), Tensor::scalar<int32_t>(-5));
  expect_refusal([&] { convert(Tensor::scalar(1.0F), DType::kInt64); }, {"int64", "float32"});
  expect_refusal([&] { convert(Tensor::scalar<uint8_t>(200), DType::kInt8); }, {"data.npz", "200"});
  expect_refusal([&] { convert(Tensor::scalar(1e6F), DType::kFloat16); }, {"cannot hold"});
}

TEST_F(Datasets, WalksFoldersInOrder) {
  scratch_.write("b/c.NPY", encode_npy(counting({2, 2}, 2)));
  scratch_.write("a.npy", encode_npy(counting({1, 2})));
  scratch_.write(".hidden.npy", "junk");
  scratch_.write("notes.txt", "junk");
  std::filesystem::create_directory_symlink(scratch_.path(), scratch_.path("b/loop"));
  const auto dataset = open_dataset(scratch_.path(), {{port("x", {1, 2})}}, {});
  ASSERT_EQ(dataset->size(), 3);
  for (const int index : {2, 0, 1}) {
    EXPECT_EQ(dataset->sample(index).at(0), counting({1, 2}, 2 * index));
  }
  EXPECT_EQ(dataset->name(2), "b/c.NPY[1]");
}

TEST_F(Datasets, ReadsOnnxTestData) {
  scratch_.write("test_data_set_0/input_0.pb", "\x10\2\x4a\1\7");
  scratch_.write("test_data_set_0/input_1.pb", "\x10\2\x4a\1\5");
  const std::vector<Port> inputs = {port("a", {}, DType::kUint8), port("b", {}, DType::kUint8)};
  for (const std::string& source : {scratch_.path("test_data_set_0"), scratch_.path()}) {
    EXPECT_EQ(open_dataset(source, inputs, {})->sample(0),
              (std::vector{Tensor::scalar<uint8_t>(7), Tensor::scalar<uint8_t>(5)}));
  }
  const auto without_inputs = open_dataset(scratch_.path(), {}, {});
  EXPECT_EQ(without_inputs->size(), 1);
  EXPECT_TRUE(without_inputs->sample(0).empty());
}

TEST(RandomData, ChoosesSizesAndRepeats) {
  const Dim length = Dim::symbol("length");
  const std::vector<Port> inputs = {port("x", {batch(), length, Dim::unknown()}),
                                    port("ids", {batch(), length}, DType::kInt64)};
  EXPECT_EQ(open_dataset("random", inputs, {})->sample(0).at(0).extents(), (Extents{1, 64, 64}));

  DatasetOptions options{.preferred_shapes = {{"ids", {2, 5}}}, .random_samples = 2};
  const auto dataset = open_dataset("random", inputs, options);
  EXPECT_EQ(dataset->sample(0).at(0).extents(), (Extents{2, 5, 64}));
  EXPECT_EQ(dataset->sample(1), open_dataset("random", inputs, options)->sample(1));
  EXPECT_NE(dataset->sample(0), dataset->sample(1));
  options.split_batch = true;
  EXPECT_EQ(open_dataset("random", inputs, options)->sample(0).at(1).extents(), (Extents{1, 5}));
}

TEST(RandomData, SpansTheRangeThatPreprocessingImplies) {
  const auto expect_range = [](const Preprocessing& preprocessing, int64_t channel, float low, float high) {
    const Tensor image = open_dataset("random", {{port("x", {3, 32, 32})}}, {preprocessing})->sample(0).at(0);
    const std::vector<float> values = image.rows(channel, channel + 1).to_floats();
    EXPECT_NEAR(*std::min_element(values.begin(), values.end()), low, (high - low) / 100);
    EXPECT_NEAR(*std::max_element(values.begin(), values.end()), high, (high - low) / 100);
  };
  expect_range({}, 0, -1, 1);
  expect_range({.pixel_scale = 1, .mean = {0, 100, 200}}, 2, -200, 55);
}

class Labels : public Datasets {
 protected:
  std::vector<int64_t> read(const std::string& contents) {
    for (const std::string name : {"cat/1.npy", "dog/1.npy", "dog/my pet.npy"}) {
      scratch_.write("data/" + name, encode_npy(counting({})));
    }
    const auto dataset = open_dataset(scratch_.path("data"), {{port("x", {})}}, {});
    return read_labels(scratch_.write("labels.txt", contents), *dataset);
  }
};

TEST_F(Labels, ReadsTheFormsThatPeopleWrite) {
  const std::vector<std::string> files = {
      "file,label\ndog/my pet.npy,5\ncat/1.npy,3\nother.npy,x\ndog/1.npy,4",
      "\xef\xbb\xbf\"cat/1.npy\";\"3\"\r\n\r\n;\r\ndog\\1.npy; 4\r\nmy pet.npy;5.0\r\n",
      "./cat/1.npy\t3\rval/dog/1.npy\t4\rdog/my pet.npy\t5\r",
      "cat/1.npy  3\ndog/1.npy 4\ndog/my pet.npy 5\n",
      "A title\n,Label,file\n0,3,cat/1.npy\n1,4,dog/1.npy\n2,5,my pet.npy\n",
      "label\n3\n4\n\n5.000e+00\n6\n",
      "\xff\xfe" + std::string{'3', 0, '\n', 0, '4', 0, '\n', 0, '5', 0},
      encode_npy(Tensor::list<uint8_t>({3, 4, 5})),
  };
  for (const std::string& file : files) {
    EXPECT_EQ(read(file), (std::vector<int64_t>{3, 4, 5})) << file;
  }
}

TEST_F(Labels, NeverGuesses) {
  const std::string two = "cat/1.npy,3\nmy pet.npy,5\n";
  expect_refusal([&] { read(two); }, {"labels.txt", "no label for 'dog/1.npy'"});
  expect_refusal([&] { read(two + "1.npy,4"); }, {"no label for 'dog/1.npy'"});
  expect_refusal([&] { read(two + "dog/1.npy,dog"); }, {"line 3", "'dog'"});
  expect_refusal([&] { read(two + "dog/1.npy,-1"); }, {"line 3", "'-1'"});
  expect_refusal([&] { read(two + "cat/1.npy,4"); }, {"lines 1 and 3"});
  expect_refusal([&] { read("0,cat/1.npy,3"); }, {"several numbers"});
  expect_refusal([&] { read("3\n4\n"); }, {"dog/my pet.npy", "2 labels for 3 samples"});
  expect_refusal([&] { read(""); }, {"cat/1.npy"});
  expect_refusal([&] { read(encode_npy(counting({3, 2}))); }, {"3x2"});
}

}  // namespace
}  // namespace edgewise
