#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/engine.hpp"
#include "onnx/model.hpp"

namespace edgewise {

struct ModelOrEngine {
  std::variant<Model, Engine> content;
  int64_t file_bytes = 0;
};

/// An ONNX file, or the manifest of an export.
Model parse_model(const SharedBytes& file, const std::string& path,
                  UnknownOperators unknown = UnknownOperators::kRefuse);

/// Tells the two apart by what the file holds.
ModelOrEngine load_model_or_engine(const std::string& path, UnknownOperators unknown = UnknownOperators::kRefuse);
ModelOrEngine parse_model_or_engine(const SharedBytes& file, const std::string& path,
                                    UnknownOperators unknown = UnknownOperators::kRefuse);

/// Of the model's own file and its external data.
int64_t total_file_bytes(const SharedBytes& file, const Model& model);

/// Fails when `path`, which `flag` gave, cannot be written, or is one of `other_files` under any name.
void check_output(std::string_view flag, const std::string& path, const std::vector<std::string>& other_files);

/// The same for a folder to write into. It need not exist yet, but the folder above it must.
void check_output_folder(std::string_view flag, const std::string& path, const std::vector<std::string>& other_folders);

/// Does nothing when it exists.
void make_folder(const std::string& path);

}  // namespace edgewise
