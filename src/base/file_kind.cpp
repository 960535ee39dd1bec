#include "base/file_kind.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace edgewise {
namespace {

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view kTensorRtEngine =
    "a TensorRT engine, which only TensorRT reads; give the ONNX model that it was built from";

constexpr std::array<Signature, 11> kSignatures = {{
    {0, "EDGEWISE", "an Edgewise engine; give the ONNX model that it was compiled from"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or an .npz file; unpack it, or export it to ONNX"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX"},
    {0, "\x93NUMPY", "a NumPy array; give the model in its place"},
    {0, "\x80\x02\x8a\x0a", "a PyTorch checkpoint; load it there, and write it with torch.onnx.export"},
    {0, "\x01HEF", "a Hailo HEF, which only Hailo's runtime reads; give the ONNX model that it was compiled from"},
    {0, "ptrt", kTensorRtEngine},
    {0, "ftrt", kTensorRtEngine},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
    {4, "ORTM", "in ONNX Runtime's own format; give the .onnx file that it was made from"},
}};

bool is_text(std::string_view bytes) {
  constexpr size_t kSampledBytes = 512;
  const std::string_view head = bytes.substr(0, kSampledBytes);
  return std::all_of(head.begin(), head.end(), [](char c) {
    return static_cast<unsigned char>(c) >= ' ' || c == '\n' || c == '\r' || c == '\t';
  });
}

/// Ultralytics puts some JSON, and before that its length, in front of the engine.
bool is_wrapped_engine(std::string_view bytes) {
  uint32_t length = 0;
  if (bytes.size() <= sizeof length || bytes[sizeof length] != '{') return false;
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  return length < bytes.size() &&
         (bytes.substr(length).starts_with("ptrt") || bytes.substr(length).starts_with("ftrt"));
}

bool is_markup(std::string_view text) {
  const size_t first = text.find_first_not_of("\xef\xbb\xbf \t\r\n");
  return first != std::string_view::npos && text[first] == '<';
}

}  // namespace

std::optional<std::string_view> identify_failed_download(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer; fetch the file itself with 'git lfs pull'";
  }
  if (!is_text(bytes) || !is_markup(bytes)) return std::nullopt;
  return "an HTML page, or a server's error; download the file itself, by its raw link, and sign in if that is needed";
}

std::optional<std::string_view> identify_other_file(std::string_view bytes) {
  if (bytes.empty()) return "empty; copy or export the model again";
  if (is_wrapped_engine(bytes)) return kTensorRtEngine;
  // A model starts with its IR version, and then has its producer's name just where some formats have their magic.
  if (bytes.front() == '\x08') return std::nullopt;
  for (const Signature& signature : kSignatures) {
    if (bytes.size() > signature.offset && bytes.substr(signature.offset).starts_with(signature.magic)) {
      return signature.description;
    }
  }
  if (const std::optional<std::string_view> kind = identify_failed_download(bytes)) return kind;
  if (is_text(bytes)) return "a text file; give the binary model, as onnx.save writes it";
  return std::nullopt;
}

}  // namespace edgewise
