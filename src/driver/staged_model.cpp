#include "driver/staged_model.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/file_draft.hpp"
#include "driver/files.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// So that writing through a link keeps the link.
std::string resolve_links(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::is_symlink(path, error) ? fs::canonical(path, error) : fs::path(path);
  return error ? path : resolved.string();
}

void move_file(const std::string& from, const std::string& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) fail("cannot write '{}': {}", to, error.message());
}

}  // namespace

StagedModel::StagedModel(const std::string& destination)
    : destination_(resolve_links(destination)), is_stream_(is_stream_file(destination)) {
  std::error_code ignored;
  const fs::path final_path(destination_);
  const fs::path parent = is_stream_ ? fs::temp_directory_path(ignored) : final_path.parent_path();
  folder_ = (parent / ".edgewise-XXXXXX").string();
  if (::mkdtemp(folder_.data()) == nullptr) {
    fail("cannot write '{}': {}", destination, std::generic_category().message(errno));
  }
  path_ = (folder_ / final_path.filename()).string();
}

StagedModel::~StagedModel() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

SavedModel StagedModel::save(const Model& model, std::optional<int> opset) {
  const std::vector<std::string> weights(model.info.data_files.begin(), model.info.data_files.end());
  check_output("-o", destination_, weights);
  SavedModel saved = save_onnx(model, path_, opset);
  data_path_ = saved.data_path;
  if (data_path_ && is_stream_) fail("'{}' is no file, and a model over 2 GB needs two; give a file", destination_);
  if (data_path_) check_output("-o", data_destination(), weights);
  return saved;
}

void StagedModel::save_bytes(std::string_view contents) {
  write_file(path_, contents);
  data_path_.reset();
}

std::string StagedModel::data_destination() const {
  return (fs::path(destination_).parent_path() / fs::path(data_path_.value()).filename()).string();
}

void StagedModel::publish() {
  if (is_stream_) return write_file(destination_, map_file(path_).text());
  if (data_path_) move_file(*data_path_, data_destination());
  move_file(path_, destination_);
}

}  // namespace edgewise
