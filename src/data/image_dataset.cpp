#include "base/file.hpp"
#include "data/image_file.hpp"
#include "data/image_input.hpp"
#include "data/in_file.hpp"
#include "data/sources.hpp"

namespace edgewise {
namespace {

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

}  // namespace

std::unique_ptr<Dataset> open_images(std::vector<SourceFile> files, std::span<const Port> inputs,
                                     const DatasetOptions& options) {
  return std::make_unique<ImageDataset>(std::move(files), image_input_for(inputs, options));
}

}  // namespace edgewise
