// Files of samples and labels.

#include <array>
#include <filesystem>

#include "data/dataset.hpp"
#include "data/image_file.hpp"
#include "data/labels.hpp"
#include "data/npy.hpp"
#include "data/npz.hpp"
#include "targets.hpp"

namespace edgewise::fuzz {
namespace {

void read_samples(const std::string& source, const Shape& shape) {
  const std::array<Port, 1> inputs = {{{"x", {DType::kFloat32, shape}}}};
  for (const bool split_batch : {false, true}) {
    allow_refusal([&] {
      const std::unique_ptr<Dataset> data = open_dataset(source, inputs, {.split_batch = split_batch});
      data->sample(0);
      data->sample(data->size() - 1);
    });
  }
}

class NamedSamples : public Dataset {
 public:
  int64_t size() const override { return std::ssize(kNames); }
  std::vector<Tensor> sample(int64_t /*index*/) const override { return {}; }
  std::string name(int64_t index) const override { return kNames.at(index); }

 private:
  static constexpr std::array kNames = {"a.png", "cats/b c.jpg", "dogs/d.png"};
};

}  // namespace

/// A .npy, a .npz, or else a tensor as ONNX's test data has it.
void take_arrays(std::string_view bytes) {
  std::string source;
  if (is_npy(bytes)) {
    source = scratch_file("array.npy", bytes);
    allow_refusal([&] { open_npy(SharedBytes::copy_of(bytes)).load().to_doubles(); });
  } else if (bytes.starts_with("PK")) {
    source = scratch_file("arrays.npz", bytes);
    allow_refusal([&] {
      const NpzFile archive(SharedBytes::copy_of(bytes));
      for (size_t i = 0; i < archive.keys().size(); ++i) {
        archive.open(i).load().to_doubles();
      }
    });
  } else {
    source = std::filesystem::path(scratch_file("test_data_set_0/input_0.pb", bytes)).parent_path().string();
  }
  read_samples(source, {Dim::symbol("N"), 2, Dim::symbol("W")});
}

void take_labels(std::string_view bytes) {
  read_labels(scratch_file(is_npy(bytes) ? "labels.npy" : "labels.csv", bytes), NamedSamples());
}

void take_image(std::string_view bytes) {
  decode_image(bytes);
  read_samples(scratch_file("image.png", bytes), {1, 3, 8, 8});
}

}  // namespace edgewise::fuzz
