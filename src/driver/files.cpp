#include "driver/files.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "driver/manifest.hpp"
#include "engine/file.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// Neither needs to exist yet. A device, such as /dev/null, has nothing to overwrite.
bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(b, error), error);
}

}  // namespace

Model parse_model(const SharedBytes& file, const std::string& path, UnknownOperators unknown) {
  return looks_like_manifest(file.text()) ? load_manifest(file.text(), path, unknown) : parse_onnx(file, path, unknown);
}

ModelOrEngine load_model_or_engine(const std::string& path, UnknownOperators unknown) {
  return parse_model_or_engine(map_file(path), path, unknown);
}

ModelOrEngine parse_model_or_engine(const SharedBytes& file, const std::string& path, UnknownOperators unknown) {
  const int64_t size = std::ssize(file.bytes);
  if (looks_like_engine(file)) return {parse_engine(file, path), size};

  // The name only picks whose complaint to hear, when the file does not start as a model does either.
  constexpr char kModelStart = '\x08';
  if (path.ends_with(".engine") && !file.text().starts_with(kModelStart)) return {parse_engine(file, path), size};
  Model model = parse_model(file, path, unknown);
  const int64_t total = total_file_bytes(file, model);
  return {std::move(model), total};
}

int64_t total_file_bytes(const SharedBytes& file, const Model& model) {
  int64_t total = std::ssize(file.bytes);
  for (const std::string& path : model.info.data_files) {
    std::error_code error;
    const uintmax_t size = fs::file_size(path, error);
    if (!error) total += static_cast<int64_t>(size);
  }
  return total;
}

void check_output(std::string_view flag, const std::string& path, const std::vector<std::string>& other_files) {
  if (path.empty()) fail_usage("{} is empty; give the name of the file to write", flag);
  for (const std::string& other : other_files) {
    if (!other.empty() && is_same_file(path, other)) {
      fail_usage("{} would overwrite '{}', which this command also uses; give another name", flag, other);
    }
  }
  check_writable(path);
}

void check_output_folder(std::string_view flag, const std::string& path,
                         const std::vector<std::string>& other_folders) {
  if (path.empty()) fail_usage("{} is empty; give the name of the folder to write", flag);
  std::error_code error;
  for (const std::string& other : other_folders) {
    if (fs::equivalent(path, other, error)) {
      fail_usage("{} would write into '{}', which this command also uses; give another name", flag, other);
    }
  }
  if (fs::is_directory(path, error)) return;
  const std::string name = path.substr(0, path.find_last_not_of('/') + 1);
  if (fs::exists(name, error)) fail_usage("{} must name a folder, but '{}' is a file", flag, name);
  check_writable(name);
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directory(path, error);
  if (error) fail("cannot make the folder '{}': {}", path, error.message());
}

}  // namespace edgewise
