#include "driver/staged_model.hpp"

#include <filesystem>
#include <random>

#include "base/error.hpp"
#include "base/file.hpp"
#include "driver/files.hpp"
#include "onnx/proto.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// So that external data goes beside the file that a link leads to.
std::string resolve_links(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::is_symlink(path, error) ? fs::canonical(path, error) : fs::path(path);
  return error ? path : resolved.string();
}

std::string data_path_of(const std::string& model_path) { return model_path + ".data"; }

/// The same model, with its external data in a file of this name. The pieces borrow from `model`.
std::vector<SharedBytes> with_data_in(const SharedBytes& model, const std::string& name) {
  ModelProto proto = decode_model(model.text());
  for (TensorProto& tensor : proto.graph->initializers) {
    for (auto& [key, text] : tensor.external_data) {
      if (key == "location") text = name;
    }
  }
  return encode_model(proto);
}

}  // namespace

StagedModel::StagedModel(const std::string& destination)
    : destination_(resolve_links(destination)), is_stream_(is_stream_file(destination)) {
  std::error_code ignored;
  const fs::path final_path(destination_);
  const fs::path folder = is_stream_ ? fs::temp_directory_path(ignored) : final_path.parent_path();
  hidden_path_ = (folder / fmt::format(".{}.{:08x}", final_path.filename().string(), std::random_device()())).string();
}

StagedModel::~StagedModel() {
  std::error_code ignored;
  fs::remove(hidden_path_, ignored);
  drop_hidden_data();
}

void StagedModel::take_hidden_file() {
  contents_ = map_file(hidden_path_);
  std::error_code ignored;
  fs::remove(hidden_path_, ignored);
}

void StagedModel::drop_hidden_data() {
  std::error_code ignored;
  if (hidden_data_) fs::remove(*hidden_data_, ignored);
  hidden_data_.reset();
}

void StagedModel::draft(std::span<const SharedBytes> pieces) {
  if (!is_stream_) draft_.emplace(destination_, pieces);
  release_pages(contents_);
}

SavedModel StagedModel::save(const Model& model, std::optional<int> opset) {
  const std::vector<std::string> weights(model.info.data_files.begin(), model.info.data_files.end());
  check_output("-o", destination_, weights);
  drop_hidden_data();
  SavedModel saved = save_onnx(model, hidden_path_, opset);
  hidden_data_ = saved.data_path;
  take_hidden_file();
  if (!hidden_data_) {
    draft({&contents_, 1});
    return saved;
  }

  if (is_stream_) fail("'{}' is no file, and a model over 2 GB needs two; give a file", destination_);
  saved.data_path = data_path_of(destination_);
  check_output("-o", *saved.data_path, weights);
  const std::vector<SharedBytes> pieces = with_data_in(contents_, fs::path(*saved.data_path).filename().string());
  saved.file_bytes += static_cast<int64_t>(total_size(pieces)) - std::ssize(contents_.bytes);
  draft(pieces);
  return saved;
}

void StagedModel::save_bytes(std::string_view contents) {
  save_with([&](const std::string& path) { write_file(path, contents); });
}

void StagedModel::save_with(FunctionRef<void(const std::string& path)> write) {
  drop_hidden_data();
  write(hidden_path_);
  take_hidden_file();
  draft({&contents_, 1});
}

Model StagedModel::load() const { return parse_onnx(contents_, destination_, UnknownOperators::kKeep); }

void StagedModel::publish() {
  if (is_stream_) return write_file(destination_, contents_.text());
  if (hidden_data_) {
    std::error_code error;
    fs::rename(*hidden_data_, data_path_of(destination_), error);
    if (error) fail("cannot write '{}': {}", data_path_of(destination_), error.message());
  }
  draft_.value().commit();
}

}  // namespace edgewise
