#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/datum.hpp"
#include "tensor/preprocessing.hpp"

namespace edgewise {

struct InputRange {
  float low;
  float high;
};

/// Hears, as a whole sentence, of data that was left out.
using Notice = std::function<void(std::string_view)>;

struct DatasetOptions {
  Preprocessing preprocessing;

  /// For calibration and evaluation: an open batch is always split into samples of 1.
  bool split_batch = false;

  /// By input name. Images and `random` take these sizes where the input's own are open.
  std::map<std::string, Extents> preferred_shapes;

  int64_t random_samples = 1;
  /// Makes `random` draw pictures, and not noise, for an input that holds an image.
  bool random_pictures = false;
  /// For the floats of `random`, in place of what the preprocessing implies.
  std::optional<InputRange> input_range = std::nullopt;

  Notice notice = {};
};

/// The inputs of one or more runs of a model. Several threads may read it at once.
class Dataset {
 public:
  virtual ~Dataset() = default;

  /// At least 1.
  virtual int64_t size() const = 0;

  /// One tensor for each input, in the inputs' order and types. It is loaded on demand.
  virtual std::vector<Tensor> sample(int64_t index) const = 0;

  /// The same for any model, including one that takes sequences or empty optionals.
  virtual std::vector<Datum> data(int64_t index) const;

  /// The file's path relative to the folder, or "file[i]" for one of several samples in a file.
  virtual std::string name(int64_t index) const = 0;

  virtual bool holds_images() const { return false; }
};

/// `source` is a .npz keyed by input name, a .npy, a JPEG or PNG image, a folder of arrays or of images, an ONNX
/// `test_data_set_N` folder, or "random". Arrays that fit the inputs are one sample; otherwise they are samples stacked
/// along axis 0. A model with no input has one empty sample.
std::unique_ptr<Dataset> open_dataset(const std::string& source, std::span<const Port> inputs,
                                      const DatasetOptions& options);

}  // namespace edgewise
