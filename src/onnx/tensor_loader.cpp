#include "onnx/tensor_loader.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "tensor/limits.hpp"
#include "tensor/packed.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::pair<int64_t, std::string_view>, 4> kUnsupportedTypes = {{
    {0, "undefined"},
    {8, "string"},
    {14, "complex64"},
    {15, "complex128"},
}};

std::optional<std::string> find_entry(const Entries& entries, std::string_view key) {
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const auto& entry) { return entry.first == key; });
  return found != entries.end() ? std::optional(found->second) : std::nullopt;
}

size_t size_entry(const Entries& entries, std::string_view key, size_t fallback) {
  const std::optional<std::string> text = find_entry(entries, key);
  if (!text) return fallback;
  size_t size = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), size);
  if (error != std::errc() || end != text->data() + text->size()) {
    fail("the {} of its external data is '{}', which is no number of bytes", key, *text);
  }
  return size;
}

/// A model may come from anywhere, so it must not name other files of this machine, not even through a link.
std::string locate_external_file(const std::string& model_path, const std::string& location) {
  if (location.empty() || location.find('\0') != std::string::npos) fail("its external data has no valid location");
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model_path, error).parent_path(), error);
  if (error) fail("cannot find the model's folder for its external data: {}", error.message());
  const fs::path file = fs::weakly_canonical(folder / location, error);
  if (!error && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first != folder.end()) {
    fail("its external data '{}' lies outside the model's folder; put a copy of it beside the model", location);
  }
  // Only a path that exists has had all its links followed.
  if (error || fs::canonical(folder / location, error) != file || !fs::is_regular_file(file, error)) {
    fail("its external data '{}' is missing; put that file beside the model", location);
  }
  return file.string();
}

/// The small float types are stored as their bits, and types of under 8 bits as packed bytes.
Tensor from_integer_data(DType dtype, const TensorProto& proto) {
  const std::vector<int64_t> numbers = decode_integers(proto.integer_data);
  if (!is_small_float(dtype) && bits_of(dtype) >= 8) return Tensor::from_integers(dtype, proto.dims, numbers);
  const DType word = size_of(dtype) == 1 ? DType::kUint8 : DType::kUint16;
  const auto words = std::make_shared<Tensor>(Tensor::from_integers(word, {std::ssize(numbers)}, numbers));
  return unpack_elements(dtype, proto.dims, {words->bytes(), words});
}

/// Where each stored element of a sparse tensor goes. Its indices are such positions already, or coordinates.
std::vector<int64_t> sparse_positions(const Tensor& indices, int64_t count, const Extents& extents) {
  const bool is_linear = indices.extents() == Extents{count};
  if (!is_integer(indices.dtype()) || (!is_linear && indices.extents() != Extents{count, std::ssize(extents)})) {
    fail("a sparse tensor of {} values cannot have the indices {}", count, indices.type().to_string());
  }
  const Extents bounds = is_linear ? Extents{count_elements(extents)} : extents;
  const std::vector<int64_t> coordinates = indices.to_integers();
  std::vector<int64_t> positions(count, 0);
  for (size_t i = 0; i < coordinates.size(); ++i) {
    const int64_t bound = bounds[i % bounds.size()];
    if (coordinates[i] < 0 || coordinates[i] >= bound) fail("the sparse index {} is out of range", coordinates[i]);
    int64_t& position = positions[i / bounds.size()];
    position = position * bound + coordinates[i];
  }
  return positions;
}

}  // namespace

DType onnx_dtype(int64_t code) {
  if (const std::optional<DType> dtype = dtype_with_code(code)) return *dtype;
  for (const auto& [known, name] : kUnsupportedTypes) {
    if (known == code) fail("the element type {} is not supported", name);
  }
  fail("the element type {} is not one of ONNX's", code);
}

SharedBytes TensorLoader::in_model_file(std::string_view part) const {
  return {std::as_bytes(std::span(part)), model_file_.owner};
}

SharedBytes TensorLoader::joined(const Runs& runs) const {
  if (runs.size() == 1) return in_model_file(runs.front());
  std::string bytes;
  for (const std::string_view run : runs) {
    bytes += run;
  }
  return SharedBytes::copy_of(bytes);
}

SharedBytes TensorLoader::external_bytes(const Entries& entries, size_t size) {
  const std::string location = find_entry(entries, "location").value_or("");
  if (!external_files_.contains(location)) {
    external_files_.emplace(location, map_file(locate_external_file(model_path_, location)));
  }
  const SharedBytes& file = external_files_.at(location);
  const size_t offset = size_entry(entries, "offset", 0);
  const size_t length = size_entry(entries, "length", size);
  if (offset > file.bytes.size() || length > file.bytes.size() - offset) {
    fail("its external data is {} bytes from offset {}, but '{}' has only {}; copy that file again", length, offset,
         location, file.bytes.size());
  }
  return {file.bytes.subspan(offset, length), file.owner};
}

Tensor TensorLoader::load(const TensorProto& proto) {
  const DType dtype = onnx_dtype(proto.data_type);
  if (proto.is_segment) fail("it is stored in segments, which is not supported");
  check_rank(proto.dims.size());
  SharedBytes storage;
  if (proto.is_external) {
    storage = external_bytes(proto.external_data, packed_size(dtype, proto.dims));
  } else if (!proto.raw_data.empty()) {
    storage = in_model_file(proto.raw_data);
  } else if (dtype == DType::kFloat32 || dtype == DType::kFloat64) {
    storage = joined(dtype == DType::kFloat32 ? proto.float_data : proto.double_data);
  } else {
    return from_integer_data(dtype, proto);
  }
  // A bool must be 0 or 1 before C++ may read it.
  if (dtype == DType::kBool) return Tensor(DType::kUint8, proto.dims, std::move(storage)).cast(dtype);
  return unpack_elements(dtype, proto.dims, std::move(storage));
}

Tensor TensorLoader::load(const SparseTensorProto& proto) {
  constexpr size_t kMostDenseBytes = size_t{1} << 31;  // a few bytes of the file may ask for any amount
  const Tensor values = load(proto.values);
  check_rank(proto.dims.size());
  const size_t dense_bytes = count_bytes(values.dtype(), proto.dims);
  if (dense_bytes > kMostDenseBytes - dense_bytes_) {
    fail("with this one of shape {}, the sparse tensors would take over 2 GB, which is the limit; store them dense",
         format_extents(proto.dims));
  }
  dense_bytes_ += dense_bytes;
  TensorDraft dense(values.dtype(), proto.dims);
  if (values.count() == 0) return dense.finish();
  const std::vector<int64_t> positions = sparse_positions(load(proto.indices), values.count(), proto.dims);
  const size_t size = size_of(values.dtype());
  for (size_t i = 0; i < positions.size(); ++i) {
    std::copy_n(&values.bytes()[i * size], size, &dense.bytes()[positions[i] * size]);
  }
  return dense.finish();
}

}  // namespace edgewise
