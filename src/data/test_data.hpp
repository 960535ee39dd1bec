#pragma once

#include <span>
#include <string>
#include <vector>

#include "tensor/datum.hpp"

// ONNX's `test_data_set_N` folders. Unlike NumPy's files, they hold every element type, sequences and optionals.

namespace edgewise {

bool is_test_data_set(const std::string& folder);

/// One value for each input. They go by name if every input has one of its name, and otherwise by number.
std::vector<Datum> read_test_inputs(const std::string& folder, std::span<const Port> inputs);

/// Writes `output_K.pb` for each output, into a folder that exists.
void write_test_outputs(const std::string& folder, std::span<const Port> outputs, std::span<const Datum> values);

}  // namespace edgewise
