#include "data/dataset.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "data/image_file.hpp"
#include "data/image_input.hpp"
#include "data/in_file.hpp"
#include "data/sources.hpp"
#include "data/test_data.hpp"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

ImageInput image_input_for(std::span<const Port> inputs, const DatasetOptions& options) {
  if (inputs.size() != 1) {
    fail("an image feeds one input, but the model has {}; give a .npz keyed by input name", inputs.size());
  }
  const Port& input = inputs.front();
  const std::optional<ImageLayout> layout = ImageLayout::of(preferred_shape(input, options).value_or(unknown_shape(4)));
  if (!layout) {
    fail("the input '{}' takes {}, which is no image with 1 or 3 channels; give the data as a .npy or .npz", input.name,
         input.type.to_string());
  }
  try {
    return {input.type.dtype, *layout, options.preprocessing};
  } catch (const Error& error) {
    throw error.within(fmt::format("input '{}'", input.name));
  }
}

class ImageDataset final : public Dataset {
 public:
  ImageDataset(std::vector<SourceFile> files, ImageInput input) : files_(std::move(files)), input_(std::move(input)) {}

  int64_t size() const override { return std::ssize(files_); }

  std::vector<Tensor> sample(int64_t index) const override {
    check_index(*this, index);
    const std::string& path = files_[index].path;
    const SharedBytes contents = map_file(path);
    return {in_file(path, [&] { return input_.tensor_of(decode_image(contents.text())); })};
  }

  std::string name(int64_t index) const override { return files_.at(index).name; }
  bool holds_images() const override { return true; }

 private:
  std::vector<SourceFile> files_;
  ImageInput input_;
};

struct Listing {
  std::vector<SourceFile> images;
  std::vector<SourceFile> arrays;
};

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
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
  if (listing.images.empty() && listing.arrays.empty()) {
    fail("the folder '{}' holds no .jpg, .jpeg, .png, .npy, .npz or input_0.pb files", source);
  }
  if (needs_test_data(listing, inputs)) return open_test_data(std::move(listing.arrays), inputs);
  if (listing.images.empty()) return open_arrays(std::move(listing.arrays), inputs, options.split_batch);
  if (!listing.arrays.empty()) {
    fail("the folder '{}' holds both images ('{}') and arrays ('{}'); keep one kind in it", source,
         listing.images.front().name, listing.arrays.front().name);
  }
  ImageInput input = in_file(source, [&] { return image_input_for(inputs, options); });
  return std::make_unique<ImageDataset>(std::move(listing.images), std::move(input));
}

}  // namespace

std::optional<Shape> preferred_shape(const Port& input, const DatasetOptions& options) {
  const auto found = options.preferred_shapes.find(input.name);
  if (found == options.preferred_shapes.end()) return input.type.shape;
  const Extents& preferred = found->second;
  Shape shape = input.type.shape.value_or(shape_of(preferred));
  if (shape.size() != preferred.size()) {
    fail_usage("the input '{}' takes {}, but the shape given for it is {}; give {}", input.name, input.type.to_string(),
               format_extents(preferred), count_of(std::ssize(shape), "size"));
  }
  for (size_t axis = options.split_batch ? 1 : 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is_static()) shape[axis] = preferred[axis];
  }
  return shape;
}

std::vector<Datum> Dataset::data(int64_t index) const {
  const std::vector<Tensor> tensors = sample(index);
  return {tensors.begin(), tensors.end()};
}

std::vector<Tensor> tensors_of(const std::vector<Datum>& values, std::span<const Port> inputs) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].is_tensor()) {
      fail("the input '{}' takes {}, but this command feeds only tensors", inputs[i].name, inputs[i].type.to_string());
    }
    tensors.push_back(values[i].tensor());
  }
  return tensors;
}

std::string quoted_keys(std::vector<std::string> names) {
  constexpr size_t kMostNames = 12;
  return names.empty() ? "nothing" : quoted_list(std::move(names), kMostNames);
}

std::string quoted_names(std::span<const Port> inputs) {
  std::vector<std::string> names;
  for (const Port& input : inputs) {
    names.push_back(input.name);
  }
  return quoted_keys(std::move(names));
}

void check_index(const Dataset& dataset, int64_t index) {
  if (index < 0 || index >= dataset.size()) fail_internal("there is no sample {} among {}", index, dataset.size());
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
