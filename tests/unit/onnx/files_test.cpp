#include "onnx/messages.hpp"
#include "support/scratch.hpp"
#include "support/tensors.hpp"

namespace edgewise::testing {
namespace {

Tensor only_constant(const Model& model) { return *model.graph.outputs().at(0)->constant(); }

Tensor load_tensor(const std::string& message) { return only_constant(import_of(initializer(message) + output("w"))); }

TEST(OnnxTensors, EveryStorageFormIsRead) {
  const Tensor two_floats = Tensor::list<float>({1.5F, -2});
  const std::vector<std::pair<std::string, Tensor>> cases = {
      {floats("w", {1.5F, -2}), two_floats},
      {tensor("w", 1, {2}, field(4, raw<float>({1.5F, -2}))), two_floats},
      {tensor("w", 1, {2}, float_field(4, 1.5F) + float_field(4, -2)), two_floats},
      {tensor("w", 1, {}, field(1, varint(2)) + field(4, raw<float>({1.5F})) + float_field(4, -2)), two_floats},
      {tensor("w", 11, {2}, field(10, raw<double>({0.1})) + varint(10 << 3 | 1) + raw<double>({3})),
       Tensor::list<double>({0.1, 3})},
      {tensor("w", 3, {2}, field(5, varint(-128) + varint(127))), Tensor::list<int8_t>({-128, 127})},
      {tensor("w", 6, {2}, field(5, -7) + field(5, 300)), Tensor::list<int32_t>({-7, 300})},
      {tensor("w", 7, {}, field(7, -(int64_t{1} << 62) - 1)), Tensor::scalar(-(int64_t{1} << 62) - 1)},
      {tensor("w", 12, {}, field(11, varint(0xffffffff))), Tensor::scalar(uint32_t{0xffffffff})},
      {tensor("w", 13, {}, field(11, -1)), Tensor::scalar(~uint64_t{0})},
      {tensor("w", 10, {2}, field(5, varint(0x3e00) + varint(0xc000))), two_floats.cast(DType::kFloat16)},
      {tensor("w", 16, {2}, field(5, varint(0x3fc0) + varint(0xc000))), two_floats.cast(DType::kBfloat16)},
      {tensor("w", 9, {}, field(5, 1)), Tensor::scalar(true)},
      {tensor("w", 9, {}, field(9, "\x7f")), Tensor::scalar(true)},
      {tensor("w", 1, {0, 3}, ""), Tensor::zeros(DType::kFloat32, {0, 3})},
      {floats("w", {1.5F, -2}) + field(99, "unknown") + field(9, 1), two_floats},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_TRUE(load_tensor(cases[i].first) == cases[i].second) << "case " << i;
  }
}

TEST(OnnxTensors, WeightsStayInTheFileWhichTheyKeepAlive) {
  SharedBytes file = SharedBytes::copy_of(model_file(initializer(tensor("w", 2, {4}, field(9, "abcd"))) + output("w")));
  const std::byte* place = file.bytes.data() + file.text().find("abcd");
  const std::weak_ptr<const void> owner = file.owner;
  const Tensor weights = only_constant(parse_onnx(std::move(file), "test.onnx"));
  EXPECT_EQ(weights.bytes().data(), place);
  EXPECT_FALSE(owner.expired());
}

TEST(OnnxTensors, DamagedOnesAreRefusedByName) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {tensor("w", 1, {3}, field(9, raw<float>({1}))), "needs 12 bytes, but has 4"},
      {tensor("w", 1, {3}, ""), "needs 12 bytes, but has 0"},
      {tensor("w", 7, {int64_t{1} << 40}, field(7, 1)), "does not hold 1 elements"},
      {tensor("w", 7, {1}, field(7, "\x80")), "damaged"},
      {tensor("w", 1, {-1}, ""), "negative"},
      {tensor("w", 1, {int64_t{1} << 40, int64_t{1} << 40}, ""), "past the limit"},
      {floats("w", {1}) + field(3, field(2, 1)), "segments"},
      {tensor("w", 8, {1}, field(6, "text")), "string is not supported"},
      {tensor("w", 77, {}, ""), "77"},
  };
  for (const auto& test : cases) {
    expect_refusal([&] { load_tensor(test.first); }, {"test.onnx", "'w'", test.second});
  }
}

Tensor load_sparse(const Extents& index_dims, const std::vector<int64_t>& indices) {
  const std::string sparse = field(1, floats("w", {5, 7})) +
                             field(2, tensor("", 7, index_dims, field(9, raw(indices)))) + field(3, 2) + field(3, 3);
  return only_constant(import_of(field(15, sparse) + output("w")));
}

TEST(OnnxTensors, SparseOnesBecomeDense) {
  const Tensor dense = Tensor::of<float>({2, 3}, {0, 5, 0, 0, 0, 7});
  EXPECT_TRUE(identical(load_sparse({2}, {1, 5}), dense));
  EXPECT_TRUE(identical(load_sparse({2, 2}, {0, 1, 1, 2}), dense));
  expect_refusal([] { load_sparse({2}, {1, 6}); }, {"out of range"});
  expect_refusal([] { load_sparse({2, 2}, {0, 3, 1, 2}); }, {"out of range"});
  expect_refusal([] { load_sparse({1}, {1}); }, {"cannot have the indices"});
}

class ExternalData : public ::testing::Test {
 protected:
  ExternalData() {
    folder.write("model/data/weights", raw<float>({1, 2, 3}));
    folder.write("model_other/weights", raw<float>({4, 5, 6}));
  }

  static std::string entry(const std::string& key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  }

  std::vector<float> load(const std::string& location, const std::string& more = "") const {
    const std::string weights = tensor("w", 1, {2}, field(14, 1) + entry("location", location) + more);
    const std::string path = folder.write("model/model.onnx", model_file(initializer(weights) + output("w")));
    return only_constant(load_onnx(path)).to_floats();
  }

  Scratch folder;
};

TEST_F(ExternalData, IsReadFromTheModelsFolder) {
  std::filesystem::create_symlink("data/weights", folder.path("model/link"));
  EXPECT_EQ(load("data/weights"), (std::vector<float>{1, 2}));
  EXPECT_EQ(load("./link", entry("offset", "4") + entry("length", "8")), (std::vector<float>{2, 3}));
}

TEST_F(ExternalData, CannotLeaveTheModelsFolder) {
  std::filesystem::create_symlink("../model_other/weights", folder.path("model/file_link"));
  std::filesystem::create_symlink("../model_other", folder.path("model/folder_link"));
  const std::vector<std::string> locations = {"../model_other/weights", folder.path("model_other/weights"), "file_link",
                                              "folder_link/weights"};
  for (const std::string& location : locations) {
    expect_refusal([&] { load(location); }, {"model.onnx", "'w'", "outside the model's folder"});
  }
  expect_refusal([&] { load("absent/../file_link"); }, {"its external data"});
}

TEST_F(ExternalData, MustBeThereAndLongEnough) {
  expect_refusal([&] { load("absent"); }, {"'absent' is missing"});
  expect_refusal([&] { load("data"); }, {"'data' is missing"});
  expect_refusal([&] { load(""); }, {"no valid location"});
  expect_refusal([&] { load("data/weights", entry("offset", "8")); }, {"has only 12"});
  expect_refusal([&] { load("data/weights", entry("offset", "18446744073709551615")); }, {"has only 12"});
  expect_refusal([&] { load("data/weights", entry("offset", "-4")); }, {"no number of bytes"});
  expect_refusal([&] { load("data/weights", entry("length", "12")); }, {"needs 8 bytes"});
}

std::string sample_file() {
  const std::string then_graph = node("Add", {"x", "w"}, {"sum"}) + output("sum");
  const std::string else_graph =
      node("LeakyRelu", {"x"}, {"leaky"}, attribute("alpha", 1, float_field(2, 2))) + output("leaky");
  return model_file(input("x") + input("flag", tensor_type(9, {})) + initializer(floats("w", {1, 2})) +
                    branches("flag", "y", then_graph, else_graph) +
                    node("Transpose", {"y"}, {"z"}, attribute("perm", 7, field(8, int64_t{0}))) + output("z"));
}

TEST(OnnxFiles, OtherFilesAreNamedForWhatTheyAre) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "it is empty"},
      {sample_file().substr(0, 40), "truncated"},
      {field(1, 8), "holds no graph"},
      {"ir_version: 8\ngraph {\n}\n", "a text file"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n", "git lfs pull"},
      {"PK\x03\x04\x14", "zip archive"},
      {"EDGEWISE\x01", "Edgewise engine"},
      {"\xff\xd8\xff\xe0\x01\x10JFIF", "not an ONNX model"},
      {model_file(input("x")), "no outputs"},
      {model_file(input("x") + output("x"), 1000), "opset 1000"},
  };
  for (const auto& test : cases) {
    expect_refusal([&] { parse_file(test.first); }, {"'test.onnx'", test.second});
  }
  EXPECT_EQ(parse_file(field(1, 8) + field(2, "ORTModule") + sample_file()).info.producer, "ORTModule");
}

TEST(OnnxFiles, NestingIsBounded) {
  std::string graph = output("x");
  std::string type = tensor_type(1, {});
  for (int depth = 0; depth < 1000; ++depth) {
    graph = branches("x", "y", graph, "");
    type = field(4, field(1, type));
  }
  expect_refusal([&] { import_of(graph); }, {"subgraphs are nested"});
  expect_refusal([&] { import_of(input("x", type) + output("x")); }, {"type is nested"});
}

TEST(OnnxFiles, DamageGivesAnErrorOrASoundGraph) {
  const std::string whole = sample_file();
  Random random(1);
  int refused = 0;
  constexpr int kRounds = 5000;
  for (int round = 0; round < kRounds; ++round) {
    std::string bytes = whole;
    for (int64_t changes = random.integer(1, 3); changes > 0; --changes) {
      bytes[random.integer(0, std::ssize(bytes) - 1)] = static_cast<char>(random.bits());
    }
    if (random.chance(0.1F)) bytes.resize(random.integer(0, std::ssize(bytes)));
    try {
      verify(parse_file(bytes).graph);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kBadInput) << "round " << round << ": " << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, kRounds / 2);
  EXPECT_LT(refused, kRounds);
}

}  // namespace
}  // namespace edgewise::testing
