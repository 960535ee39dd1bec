#pragma once

#include "data/dataset.hpp"

// The kinds of Dataset that open_dataset chooses from, and what they share.

namespace edgewise {

struct SourceFile {
  std::string path;
  std::string name;  // relative to the folder that the user gave
};

/// Each file is a .npy, a .npz or a folder of `input_K.pb`, and holds one sample or more.
std::unique_ptr<Dataset> open_arrays(std::vector<SourceFile> files, std::span<const Port> inputs, bool split_batch);

/// Each file is a JPEG or a PNG, and is one sample. None is read yet.
std::unique_ptr<Dataset> open_images(std::vector<SourceFile> files, std::span<const Port> inputs,
                                     const DatasetOptions& options);

/// Each folder of `input_K.pb` is one sample as it stands, sequences and optionals included.
std::unique_ptr<Dataset> open_test_data(std::vector<SourceFile> folders, std::span<const Port> inputs);

std::unique_ptr<Dataset> open_random(std::span<const Port> inputs, const DatasetOptions& options);

/// The input's shape, with its preferred sizes in place of open ones. A batch that is to be split stays open.
std::optional<Shape> preferred_shape(const Port& input, const DatasetOptions& options);

/// Fails, with the input's name, on a sequence or an empty optional.
std::vector<Tensor> tensors_of(const std::vector<Datum>& values, std::span<const Port> inputs);

/// "'a', 'b'", or "nothing".
std::string quoted_keys(std::vector<std::string> names);
std::string quoted_names(std::span<const Port> inputs);

/// Fails unless `index` is one of the dataset's.
void check_index(const Dataset& dataset, int64_t index);

}  // namespace edgewise
