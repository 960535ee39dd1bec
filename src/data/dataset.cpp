#include "data/dataset.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "data/image_file.hpp"
#include "data/in_file.hpp"
#include "data/sources.hpp"
#include "data/test_data.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

struct Listing {
  std::vector<SourceFile> images;
  std::vector<SourceFile> arrays;
  std::vector<SourceFile> unread_images;
};

std::string lower_case_extension(const fs::path& path) { return lower_case(path.extension().string()); }

bool is_unread_image(std::string_view extension) {
  constexpr std::array kExtensions = {".avif", ".bmp", ".gif", ".heic", ".pgm", ".ppm", ".tif", ".tiff", ".webp"};
  return std::find(kExtensions.begin(), kExtensions.end(), extension) != kExtensions.end();
}

/// Adds what is under `folder`, whose names start with `prefix`. `ancestors` keeps links from leading in a circle.
void list_folder(const fs::path& folder, const std::string& prefix, std::vector<fs::path> ancestors, Listing& listing) {
  const fs::path real = fs::canonical(folder);
  if (std::find(ancestors.begin(), ancestors.end(), real) != ancestors.end()) return;
  ancestors.push_back(real);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || name == "labels.npy") continue;
    const SourceFile file{entry.path().string(), prefix + name};
    const std::string extension = lower_case_extension(entry.path());
    if (entry.is_directory() && !is_test_data_set(entry.path())) {
      list_folder(entry.path(), file.name + "/", ancestors, listing);
    } else if (entry.is_directory() || extension == ".npy" || extension == ".npz") {
      listing.arrays.push_back(file);
    } else if (extension == ".jpg" || extension == ".jpeg" || extension == ".png") {
      listing.images.push_back(file);
    } else if (is_unread_image(extension)) {
      listing.unread_images.push_back(file);
    }
  }
}

void sort_by_name(std::vector<SourceFile>& files) {
  std::sort(files.begin(), files.end(), [](const SourceFile& a, const SourceFile& b) { return a.name < b.name; });
}

Listing list_source(const std::string& source) {
  const fs::path path(source);
  const SourceFile self{source, (path.has_filename() ? path : path.parent_path()).filename().string()};
  Listing listing;
  if (!fs::is_directory(path)) {
    // A pipe can be read only once, so it is not looked into here.
    const bool holds_image = fs::is_regular_file(path) && is_image(map_file(source).text());
    (holds_image ? listing.images : listing.arrays).push_back(self);
  } else if (is_test_data_set(path)) {
    listing.arrays.push_back(self);
  } else {
    list_folder(path, "", {}, listing);
  }
  sort_by_name(listing.images);
  sort_by_name(listing.arrays);
  sort_by_name(listing.unread_images);
  return listing;
}

/// Whether the samples must be read as they stand, because an input takes something other than a tensor.
bool needs_test_data(const Listing& listing, std::span<const Port> inputs) {
  const auto is_folder = [](const SourceFile& file) { return is_test_data_set(file.path); };
  const bool is_test_data =
      listing.images.empty() && std::all_of(listing.arrays.begin(), listing.arrays.end(), is_folder);
  for (const Port& input : inputs) {
    if (!input.type.is_tensor() && is_test_data) return true;
    if (input.type.is_sequence) {
      fail("the input '{}' takes {}, but arrays and images can only feed tensors; give a test_data_set_N folder",
           input.name, input.type.to_string());
    }
  }
  return false;
}

std::unique_ptr<Dataset> open_files(const std::string& source, std::span<const Port> inputs,
                                    const DatasetOptions& options) {
  if (!fs::exists(source)) fail("there is no file or folder '{}'; give arrays, images or 'random'", source);
  if (inputs.empty()) return open_random(inputs, options);
  Listing listing = list_source(source);
  if (!listing.unread_images.empty() && options.notice) {
    options.notice(fmt::format("Left out of '{}': {}, such as '{}'. Only JPEG and PNG are read.", source,
                               count_of(std::ssize(listing.unread_images), "image"),
                               listing.unread_images.front().name));
  }
  if (listing.images.empty() && listing.arrays.empty()) {
    fail("the folder '{}' holds no .jpg, .jpeg, .png, .npy, .npz or input_0.pb files", source);
  }
  if (needs_test_data(listing, inputs)) return open_test_data(std::move(listing.arrays), inputs);
  if (listing.images.empty()) return open_arrays(std::move(listing.arrays), inputs, options.split_batch);
  if (!listing.arrays.empty()) {
    fail("the folder '{}' holds both images ('{}') and arrays ('{}'); keep one kind in it", source,
         listing.images.front().name, listing.arrays.front().name);
  }
  return in_file(source, [&] { return open_images(std::move(listing.images), inputs, options); });
}

}  // namespace

std::vector<Datum> Dataset::data(int64_t index) const {
  const std::vector<Tensor> tensors = sample(index);
  return {tensors.begin(), tensors.end()};
}

std::unique_ptr<Dataset> open_dataset(const std::string& source, std::span<const Port> inputs,
                                      const DatasetOptions& options) {
  if (source == "random" || (source.empty() && inputs.empty())) return open_random(inputs, options);
  try {
    return open_files(source, inputs, options);
  } catch (const fs::filesystem_error& error) {
    fail("cannot read '{}': {}", error.path1().empty() ? source : error.path1().string(), error.code().message());
  }
}

}  // namespace edgewise
