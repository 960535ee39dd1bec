#include <zip.h>

#include "data/npy.hpp"
#include "data/npz.hpp"
#include "data/tensor_proto.hpp"
#include "support/scratch.hpp"

namespace edgewise {
namespace {

using namespace std::string_literals;

std::string npy_file(char version, const std::string& dictionary, const std::string& elements) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  return "\x93NUMPY"s + version + '\0' + length + dictionary + elements;
}

Tensor decode_npy(const std::string& contents) { return open_npy(SharedBytes::copy_of(contents)).load(); }

std::vector<NamedTensor> read_npz(const std::string& path) {
  const NpzFile file(map_file(path));
  std::vector<NamedTensor> arrays;
  for (size_t index = 0; index < file.keys().size(); ++index) {
    arrays.push_back({file.keys()[index], file.open(index).load()});
  }
  return arrays;
}

TEST(Npy, WritesTheBytesThatNumPyDoes) {
  std::string dictionary = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  dictionary.resize(117, ' ');
  EXPECT_EQ(encode_npy(Tensor::list<int16_t>({1, -2})), npy_file(1, dictionary + "\n", "\1\0\xfe\xff"s));
}

TEST(Npy, KeepsEveryTypeAndShape) {
  for (int64_t code = 1; code <= static_cast<int64_t>(DType::kUint64); ++code) {
    const std::optional<DType> dtype = dtype_with_code(code);
    if (!dtype) continue;
    for (const Tensor& source : {Tensor::scalar(1.0F), Tensor::of<float>({2, 0, 3}, {}), Tensor::list<float>({0, 7})}) {
      EXPECT_EQ(decode_npy(encode_npy(source.cast(*dtype))), source.cast(*dtype)) << name_of(*dtype);
    }
  }
  EXPECT_EQ(decode_npy(encode_npy(Tensor::scalar(1.5F).cast(DType::kBfloat16))), Tensor::scalar(1.5F));
}

TEST(Npy, ReadsBigEndianFortranOrderInEveryVersion) {
  for (const char version : {1, 2, 3}) {
    const std::string file =
        npy_file(version, "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L)}", "\0\1\0\4\0\2\0\5\0\3\1\0"s);
    EXPECT_EQ(decode_npy(file), Tensor::of<int16_t>({2, 3}, {1, 2, 3, 4, 5, 256}));
  }
}

TEST(Npy, RefusesWhatItCannotRead) {
  const auto refuses = [](const std::string& type, const std::string& shape, std::string_view phrase) {
    const std::string dictionary = "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}";
    expect_refusal([&] { decode_npy(npy_file(1, dictionary, "abcd")); }, {phrase});
  };
  refuses("'|O'", "(1,)", "'O'");
  refuses("[('a', '<f4')]", "(1,)", "structured");
  refuses("'<f4'", "(2,)", "cut short");
  refuses("'<f4'", "(-1,)", "negative");
  refuses("'<f4'", "(4294967296, 4294967296)", "past the limit");
  refuses("'<f4'", "(1,", "shape");

  const std::string whole = encode_npy(Tensor::scalar(1.0F));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(decode_npy(whole.substr(0, size)), Error) << size;
  }
}

TEST(Npz, KeepsNamesAndOrderWithEqualBytesInAnyTimeZone) {
  const Scratch scratch;
  const std::vector<NamedTensor> arrays = {{"model/out:0", Tensor::list<float>({1, 2})},
                                           {"/a", Tensor::scalar<int64_t>(3)},
                                           {"empty", Tensor::zeros(DType::kBool, {0, 2})}};
  write_npz(scratch.path("a.npz"), arrays);
  ::setenv("TZ", "XYZ-13", 1);
  write_npz(scratch.path("b.npz"), arrays);
  ::unsetenv("TZ");
  EXPECT_EQ(map_file(scratch.path("a.npz")).text(), map_file(scratch.path("b.npz")).text());

  const std::vector<NamedTensor> read = read_npz(scratch.path("a.npz"));
  ASSERT_EQ(read.size(), arrays.size());
  for (size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].name, arrays[i].name);
    EXPECT_EQ(read[i].tensor, arrays[i].tensor);
  }
  write_npz(scratch.path("none.npz"), {});
  EXPECT_TRUE(read_npz(scratch.path("none.npz")).empty());
}

TEST(Npz, ReadsPartsOfStoredAndCompressedArrays) {
  const Scratch scratch;
  const std::string member = encode_npy(Tensor::of<int32_t>({3, 2}, {1, 2, 3, 4, 5, 6}));
  for (const int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    zip_t* zip = zip_open(scratch.path("x.npz").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    zip_file_add(zip, "x.npy", zip_source_buffer(zip, member.data(), member.size(), 0), 0);
    zip_set_file_compression(zip, 0, method, 0);
    ASSERT_EQ(zip_close(zip), 0);
    const StoredArray array = NpzFile(map_file(scratch.path("x.npz"))).open(0);
    EXPECT_EQ(array.block(2, {2}), Tensor::list<int32_t>({5, 6}));
    EXPECT_EQ(array.block(0, {2}), Tensor::list<int32_t>({1, 2}));
  }
}

TEST(Npz, NoticesDamage) {
  const Scratch scratch;
  write_npz(scratch.path("x.npz"), {{{"x", Tensor::zeros(DType::kFloat32, {10000})}}});
  std::string contents(map_file(scratch.path("x.npz")).text());
  expect_refusal([&] { read_npz(scratch.write("short.npz", contents.substr(0, 500))); }, {"cut short"});
  contents[30000] = 1;
  expect_refusal([&] { read_npz(scratch.write("flipped.npz", contents)); }, {"damaged"});
}

TEST(TensorProto, ReadsRawAndListedValues) {
  const auto decode = [](const std::string& bytes) { return decode_tensor_proto(SharedBytes::copy_of(bytes)); };
  const NamedTensor raw = decode("\x08\2\x10\2\x42\1x\x4a\2\7\x09");
  EXPECT_EQ(raw.name, "x");
  EXPECT_EQ(raw.tensor, Tensor::list<uint8_t>({7, 9}));
  EXPECT_EQ(decode("\x10\1\x22\4\0\0\x80\x3f"s).tensor, Tensor::scalar(1.0F));
  EXPECT_EQ(decode("\x0a\1\2\x10\7\x38\5\x38\6").tensor, Tensor::list<int64_t>({5, 6}));
  EXPECT_EQ(decode("\x10\x0a\x2a\2\x80\x78").tensor, Tensor::scalar(1.0F).cast(DType::kFloat16));
  expect_refusal([&] { decode("\x10\2\x4a\5\7"); }, {"cut short"});
  expect_refusal([&] { decode("\x10\x08"); }, {"type code is 8"});
}

}  // namespace
}  // namespace edgewise
