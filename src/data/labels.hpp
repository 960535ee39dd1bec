#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/dataset.hpp"

namespace edgewise {

/// The class of each sample of `dataset`. The file is a table of `file,label` rows, divided by commas, tabs,
/// semicolons or spaces, with or without titles and a header; or it has one integer a line, or is a .npy, in the
/// samples' order. Rows match samples by relative path, then by file name. Rows that match no sample are ignored.
std::vector<int64_t> read_labels(const std::string& path, const Dataset& dataset, const Notice& notice = {});

}  // namespace edgewise
