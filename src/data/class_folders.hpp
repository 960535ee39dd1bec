#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.hpp"

namespace edgewise {

/// The class of each sample of a set with one folder for each class. Folders count in the order of their names, as
/// they do for PyTorch's ImageFolder and for Keras, so all of the model's `classes` must be there.
std::vector<int64_t> labels_of_folders(const Dataset& dataset, int64_t classes);

}  // namespace edgewise
